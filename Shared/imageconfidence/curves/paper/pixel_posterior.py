"""The paper's posterior (its equation 6) on free polygons.

Curves here are shaped (vertex, chain), in pixels of the slice scaled to be square.
"""

import numpy as np
from scipy import fft

from ..geometry.polygons import cross

_QUADRATURE = (0.5 - 0.5 / np.sqrt(3), 0.5 + 0.5 / np.sqrt(3))
_TABLE_SIZE = 1_200_000
_WALL = 50.0  # per pixel outside the image
# The reference measure. Both weights grow with the vertex count, so that it has a limit.
_BENDING = 0.06
_EVENNESS = 0.5


def following(values: np.ndarray) -> np.ndarray:
    return np.concatenate([values[1:], values[:1]])


def preceding(values: np.ndarray) -> np.ndarray:
    return np.concatenate([values[-1:], values[:-1]])


class RegionCost:
    """The sum of a cost map inside a curve, as the flux through it of a field (Green's theorem)."""

    def __init__(self, costs: np.ndarray, spacing: tuple[float, float]) -> None:
        rows, columns = costs.shape
        fine = int(np.clip(np.sqrt(_TABLE_SIZE / costs.size), 2, 8))
        waves = [2 - 2 * np.cos(np.pi * np.arange(n) / n) for n in costs.shape]
        laplacian = waves[0][:, None] + waves[1]
        laplacian[0, 0] = np.inf
        # The smallest field with this divergence, so quadrature on it is the least noisy.
        potential = -fft.idctn(fft.dctn(costs.astype(float)) / laplacian)
        field = np.empty((rows * fine, columns * fine), np.complex64)
        field.real = _outflow(potential, costs.mean(), fine) / spacing[1]
        field.imag = _outflow(potential.T, costs.mean(), fine).T / spacing[0]
        self._field, self._width = field.ravel(), columns * fine
        self._scale = np.float32(fine / spacing[0]), np.float32(fine / spacing[1])
        self._corner = np.complex64(complex(*spacing) / 2)
        self._last = np.float32(columns * fine - 0.01), np.float32(rows * fine - 0.01)
        self._wall = np.float32(_WALL / fine)

    def along(self, starts: np.ndarray, sides: np.ndarray) -> np.ndarray:
        """Each edge's share of the sum."""
        starts = starts + self._corner
        field = np.zeros_like(starts)
        for fraction in _QUADRATURE:
            points = starts + np.float32(fraction) * sides
            x, y = points.real * self._scale[0], points.imag * self._scale[1]
            column = np.minimum(np.maximum(x, 0), self._last[0])
            row = np.minimum(np.maximum(y, 0), self._last[1])
            field += self._field.take(row.astype(np.intp) * self._width + column.astype(np.intp))
        return cross(field, sides) / 2 + self._wall * (abs(x - column) + abs(y - row))


def _outflow(potential: np.ndarray, mean: float, fine: int) -> np.ndarray:
    """The field's x part on a finer grid: linear along x between the pixels' sides."""
    columns = potential.shape[1]
    sides = np.pad(np.diff(potential, axis=1), ((0, 0), (1, 1)))
    sides = (sides + mean / 2 * (np.arange(columns + 1) - columns / 2)).astype(np.float32)
    fractions = (np.arange(fine, dtype=np.float32) + 0.5) / fine
    across = sides[:, :-1, None] + np.diff(sides, axis=1)[..., None] * fractions
    return np.repeat(across.reshape(len(sides), -1), fine, axis=0)


class PixelPosterior:
    """Energy as one term per vertex, which depends on that vertex and its two neighbours."""

    def __init__(self, region: RegionCost, length_weight: float, fixed: np.ndarray) -> None:
        self.region, self.length_weight = region, np.float32(length_weight)
        self.coldness = np.float32(1)  # below 1 only while warming up
        on_stretch = fixed & (following(fixed) | preceding(fixed))
        self._regular = (~on_stretch * len(fixed)).astype(np.float32)[:, None]
        self._stretchy = (~(fixed & following(fixed))).astype(np.float32)[:, None]

    def fit_terms(self, curves: np.ndarray) -> np.ndarray:
        """Equation 6 alone."""
        sides = following(curves) - curves
        return self.region.along(curves, sides) + self.length_weight * abs(sides)

    def terms(self, curves: np.ndarray) -> np.ndarray:
        sides = following(curves) - curves
        lengths = np.sqrt(sides.real**2 + sides.imag**2 + np.float32(0.01))
        fit = self.region.along(curves, sides) + self.length_weight * lengths
        turn = sides * (1 / lengths)
        turn -= preceding(turn)
        logs = np.log(lengths)
        shape = _BENDING * (turn.real**2 + turn.imag**2) + _EVENNESS * (logs - preceding(logs)) ** 2
        # Without the last term, the room that long edges have would inflate the curve.
        return self.coldness * fit + self._regular * shape + 2 * self._stretchy * logs
