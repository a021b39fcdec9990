"""Chains on a curve's offsets along columns.

The posterior is a Gaussian prior times exp(-cost) on each column. It is written as a nearby Gaussian
times what that leaves out, and the chains move in the coordinates that make that Gaussian white.
"""

import numpy as np
from scipy.interpolate import CubicSpline

from .approximation import Sites
from .chains import StepSize, accept
from .columns import OFFSETS, REACH, STEP

_FINE = 8  # table entries per step of the columns
_FINE_OFFSETS = np.linspace(-REACH, REACH, _FINE * (len(OFFSETS) - 1) + 1)
_REFINE = CubicSpline(OFFSETS, np.eye(len(OFFSETS)))(_FINE_OFFSETS).T
_LOOSENING = 0.85  # a Gaussian that is a little too wide mixes better than one too narrow


class OffsetPosterior:
    """The posterior on the free columns' offsets. `pins` is NaN on those."""

    def __init__(self, prior: np.ndarray, costs: np.ndarray, pins: np.ndarray) -> None:
        self.pins, self.free = pins, np.isnan(pins)
        joint = np.linalg.inv(prior)[self.free]
        self.precision = joint[:, self.free]
        self.shift = -joint[:, ~self.free] @ pins[~self.free]
        self._table = (costs[self.free] @ _REFINE).astype(np.float32).ravel()
        self._rows = np.arange(self.free.sum()) * len(_FINE_OFFSETS)

    def cost(self, offsets: np.ndarray) -> np.ndarray:
        place = offsets * np.float32(_FINE / STEP) + np.float32(REACH * _FINE / STEP + 0.5)
        np.minimum(np.maximum(place, 0, out=place), len(_FINE_OFFSETS) - 1, out=place)
        return self._table.take(place.astype(np.intp) + self._rows).sum(axis=-1)

    def energy(self, offsets: np.ndarray) -> np.ndarray:
        pull = (offsets @ self.precision / 2 - self.shift) * offsets
        return self.cost(offsets) + pull.sum(axis=-1)

    def with_pins(self, offsets: np.ndarray) -> np.ndarray:
        full = np.tile(self.pins, (len(offsets), 1))
        full[:, self.free] = offsets
        return full


class OffsetChains:
    def __init__(
        self, posterior: OffsetPosterior, sites: Sites, rng: np.random.Generator, count: int = 32
    ) -> None:
        self.posterior, self.count, self._rng = posterior, count, rng
        precision, shift = sites.precision[posterior.free], sites.shift[posterior.free]
        size = len(precision)
        centre = np.linalg.solve(posterior.precision + np.diag(precision), posterior.shift + shift)
        precision = precision * _LOOSENING
        tight = posterior.precision + np.diag(precision)
        values, vectors = np.linalg.eigh(tight)
        # The symmetric root keeps each white coordinate local to its own column.
        self._colour = ((vectors / np.sqrt(values)) @ vectors.T).astype(np.float32)
        self.whiten = (vectors * np.sqrt(values)) @ vectors.T
        self.centre = centre.astype(np.float32)
        self._half_precision = (precision / 2).astype(np.float32)
        self._shift = (tight @ centre - posterior.shift).astype(np.float32)
        shapes = np.concatenate([np.linalg.inv(posterior.precision), self._colour @ self._colour])
        shapes = shapes @ self.whiten
        self._bumps = (shapes / np.linalg.norm(shapes, axis=1, keepdims=True)).astype(np.float32)
        gap = abs(np.arange(size)[:, None] - np.arange(size))
        self._apart = np.minimum(gap, size - gap).astype(np.float32)
        self._arc = StepSize(size / 4, highest=2 * size, target=0.4)  # a width, in columns
        self.start(1.2 * rng.standard_normal((count, size), np.float32))

    def start(self, white: np.ndarray) -> None:
        self._white = white.astype(np.float32)
        self._remainder = self._left_out(self._white)

    @property
    def offsets(self) -> np.ndarray:
        return self._white @ self._colour + self.centre

    def _left_out(self, white: np.ndarray) -> np.ndarray:
        offsets = white @ self._colour + self.centre
        gaussian = (offsets * offsets) @ self._half_precision - offsets @ self._shift
        return self.posterior.cost(offsets) - gaussian

    def _try(self, white: np.ndarray, log_ratio: np.ndarray | float) -> np.ndarray:
        remainder = self._left_out(white)
        accepted = accept(self._remainder - remainder + log_ratio, self._rng)
        np.copyto(self._white, white, where=accepted[:, None])
        np.copyto(self._remainder, remainder, where=accepted)
        return accepted

    def refresh_arc(self) -> np.ndarray:
        """Redraw an arc from the Gaussian. That keeps the Gaussian, so only the rest is judged."""
        place, width = self._rng.random((2, self.count, 1), np.float32)
        apart = self._apart[(place[:, 0] * len(self._apart)).astype(np.intp) % len(self._apart)]
        keep = np.minimum((apart + 0.5) / ((0.3 + width) * np.float32(self._arc.value)), 1) ** 4
        noise = self._rng.standard_normal(keep.shape, np.float32)
        return self._try(keep * self._white + np.sqrt(1 - keep * keep) * noise, 0.0)

    def push_bump(self) -> np.ndarray:
        """A symmetric push with long tails, to reach an edge that the Gaussian overlooks."""
        bumps = self._bumps[self._rng.integers(len(self._bumps), size=self.count)]
        size = self._rng.laplace(0, 2.5, self.count).astype(np.float32)
        rise = size * (np.einsum("cn,cn->c", bumps, self._white) + size / 2)
        return self._try(self._white + size[:, None] * bumps, -rise)

    def advance(self, adapt: bool = False) -> None:
        for _ in range(max(2, len(self._apart) // 20)):
            for _ in range(3):
                accepted = self.refresh_arc()
            self.push_bump()
            if adapt:
                self._arc.adapt(accepted)

    def warm_up(self) -> None:
        for _ in range(12):
            self.advance(adapt=True)

    def draw(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        offsets = self.offsets
        return offsets, self._remainder + (self._white**2).sum(axis=1) / 2, offsets
