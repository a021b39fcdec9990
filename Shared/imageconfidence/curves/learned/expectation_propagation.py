"""A Gaussian close to the posterior on offsets, by expectation propagation.

It starts and steers the chains, and stands in for them where a model is fitted.
"""

from dataclasses import dataclass

import numpy as np

from .columns import OFFSETS, STEP

_PIN_PRECISION = 1e4
_NARROWEST = (0.55 * STEP) ** 2  # a variance that the grid of offsets can still integrate


@dataclass
class Sites:
    """Each column's evidence, as a Gaussian's natural parameters."""

    precision: np.ndarray
    shift: np.ndarray
    pinned: np.ndarray

    @classmethod
    def start(cls, pins: np.ndarray) -> "Sites":
        """`pins` holds each column's fixed offset, or NaN."""
        pinned = ~np.isnan(pins)
        return cls(_PIN_PRECISION * pinned, _PIN_PRECISION * np.nan_to_num(pins), pinned)


class ExpectationPropagation:
    """Refines `sites` in place. `costs` is shaped (column, OFFSETS)."""

    def __init__(self, prior: np.ndarray, costs: np.ndarray, sites: Sites, rounds: int = 8) -> None:
        self.sites = sites
        for _ in range(rounds):
            self._refine(prior, costs)

    def _refine(self, prior: np.ndarray, costs: np.ndarray) -> None:
        sites, free = self.sites, ~self.sites.pinned
        self.gain = np.linalg.inv(np.eye(len(prior)) + prior * sites.precision)
        self.covariance = self.gain @ prior
        self.centre = self.covariance @ sites.shift
        variance = np.diag(self.covariance)
        # What the prior and every other column say about each offset.
        others = 1 / np.maximum(1 / variance - sites.precision * free, 0.05)
        expected = others * (self.centre / variance - sites.shift * free)
        others = np.maximum(others, _NARROWEST)
        log_density = -((OFFSETS - expected[:, None]) ** 2) / (2 * others[:, None])
        log_density -= costs * free[:, None]
        density = np.exp(np.maximum(log_density - log_density.max(axis=1, keepdims=True), -40))
        self.marginals = density / density.sum(axis=1, keepdims=True)
        self.mean = self.marginals @ OFFSETS
        variance = np.maximum(self.marginals @ OFFSETS**2 - self.mean**2, _NARROWEST / 2)
        self.spread = np.sqrt(variance)
        precision = 1 / variance - 1 / others
        # Neighbours share their precisions first, so that few are negative and have to be cut.
        wrapped = np.concatenate([precision[-1:], precision, precision[:1]])
        precision = np.maximum(np.convolve(wrapped, [0.25, 0.5, 0.25], "valid"), 0)
        shift = self.mean * (precision + 1 / others) - expected / others
        sites.precision += 0.6 * free * (precision - sites.precision)
        sites.shift += 0.6 * free * (shift - sites.shift)

    def inside(self) -> np.ndarray:
        """The probability that each cell is inside the curve."""
        return 1 - np.cumsum(self.marginals, axis=1) + self.marginals / 2

    def gradient(self, by_inside: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A loss's gradient by the costs and by the prior, from its gradient by `inside()`.

        That by a cost is minus the covariance of the loss with the cell being chosen. Between
        columns it comes from the first two terms of Mehler's expansion.
        """
        free = ~self.sites.pinned
        loss = (np.cumsum(by_inside, axis=1) - by_inside / 2) * free[:, None]
        loss -= (self.marginals * loss).sum(axis=1, keepdims=True)
        z = (OFFSETS - self.mean[:, None]) / self.spread[:, None]
        linear = (self.marginals * loss * z).sum(axis=1)
        square = (self.marginals * loss * z**2).sum(axis=1) / 2
        scale = np.sqrt(np.diag(self.covariance))
        correlation = self.covariance / scale / scale[:, None] - np.eye(len(scale))
        loss += (correlation @ linear)[:, None] * z
        loss += (correlation**2 @ square)[:, None] * (z**2 - 1)
        pull = self.sites.shift - self.sites.precision * self.centre
        by_prior = np.outer(self.gain.T @ (linear / self.spread), pull)
        by_prior += (self.gain.T * (square / self.spread**2)) @ self.gain
        return -self.marginals * loss * free[:, None], by_prior
