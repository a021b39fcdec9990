"""Effective sample size and R-hat, for traces shaped (draw, chain, quantity)."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

WORST_SHARE = 0.4  # of the wanted effective samples, at the slowest boundary point
HIGHEST_R_HAT = 1.1


@dataclass(frozen=True)
class Convergence:
    effective_samples: float  # the median over boundary points
    worst_effective_samples: float
    r_hat: float  # the highest over boundary points
    converged: bool


def assess(positions: np.ndarray, wanted: int) -> Convergence:
    moving = np.ptp(positions, axis=(0, 1)) > 1e-4
    if not moving.any():  # the whole curve is fixed
        return Convergence(wanted, wanted, 1.0, True)
    effective, r_hat = effective_size_and_r_hat(positions[..., moving])
    median, worst, highest = float(np.median(effective)), effective.min(), r_hat.max()
    converged = median >= wanted and worst >= WORST_SHARE * wanted and highest <= HIGHEST_R_HAT
    return Convergence(median, float(worst), float(highest), bool(converged))


def effective_size_and_r_hat(trace: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Split R-hat, and Geyer's initial monotone sequence on autocorrelations pooled over chains."""
    half = len(trace) // 2
    split = np.concatenate([trace[:half], trace[-half:]], axis=1).astype(np.float32)
    means = split.mean(axis=0)
    size = fft.next_fast_len(2 * half, real=True)
    spectrum = fft.rfft(split - means, size, axis=0)
    power = (spectrum.real**2 + spectrum.imag**2).mean(axis=1)
    covariance = fft.irfft(power, size, axis=0)[: half - half % 2] / half
    within = covariance[0] * half / (half - 1) + 1e-20
    total = covariance[0] + means.var(axis=0, ddof=1) + 1e-20
    correlation = 1 - (within - covariance) / total
    correlation[0] = 1
    pairs = np.minimum.accumulate(correlation[0::2] + correlation[1::2], axis=0)
    time = np.maximum(2 * np.maximum(pairs, 0).sum(axis=0) - 1, 1)
    return half * split.shape[1] / time, np.sqrt(total / within)
