"""Metropolis-Hastings moves on polygons shaped (vertex, chain).

A move returns its candidates and the log Hastings ratio of each block of vertices that is accepted
or rejected as one. `freedom` is the paper's d(s): 0 at fixed vertices, rising to 1.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..geometry.polygons import unit
from ..mcmc.chains import StepSize
from .pixel_posterior import following, preceding

_SPECTRUM_FLOOR = 0.03  # a Gaussian kernel alone has no usable inverse


@dataclass(frozen=True)
class Proposal:
    curves: np.ndarray
    log_hastings: np.ndarray | float = 0.0
    blocks: np.ndarray | None = None  # each vertex's block; None for one block


class Move(Protocol):
    step: StepSize

    def propose(self, curves: np.ndarray, rng: np.random.Generator) -> Proposal: ...


def freedom(fixed: np.ndarray, ramp: float) -> np.ndarray:
    count = len(fixed)
    gap = abs(np.arange(count)[:, None] - np.flatnonzero(fixed))
    apart = np.minimum(gap, count - gap).min(axis=1, initial=count)
    return np.sin(np.pi / 2 * np.minimum(apart / ramp, 1)).astype(np.float32)[:, None]


def smoothing_matrix(count: int, width: float) -> np.ndarray:
    """The paper's H: circular convolution with a Gaussian of `width` vertices, unit variance."""
    spectrum = np.exp(-2 * (np.pi * width * np.fft.fftfreq(count)) ** 2) + _SPECTRUM_FLOOR
    kernel = np.fft.ifft(spectrum / np.sqrt(np.mean(spectrum**2))).real
    return kernel[(np.arange(count)[:, None] - np.arange(count)) % count].astype(np.float32)


class PaperMove:
    """A smooth random push along the normals, with a drift of -curvature + inflation.

    Even vertices take half a step, odd ones a whole step, and even ones the other half, each along
    normals that its own kind does not affect. So volume is kept and the reverse push is exactly -f.
    """

    def __init__(self, fixed: np.ndarray, drift: float, width: float | None = None) -> None:
        if len(fixed) % 2:
            raise ValueError("The paper's move needs an even number of vertices.")
        width = width or len(fixed) / 24
        self.step = StepSize(0.3, highest=6, target=0.25)
        self._smooth = smoothing_matrix(len(fixed), width)
        self._roughen = np.linalg.inv(self._smooth)
        self._drift = self._smooth @ self._smooth * np.float32(drift / 2)
        self._freedom = freedom(fixed, 2 * width)

    def propose(self, curves: np.ndarray, rng: np.random.Generator) -> Proposal:
        noise = rng.standard_normal(curves.shape, np.float32)
        push = self._mean(curves) + self.step.value * (self._smooth @ noise)
        candidates = self.displace(curves, push)
        noise_back = self._roughen @ (-push - self._mean(candidates)) / self.step.value
        return Proposal(candidates, self.log_hastings(noise, noise_back))

    def log_hastings(self, noise: np.ndarray, noise_back: np.ndarray) -> np.ndarray:
        """Equation 5."""
        return (noise**2 - noise_back**2).sum(axis=0) / 2

    def displace(self, curves: np.ndarray, push: np.ndarray) -> np.ndarray:
        curves, push = curves.copy(), push * self._freedom * np.complex64(-1j)
        even, odd = curves[0::2], curves[1::2]
        even += push[0::2] / 2 * unit(odd - preceding(odd))
        odd += push[1::2] * unit(following(even) - even)
        even += push[0::2] / 2 * unit(odd - preceding(odd))
        return curves

    def _mean(self, curves: np.ndarray) -> np.ndarray:
        sides = following(curves) - curves
        curvature = np.angle(sides * preceding(sides).conj())
        inflation = np.float32(2 * np.pi / len(curves))  # what keeps a circle as it is
        return self.step.value**2 * (self._drift @ (inflation - curvature)) * self._freedom


class BumpMove:
    """Cut the polygon into blocks and push each by a smooth bump, across its chord or along it.

    A block's end vertices stay still, so the push is symmetric and the blocks are independent.
    """

    def __init__(self, fixed: np.ndarray, width: int, sliding: bool = False) -> None:
        self.step = StepSize(0.5, highest=0.6 * width + 1, target=0.3)
        count = len(fixed)
        cuts = np.linspace(0, count, max(2, count // width) + 1).round().astype(int)
        self._first, self._last = cuts[:-1], cuts[1:] - 1
        self._blocks = np.repeat(np.arange(len(cuts) - 1), np.diff(cuts))
        span = (self._last - self._first)[self._blocks]
        through = (np.arange(count) - self._first[self._blocks]) / span
        self._bump = ((4 * through * (1 - through)) ** 1.5).astype(np.float32)[:, None]
        self._freedom = freedom(fixed, width / 2.5)
        self._direction = np.complex64(1 if sliding else -1j)

    def propose(self, curves: np.ndarray, rng: np.random.Generator) -> Proposal:
        count = len(curves)
        offset = rng.integers(count)
        chords = curves[(self._last + offset) % count] - curves[(self._first + offset) % count]
        # Sizes avoid zero: a tiny push costs as much as a useful one.
        sizes = rng.random(chords.shape, np.float32) - np.float32(0.5)
        sizes = self.step.value * (np.float32(0.5) * np.sign(sizes) + 2 * sizes)
        pushes = unit(chords) * sizes * self._direction
        rolled = np.arange(count) - offset
        blocks = self._blocks[rolled]
        return Proposal(curves + pushes[blocks] * (self._bump[rolled] * self._freedom), 0.0, blocks)


class WaveMove:
    """Add one Fourier term to the polygon: 0 shifts it, and 1 scales and turns it."""

    def __init__(self, fixed: np.ndarray, frequency: int) -> None:
        self.step = StepSize(0.2, highest=6)
        wave = np.exp(2j * np.pi * frequency * np.arange(len(fixed)) / len(fixed))[:, None]
        self._wave = (wave * freedom(fixed, len(fixed) / 5)).astype(np.complex64)

    def propose(self, curves: np.ndarray, rng: np.random.Generator) -> Proposal:
        sizes = rng.standard_normal(2 * curves.shape[1], np.float32).view(np.complex64)
        return Proposal(curves + self._wave * (self.step.value * sizes))


def all_moves(fixed: np.ndarray, drift: float) -> list[Move]:
    widths = [w for w in (4, 5, 6, 8, 10, 12, 15, 19, 24, 32, 45, 64) if 2 * w <= len(fixed)]
    return [
        *(BumpMove(fixed, width) for width in [3, *widths * 2]),
        *(BumpMove(fixed, width, sliding=True) for width in widths[1::3]),
        *(WaveMove(fixed, frequency) for frequency in (0, 1)),
        PaperMove(fixed, drift),
    ]
