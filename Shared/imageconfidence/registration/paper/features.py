"""The paper's three similarity measures between the fixed and the registered moving image."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import ndimage

from ...progress import Progress, silent
from ..pair import lattice
from ..pair.registered import RegisteredPair

MEASURES = ("patch", "centroid", "harris")


@dataclass(frozen=True)
class MeasureConstants:
    """Lengths are in pixels of the working grid."""

    patch: int  # across
    harris_k: float
    harris_sigma: float

    @classmethod
    def usual(cls, dimension: int) -> Self:
        return cls(11, {2: 0.04, 3: 0.005}[dimension], 1.5)


class Similarities:
    """The chosen measures at any pixel of a pair."""

    def __init__(
        self,
        pair: RegisteredPair,
        measures: Sequence[str],
        progress: Progress = silent,
        constants: MeasureConstants | None = None,
    ) -> None:
        constants = constants or MeasureConstants.usual(pair.grid.dimension)
        self._measures, self._spacing, self._maps = measures, pair.grid.spacing, {}
        self._centroid = np.array(ndimage.center_of_mass(pair.moving * pair.valid + 1e-9))
        for measure in set(measures) - {"centroid"}:
            progress(0.3, "Comparing patches")
            images = [pair.fixed, pair.moving]
            if measure == "harris":
                images = [_harris(image, constants, progress) for image in images]
            squares = ndimage.uniform_filter(
                np.square(images[0] - images[1]) * pair.valid, constants.patch
            )
            self._maps[measure] = np.sqrt(np.abs(squares))[None]

    def at(self, pixels: np.ndarray) -> np.ndarray:
        """Shaped (n, measures). The distance to the centroid is in millimetres."""
        distance = np.linalg.norm(pixels - self._centroid, axis=1, keepdims=True) * self._spacing
        return np.hstack(
            [
                distance
                if measure == "centroid"
                else lattice.sample(self._maps[measure], 1, pixels)
                for measure in self._measures
            ]
        )


def _harris(image: np.ndarray, constants: MeasureConstants, progress: Progress) -> np.ndarray:
    """det - k trace^d of the structure tensor."""
    slopes, d = lattice.gradients(image), image.ndim
    s = {}
    for row in range(d):
        for column in range(row, d):
            progress(0.6, "Finding corners")
            s[row, column] = ndimage.gaussian_filter(
                slopes[row] * slopes[column], constants.harris_sigma
            )
    determinant = s[0, 0] * s[1, 1] - s[0, 1] ** 2
    if d == 3:
        determinant = determinant * s[2, 2] + 2 * s[0, 1] * s[0, 2] * s[1, 2]
        determinant -= s[0, 0] * s[1, 2] ** 2 + s[1, 1] * s[0, 2] ** 2
    return determinant - constants.harris_k * sum(s[axis, axis] for axis in range(d)) ** d
