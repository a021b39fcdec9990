"""Displacement fields on lattices of cells."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..pair import lattice

INVERSION_STEPS = 8


@dataclass(frozen=True)
class Field:
    values: np.ndarray  # (d, *cells)
    cell: int  # pixels across

    @classmethod
    def uniform(cls, shift: np.ndarray) -> Self:
        return cls(np.reshape(shift, (-1, *[1] * len(shift))).astype(np.float32), 1)

    def at(self, pixels: np.ndarray) -> np.ndarray:
        return lattice.sample(self.values, self.cell, pixels)

    def on(self, cell: int, shape: Sequence[int]) -> np.ndarray:
        """The values on another lattice. Linear, as a cubic would ring where organs slide."""
        return lattice.resize_linear(self.values, self.cell, cell, shape)

    def back(self, pixels: np.ndarray, guess: np.ndarray) -> np.ndarray:
        """The inverse's displacements. The guess picks the side of a fold or a tear."""
        for _ in range(INVERSION_STEPS):
            guess = guess - 0.6 * (guess + self.at(pixels + guess))
        return guess

    def inverse(self, like: Self) -> Self:
        """On the lattice of `like`."""
        pixels = like.pixels
        return like.holding(self.back(pixels, -self.at(pixels)))

    def then(self, other: Self) -> Self:
        """This displacement, and from there the other."""
        moves = lattice.rows(self.values)
        return self.holding(moves + other.at(self.pixels + moves))

    def moved(self, shift: np.ndarray) -> Self:
        """What was at p is at p + shift."""
        return self.holding(self.at(self.pixels - shift))

    @property
    def pixels(self) -> np.ndarray:
        """The cells' centres, shaped (cells, d)."""
        return lattice.rows(lattice.nodes(self.values.shape[1:], self.cell))

    def holding(self, rows: np.ndarray) -> Self:
        """This lattice with other displacements, given in the order of `pixels`."""
        return type(self)(rows.T.reshape(self.values.shape).astype(np.float32), self.cell)
