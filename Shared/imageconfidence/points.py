"""Arrays of points, shaped (n, d)."""

import numpy as np
from numpy.typing import ArrayLike

from . import limits
from .errors import InputError


def as_points(points: ArrayLike, dimension: int, name: str = "points") -> np.ndarray:
    """An (n, d) float copy. A row that is not finite becomes NaN, and stands for an unset point."""
    try:
        array = np.array(points, dtype=float, ndmin=2)
    except (TypeError, ValueError) as error:
        raise InputError(f"The {name} must be rows of {dimension} numbers.") from error
    if array.size == 0:
        return np.empty((0, dimension))
    if array.ndim != 2 or array.shape[1] != dimension:
        raise InputError(
            f"The {name} must be rows of {dimension} numbers, as the images are {dimension}D."
        )
    limits.require_at_most(len(array), limits.POINTS, name)
    array[~np.isfinite(array).all(axis=1)] = np.nan
    return array


def spread(candidates: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Each point is the candidate farthest from those before it."""
    candidates = candidates[rng.permutation(len(candidates))[: max(8 * count, 200)]]
    chosen, gaps = [], np.full(len(candidates), np.inf)
    for _ in range(count):
        chosen.append(candidates[gaps.argmax()])
        gaps = np.minimum(gaps, np.linalg.norm(candidates - chosen[-1], axis=1))
    return np.reshape(chosen, (count, candidates.shape[1]))
