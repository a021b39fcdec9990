"""Chains on a curve's offsets along columns.

The posterior is a Gaussian prior times exp(-cost) on each column. The chains move in coordinates
that make a nearby Gaussian white, so one step size suits smooth and fine changes alike.
"""

import numpy as np
from scipy.ndimage import gaussian_filter1d, map_coordinates

from ..mcmc.chains import StepSize, accept
from .columns import OFFSETS, REACH, STEP
from .expectation_propagation import Sites

_FINE = 16  # table entries per step of the columns
_FINE_OFFSETS = np.linspace(-REACH, REACH, _FINE * (len(OFFSETS) - 1) + 1)
# A natural cubic spline. Importing scipy.interpolate would take longer than a slice does.
_UNITS = np.pad(np.eye(len(OFFSETS)), ((0, 0), (8, 8)), "reflect", reflect_type="odd")
_REFINE = np.array([map_coordinates(u, [8 + (_FINE_OFFSETS + REACH) / STEP]) for u in _UNITS])
# A blurred slope allows longer leaps. It only steers: the exact energy decides what is accepted.
_REFINE_SLOPE = gaussian_filter1d(np.gradient(_REFINE, _FINE_OFFSETS, axis=1), 0.6 * _FINE, axis=1)
_REFINE_SLOPE[:, [0, -1]] = 0
_FIRST, _LAST = np.float32(0), np.float32(len(_FINE_OFFSETS) - 1)
_TRAVEL = 3.0  # per hmc_step, in standard deviations
_MOST_LEAPS = 24


class OffsetPosterior:
    """The posterior on the free columns' offsets. `pins` is NaN on those."""

    def __init__(self, prior: np.ndarray, costs: np.ndarray, pins: np.ndarray) -> None:
        self.pins, self.free = pins, np.isnan(pins)
        joint = np.linalg.inv(prior)[self.free]
        self.precision = joint[:, self.free]
        self.shift = -joint[:, ~self.free] @ pins[~self.free]
        self._table = (costs[self.free] @ _REFINE).astype(np.float32).ravel()
        self._slopes = (costs[self.free] @ _REFINE_SLOPE).astype(np.float32).ravel()
        self._rows = np.arange(self.free.sum(), dtype=np.int32) * len(_FINE_OFFSETS)

    def _entries(self, offsets: np.ndarray) -> np.ndarray:
        place = offsets * np.float32(_FINE / STEP) + np.float32(REACH * _FINE / STEP + 0.5)
        return place.clip(_FIRST, _LAST, out=place).astype(np.int32) + self._rows

    def cost(self, offsets: np.ndarray) -> np.ndarray:
        return self._table.take(self._entries(offsets)).sum(axis=-1)

    def slope(self, offsets: np.ndarray) -> np.ndarray:
        return self._slopes.take(self._entries(offsets))

    def energy(self, offsets: np.ndarray) -> np.ndarray:
        pull = (offsets @ self.precision / 2 - self.shift) * offsets
        return self.cost(offsets) + pull.sum(axis=-1)

    def with_pins(self, offsets: np.ndarray) -> np.ndarray:
        full = np.tile(self.pins, (len(offsets), 1))
        full[:, self.free] = offsets
        return full


class OffsetChains:
    def __init__(
        self, posterior: OffsetPosterior, sites: Sites, rng: np.random.Generator, count: int = 48
    ) -> None:
        self.posterior, self.count, self._rng = posterior, count, rng
        tight = posterior.precision + np.diag(sites.precision[posterior.free])
        centre = np.linalg.solve(tight, posterior.shift + sites.shift[posterior.free])
        whiten = np.linalg.cholesky(tight)
        colour = np.linalg.inv(whiten)
        self._colour, self._centre = colour.astype(np.float32), centre.astype(np.float32)
        # The prior's energy in white coordinates, where single precision is enough for it.
        self._stiffness = (colour @ posterior.precision @ colour.T).astype(np.float32)
        self._tilt = (colour @ (posterior.precision @ centre - posterior.shift)).astype(np.float32)
        shapes = np.linalg.inv(posterior.precision) @ whiten
        shapes = np.concatenate([shapes, colour.T])
        self._bumps = (shapes / np.linalg.norm(shapes, axis=1, keepdims=True)).astype(np.float32)
        self._leap = StepSize(0.35, highest=0.7, target=0.68)
        self._white = 1.3 * rng.standard_normal((count, len(centre)), np.float32)
        self._energy = self._energy_of(self._white)

    @property
    def offsets(self) -> np.ndarray:
        return self._white @ self._colour + self._centre

    def _energy_of(self, white: np.ndarray) -> np.ndarray:
        pull = np.einsum("cn,cn->c", white @ self._stiffness / 2 + self._tilt, white)
        return self.posterior.cost(white @ self._colour + self._centre) + pull

    def _gradient(self, white: np.ndarray) -> np.ndarray:
        slope = self.posterior.slope(white @ self._colour + self._centre)
        return slope @ self._colour.T + white @ self._stiffness + self._tilt

    def _try(self, white: np.ndarray, log_ratio: np.ndarray | float) -> np.ndarray:
        energy = self._energy_of(white)
        accepted = accept(self._energy - energy + log_ratio, self._rng)
        np.copyto(self._white, white, where=accepted[:, None])
        np.copyto(self._energy, energy, where=accepted)
        return accepted

    def hmc_step(self) -> np.ndarray:
        """Hamiltonian Monte Carlo. Each chain has its own leap, so none stays stuck on a cliff."""
        leap = self._leap.value * (0.5 + 0.7 * self._rng.random((self.count, 1), np.float32))
        start = self._rng.standard_normal(self._white.shape, np.float32)
        momentum = start - leap / 2 * self._gradient(self._white)
        white = self._white + leap * momentum
        for _ in range(min(round(_TRAVEL / self._leap.value), _MOST_LEAPS) - 1):
            momentum -= leap * self._gradient(white)
            white += leap * momentum
        momentum -= leap / 2 * self._gradient(white)
        return self._try(white, np.einsum("cn,cn->c", start - momentum, start + momentum) / 2)

    def push_bump(self) -> np.ndarray:
        """A symmetric push with long tails, to jump between two edges that compete."""
        bumps = self._bumps[self._rng.integers(len(self._bumps), size=self.count)]
        size = self._rng.laplace(0, 3, (self.count, 1)).astype(np.float32)
        return self._try(self._white + size * bumps, 0.0)

    def advance(self) -> None:
        self.hmc_step()
        self.push_bump()

    def warm_up(self) -> None:
        for _ in range(12):
            self._leap.adapt(self.hmc_step())
            self.push_bump()

    def draw(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        offsets = self.offsets
        return offsets, self._energy.copy(), offsets
