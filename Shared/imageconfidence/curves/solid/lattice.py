"""Coarse lattices over a box of voxels, and separable maps between the two."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np


def mapped(values: np.ndarray, matrices: Sequence[np.ndarray]) -> np.ndarray:
    """The last three axes, each through its own (new, old) matrix."""
    depth, rows, columns = matrices
    planes = rows @ (values.astype(np.float32, copy=False) @ columns.T)
    flat = depth @ planes.reshape(*planes.shape[:-2], -1)
    return flat.reshape(*flat.shape[:-1], *planes.shape[-2:])


def nearest(places: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    """The indices, within an array, of continuous ones shaped (..., 3)."""
    return places.round().astype(int).clip(0, np.subtract(shape, 1))


def radius_of(volume: float) -> float:
    """Of a ball."""
    return float(np.cbrt(volume * 3 / 4 / np.pi))


def gaussian_basis(count: int, width: float) -> np.ndarray:
    """(voxel, knot): turns white noise into a field of unit variance, smooth over `width` voxels.

    It is the same from either end.
    """
    step = max(1.5 * width, 1.0)
    knots = int(np.ceil((count - 1) / step)) + 3
    gaps = _centred(count)[:, None] - _centred(knots) * step
    basis = np.exp(-0.5 * (gaps / max(width, 0.2)) ** 2).astype(np.float32)
    basis[basis < 1e-12] = 0  # which adds nothing, and whose products are slow subnormal numbers
    return basis / np.linalg.norm(basis, axis=1, keepdims=True)


def _centred(count: int) -> np.ndarray:
    return np.arange(count) - (count - 1) / 2


@dataclass(frozen=True)
class Lattice:
    """Cubic cells, centred on the box."""

    box: tuple[int, ...]  # voxels
    shape: tuple[int, ...]  # cells
    steps: np.ndarray  # a cell's size in voxels, by axis

    def cells(self, voxels: np.ndarray) -> np.ndarray:
        """Continuous voxel indices, shaped (..., 3), as cell indices."""
        return (voxels - np.subtract(self.box, 1) / 2) / self.steps + np.subtract(self.shape, 1) / 2

    def voxels(self, cells: np.ndarray) -> np.ndarray:
        return (cells - np.subtract(self.shape, 1) / 2) * self.steps + np.subtract(self.box, 1) / 2

    @property
    def covered(self) -> np.ndarray:
        """How much of each cell lies in the box."""
        z, y, x = (
            np.clip((voxels / 2 - abs(_centred(cells) * step)) / step + 0.5, 0, 1)
            for voxels, cells, step in zip(self.box, self.shape, self.steps, strict=True)
        )
        return (z[:, None, None] * y[:, None] * x).astype(np.float32)

    def averaged(self, values: np.ndarray) -> np.ndarray:
        return mapped(values, self._weights(to_cells=True))

    def spreading(self) -> list[np.ndarray]:
        """The matrices of linear interpolation from cells to voxels."""
        return self._spreading

    @cached_property
    def _spreading(self) -> list[np.ndarray]:
        return self._weights(to_cells=False)

    def _weights(self, to_cells: bool) -> list[np.ndarray]:
        matrices = []
        for count, cells, step in zip(self.box, self.shape, self.steps, strict=True):
            ends = [_centred(count), _centred(cells) * step]
            new, old = ends[::-1] if to_cells else ends
            width = max(0.8 * step, 1.0) if to_cells else step
            weights = np.maximum(1 - abs(np.clip(new, old[0], old[-1])[:, None] - old) / width, 0)
            matrices.append((weights / weights.sum(axis=1, keepdims=True)).astype(np.float32))
        return matrices
