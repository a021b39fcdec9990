"""Channels in which two images can be compared by correlation, whatever their modalities.

Each is normalised by the contrast around it, so that a faint vessel counts as much as a bone.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ...progress import Tick
from ..pair import lattice
from .scans import Scan

Channels = list[np.ndarray]

NOISE_SHARE = 0.3  # of the median contrast, below which detail fades instead of being normalised
LEAST_CONTRAST = 1e-6  # squared, with intensities in 0..1
BLANK = 1e-12
HALF = np.float32(0.5)


@dataclass(frozen=True)
class Descriptor:
    """Signed channels tell bright from dark. Unsigned ones only say how the edges lie."""

    polarity: float = 1.0  # the signed channels' weight; below zero if the contrast is reversed
    unsigned: bool = True

    def of_template(self, scan: Scan, tick: Tick) -> Channels:
        return self._describe(scan, np.sign(self.polarity), tick)

    def of_target(self, scan: Scan, tick: Tick) -> Channels:
        return self._describe(scan, 1.0, tick)

    def _describe(self, scan: Scan, sign: float, tick: Tick) -> Channels:
        d, channels = scan.values.ndim, []
        slopes = lattice.gradients(scan.values)
        tick()
        energy = energy_of(slopes)
        around = lattice.smooth(energy, 1.0, d)
        scale = _normaliser(around, scan.known)
        if self.polarity:
            weight = np.float32(sign * np.sqrt(abs(self.polarity)))
            tick()
            root = weight * np.sqrt(scale)
            channels += [slope * root for slope in slopes]
            tick()
            detail = scan.values - lattice.smooth(scan.values, 1.0, d)
            tick()
            contrast = lattice.smooth(detail * detail, 1.0, d)
            channels.append(detail * weight * np.sqrt(_normaliser(contrast, scan.known)))
        if self.unsigned:
            root = np.sqrt(scale / (energy + HALF * around + np.float32(1e-12)))
            for part in _traceless_products(slopes):
                tick()
                part *= root
                # Thick slices give every edge the same lean, which says nothing about position.
                channels.append((part - lattice.smooth(part, 4.0, d)) * scan.known)
        return channels


def energy_of(channels: Channels) -> np.ndarray:
    total = channels[0] * channels[0]
    for channel in channels[1:]:
        total += channel * channel
    return total


def _normaliser(energy: np.ndarray, known: np.ndarray) -> np.ndarray:
    sparse = (slice(None, None, 3),) * energy.ndim
    # A blank margin says nothing about the noise.
    seen = energy[sparse][known[sparse] & (energy[sparse] > BLANK)]
    floor = NOISE_SHARE * np.median(seen) if seen.size else 0.0
    return HALF * known / (energy + np.float32(floor + LEAST_CONTRAST))


def _traceless_products(slopes: Channels) -> Channels:
    """The structure tensor without its trace, in an orthonormal basis."""
    squares = [slope * slope for slope in slopes]
    parts = [squares[0] - squares[1]]
    if len(slopes) == 3:
        parts.append((squares[0] + squares[1] - 2 * squares[2]) * np.float32(3**-0.5))
    return parts + [2 * first * second for first, second in combinations(slopes, 2)]
