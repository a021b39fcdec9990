"""The allowance that a general model makes for a reader whose habits it has not learned.

Its fit shows where its own readers drew. On another anatomy the outline is the only sign of where
this reader draws, and one that looks neat is further from the truth than it looks.
"""

import numpy as np

from ..inputs.problem import ContourProblem
from .stages import StagePosterior

_HEDGE = 0.55  # the most that a sample is drawn back to the outline's size, as a share of the way
_DECISIVE = 2.2  # standard deviations moved, from which the image is trusted over the outline
_NEUTRAL = 0.13  # the roughness, in radii, whose bands are right as they are
_GENEROSITY = 0.3  # pixels: how much readers differ in taking in the pixels on an edge
_DOUBT = 0.7


def chance_of_missed_part(chance: float) -> float:
    """A vessel can look like a lost tail, so only a clear one gets into the accepted segment."""
    return chance / (1 + _DOUBT * chance)


def widening(problem: ContourProblem, posterior: StagePosterior) -> float:
    if problem.roughness:
        return 1.0
    columns = posterior.input.columns
    return float(np.clip((_NEUTRAL * columns.radius / columns.roughness) ** 0.6, 0.82, 1.4))


def hedge(
    moved: np.ndarray, offsets: np.ndarray, pixel: float, rng: np.random.Generator
) -> np.ndarray:
    """What to take off each sample, all round. `moved` is how far the image moved their mean."""
    decisiveness = np.sum(moved**2) / (offsets.var(axis=0).sum() + 1e-12) / _DECISIVE**2
    back = _HEDGE / (1 + decisiveness**2) * rng.random(len(offsets)) * moved.mean()
    return rng.normal(back, _GENEROSITY * pixel)[:, None]
