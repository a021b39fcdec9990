"""The Gaussian field that ties a structure's voxels together into shapes.

A sample holds the voxels whose normal score is above the field. So each voxel keeps its own
probability, and near ones go in and out together.
"""

import threading
from collections.abc import Sequence

import numpy as np
from scipy import sparse, spatial, special

from ..samples.level_sets import Noise
from .lattice import Lattice, gaussian_basis
from .model import FIELD_WIDTHS

LIMIT = 2.58  # the field is cut off here, so a voxel under half a percent is in no sample
PIN_REACH = 8.0  # cells


def interpolation(lattice: Lattice, rows: np.ndarray, columns: np.ndarray) -> sparse.csr_array:
    """(pixel, cell of a plane of the lattice): bilinear weights."""
    ends = np.array(lattice.shape[1:]) - 1
    cells = lattice.cells(np.column_stack([rows, rows, columns]))[:, 1:].clip(0, ends)
    first = np.minimum(cells.astype(np.int32), ends - 1)
    (down, across), width = (cells - first).astype(np.float32).T, lattice.shape[2]
    weights = [(1 - down) * (1 - across), (1 - down) * across, down * (1 - across), down * across]
    places = (
        first[:, :1] * width + first[:, 1:] + np.array([0, 1, width, width + 1], "i4")
    ).ravel()
    parts = np.column_stack(weights).ravel(), places, np.arange(0, len(places) + 1, 4)
    return sparse.csr_array(parts, (len(rows), lattice.shape[1] * width))


def tapered(distances: np.ndarray) -> np.ndarray:
    """Wendland's covariance, which ends at a distance of one."""
    return np.maximum(1 - distances, 0) ** 4 * (4 * distances + 1)


class Field:
    """Each draw comes with its negative, and both with their mirror images through the slices.

    The samples' median is then the likeliest shape exactly, and the slices' order has no effect.
    """

    def __init__(
        self, lattice: Lattice, shares: np.ndarray, count: int, seed: int, place: int
    ) -> None:
        self._lattice, self.count = lattice, count
        self._identity = repr((lattice, shares, count, seed, place)).encode()
        draws, spreads = -(-count // 4), np.sqrt(shares / shares.sum())
        # One reader's errors in several structures may well agree, so they share the common part.
        strata = special.ndtri(
            0.5 + (np.random.default_rng(seed).permutation(draws) + 0.5) / draws / 2
        )
        signs = np.where(np.arange(draws) % 2, -1, 1)
        self._common = np.tile(spreads[0] * strata * signs, 2).astype(np.float32)
        rng, self._parts = np.random.default_rng([seed, place]), []
        for width, spread in zip(FIELD_WIDTHS, spreads[1:], strict=True):
            depth, rows, columns = (gaussian_basis(n, width) for n in lattice.shape)
            knots = rng.standard_normal(
                (*(b.shape[1] for b in (depth, rows, columns)), draws), "f4"
            )
            self._parts.append(
                (np.float32(spread) * lattice.spreading()[0] @ depth, rows, columns, knots)
            )
        self._pins = np.zeros((0, 3))
        self._pulls = np.zeros((0, 2 * draws), np.float32)
        self._last = threading.local()  # plane, as each thread is on a slice of its own

    def pin(self, pins: np.ndarray) -> None:
        """Condition on its being zero at these voxels of the box."""
        values = [self._at(round(pin[0]), pin[1:2], pin[2:]) for pin in pins]
        self._pins = self._lattice.cells(pins) / PIN_REACH
        self._pulls = kriging_weights(self._pins, np.vstack(values)).astype(np.float32)

    def noise(self, index: int) -> Noise:
        near = self._near(index)
        pulls = {}
        for pin, pull in zip(self._pins[near], self._pulls[near], strict=True):
            low, high = (self._lattice.voxels((pin + side) * PIN_REACH)[1:] for side in (-1, 1))
            ends = np.clip([np.floor(low), np.ceil(high) + 1], 0, None).astype(int).tolist()
            pulls[pin.tobytes() + pull.tobytes()] = tuple(map(slice, *ends))
        return Noise(self._identity, pulls)

    def _near(self, index: int) -> np.ndarray:
        return abs(self._pins[:, 0] - self._lattice.cells(np.full(3, index))[0] / PIN_REACH) < 1

    def __call__(self, index: int, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """(pixel, sample)"""
        values = self._at(index, rows, columns)
        if (near := self._near(index)).any():
            places = self._lattice.cells(
                np.column_stack([np.full(len(rows), index), rows, columns])
            )
            weights = tapered(spatial.distance.cdist(places / PIN_REACH, self._pins[near]))
            values -= weights.astype(np.float32) @ self._pulls[near]
        np.clip(values, -LIMIT, LIMIT, out=values)
        both = np.empty((len(values), 2, 2, values.shape[1] // 2), np.float32)
        both[:, :, 0] = values.reshape(both[:, :, 0].shape)
        np.negative(both[:, :, 0], out=both[:, :, 1])
        return both.reshape(len(values), 2 * values.shape[1])[:, : self.count]

    def _at(self, index: int, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        kept, plane = getattr(self._last, "plane", (-1, None))
        if kept != index:
            plane = self._common
            for depth, down, across, knots in self._parts:
                pair = np.tensordot([depth[index], depth[index][::-1]], knots, 1)
                pair = np.concatenate(pair, axis=-1)
                plane = plane + across @ np.tensordot(down, pair, 1)
            plane = plane.reshape(-1, len(self._common))
            self._last.plane = index, plane
        return interpolation(self._lattice, rows, columns) @ plane


def kriging_weights(places: np.ndarray, values: np.ndarray | Sequence[float]) -> np.ndarray:
    covariance = tapered(spatial.distance.cdist(places, places))
    return np.linalg.solve(covariance + 1e-4 * np.eye(len(places)), values)
