"""Landmarks as local evidence: near one that the images got wrong, the error may be the same."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

NEIGHBOURS = 16
AT_LANDMARK = 0.02  # the weight left to the images at a landmark itself
DOUBT = 0.2  # of a surprise, kept as a deviation: the landmark may be the one that is wrong


@dataclass(frozen=True)
class Surprises:
    """A mixture: a point is as the images say, or as a landmark does, the likelier the nearer."""

    places: np.ndarray  # (n, d)
    misses: np.ndarray  # (n, d): what each landmark adds to the images' offset; mostly zero
    reach: float  # the distance at which a landmark weighs as much as the images
    scale: float = 1.0  # the factor that the regions will be given, which this part must not get

    def at(self, points: np.ndarray, own: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """What to add to the offsets and the covariances. With `own`, point i is landmark i, and is
        left out."""
        n, d = points.shape
        if not self.misses.any():
            return np.zeros((n, d)), np.zeros((n, d, d))
        ranks = np.arange(min(NEIGHBOURS + own, len(self.places))) + 1
        distances, nearest = self._tree.query(np.nan_to_num(points), ranks)
        weights = 1 / ((distances / self.reach) ** 4 + AT_LANDMARK)
        if own:
            weights[nearest == np.arange(n)[:, None]] = 0
        weights /= 1 + weights.sum(axis=1, keepdims=True)
        misses = self.misses[nearest]
        mean = np.einsum("nk,nki->ni", weights, misses)
        squares = (misses * weights[..., None]).swapaxes(1, 2) @ misses
        spread = (1 + DOUBT**2) * squares - mean[:, None] * mean[..., None]
        return mean, spread / self.scale**2

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.places)


def beyond(misses: np.ndarray, scores: np.ndarray, radius: float) -> np.ndarray:
    """The part of each miss that its region does not explain: none inside, nearly all far out."""
    return misses * (1 - (radius / np.maximum(scores, radius)) ** 2)[:, None]
