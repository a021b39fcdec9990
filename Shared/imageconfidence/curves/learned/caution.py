"""The allowance that a general model makes for a reader whose habits it has not learned.

Its fit shows where its own readers drew. On another anatomy the outline is the only sign of where
this reader draws, and one that looks neat is further from the truth than it looks.
"""

from dataclasses import dataclass

import numpy as np

from ..inputs.problem import ContourProblem
from .stages import StagePosterior


@dataclass(frozen=True)
class Caution:
    hedge: float = 0.55  # the most that a sample is drawn back to the outline's size, as a share
    decisive: float = 2.2  # standard deviations moved, from which the image is trusted
    generosity: float = 0.3  # pixels: how much readers differ in taking in the pixels on an edge
    doubt: float = 0.7
    neutral_roughness: float = 0.13  # radii: its bands are right as they are
    widening_power: float = 0.6
    least_widening: float = 0.82
    most_widening: float = 1.4

    def chance_of_missed_part(self, chance: float) -> float:
        """A vessel can look like a lost tail, so only a clear one is accepted."""
        return chance / (1 + self.doubt * chance)

    def widening(self, problem: ContourProblem, posterior: StagePosterior) -> float:
        if problem.roughness:
            return 1.0
        columns = posterior.input.columns
        neatness = self.neutral_roughness * columns.radius / columns.roughness
        return float(
            np.clip(neatness**self.widening_power, self.least_widening, self.most_widening)
        )

    def drawn_back(
        self, moved: np.ndarray, offsets: np.ndarray, pixel: float, rng: np.random.Generator
    ) -> np.ndarray:
        """What to take off each sample, all round. `moved` is how far the image moved them."""
        decisiveness = np.sum(moved**2) / (offsets.var(axis=0).sum() + 1e-12) / self.decisive**2
        back = self.hedge / (1 + decisiveness**2) * rng.random(len(offsets)) * moved.mean()
        return rng.normal(back, self.generosity * pixel)[:, None]
