"""An image on the working grid that knows where it has no data."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ...progress import Tick
from ..pair import lattice
from ..pair.voxels import interpolate
from .fields import Field


@dataclass(frozen=True)
class Scan:
    values: np.ndarray
    known: np.ndarray  # of bool; only these pixels are compared
    shrink: int = 1  # grid pixels per pixel

    @classmethod
    def of(cls, values: np.ndarray, measured: np.ndarray, wanted: np.ndarray) -> Self:
        """The values are continued past the measured part, so that its edge is no feature."""
        return cls(_continued(values, measured.astype(np.float32)), measured & wanted)

    def shrunk(self, shrink: int) -> Self:
        if shrink == 1:
            return self
        if shrink not in self._pyramid:
            known = lattice.pool(self.known, shrink) > 0.5
            self._pyramid[shrink] = type(self)(lattice.pool(self.values, shrink), known, shrink)
        return self._pyramid[shrink]

    @cached_property
    def _pyramid(self) -> dict[int, Self]:
        return {}

    def flipped(self, axes: tuple[int, ...]) -> Self:
        if not axes:
            return self
        return type(self)(np.flip(self.values, axes), np.flip(self.known, axes), self.shrink)

    def warped(self, field: Field, tick: Tick) -> Self:
        """What this scan shows at p + field(p)."""
        shape = self.values.shape
        index = field.on(self.shrink, shape) / np.float32(self.shrink)
        inside, nearest = np.ones(shape, bool), np.zeros(shape, np.int32)
        for axis, (along, size) in enumerate(zip(index, shape, strict=True)):
            tick()
            along += np.arange(size, dtype=np.float32).reshape(-1, *[1] * (len(shape) - 1 - axis))
            inside &= (along > -0.5) & (along < size - 0.5)
            nearest = nearest * size + (along + np.float32(0.5)).astype(np.int32)
        known = inside & self.known.take(nearest, mode="clip")
        return type(self)(interpolate(self.values, index, lambda *_: tick()), known, self.shrink)


def _continued(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Gaps filled from ever coarser means of their surroundings."""
    if weights.min() > 0 or weights.max() == 0:
        return values
    coarse_weights = lattice.pool(weights, 2)
    coarse = lattice.pool(values * weights, 2) / np.maximum(coarse_weights, np.float32(1e-12))
    filling = lattice.resize_linear(_continued(coarse, coarse_weights), 2, 1, values.shape)
    return np.where(weights > 0, values, filling)
