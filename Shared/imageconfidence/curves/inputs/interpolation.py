"""Outlines for the slices of a structure that the user skipped, and for those past its ends."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import fft, ndimage

from ..geometry import polygons, raster
from .rings import Ring, fill, nested_rings
from .stack import Stack, Window

_LONGEST_GAP = 3  # times the usual one; a longer gap separates two objects
_FURTHEST = 5  # slices past an end
_LEAST_PRESENCE = 0.04
_SMALLEST = 4  # pixels


@dataclass(frozen=True)
class DistanceMap:
    window: Window
    distance: np.ndarray  # mm, negative inside

    def at(self, points: np.ndarray) -> np.ndarray:
        return raster.values_at(self.distance, self.window.to_pixels(points))


class Shapes:
    """One structure's rings on some slices, as distance maps that can be blended."""

    def __init__(self, stack: Stack, rings: Mapping[int, Sequence[Ring]]) -> None:
        self.stack = stack
        everything = [ring for group in rings.values() for ring in group]
        self.label = everything[0].label
        margin = 0.3 * max(ring.radius for ring in everything) + 2 * max(stack.spacing)
        self.window = stack.window(np.concatenate([ring.polygon for ring in everything]), margin)
        self._distances: dict[int, np.ndarray] = {}
        self._areas: dict[int, int] = {}  # pixels
        for index, group in sorted(rings.items()):
            mask = fill(group, self.window)
            if mask.any():
                distance = raster.signed_distance(mask, stack.spacing)
                self._distances[index], self._areas[index] = distance.astype(np.float32), mask.sum()

    def missing(self) -> Iterator[Ring]:
        known = np.array(list(self._areas), int)
        if len(known) == 0:
            return
        gaps = np.diff(known)
        usual = float(np.median(gaps)) if len(gaps) else 1.0
        for run in np.split(known, np.flatnonzero(gaps > _LONGEST_GAP * usual) + 1):
            for index in np.setdiff1d(np.arange(run[0], run[-1]), run).tolist():
                yield from self._rings(index, self._between(run, index))
            yield from self._beyond(run, -1, usual)
            yield from self._beyond(run[::-1], 1, usual)

    def expected(self, index: int) -> DistanceMap | None:
        """What the slices on both sides suggest for this one."""
        if not {index - 1, index + 1} <= self._areas.keys():
            return None
        around = [k for k in range(index - 2, index + 3) if k != index and k in self._areas]
        return DistanceMap(self.window, self._between(np.array(around), index))

    def _between(self, run: np.ndarray, index: int) -> np.ndarray:
        """The blend of the two nearest sections."""
        place = int(np.searchsorted(run, index))
        near, before, after = run[max(place - 2, 0) : place + 2], run[place - 1], run[place]
        from scipy.interpolate import PchipInterpolator  # slow to import

        area = float(PchipInterpolator(near, [self._areas[k] for k in near])(index))
        share = (index - before) / (after - before)
        shift = self._align(before, after)
        blend = (1 - share) * self._moved(before, share * shift)
        blend += share * self._moved(after, (share - 1) * shift)
        return _cut_to(blend, area)

    def _beyond(self, run: np.ndarray, direction: int, usual: float) -> Iterator[Ring]:
        """The structure ends before the next slice that would have been outlined, and tapers."""
        end = int(run[0])
        fullness = self._areas[end] / max(self._areas[index] for index in run)
        drift = np.zeros(2)
        if len(run) > 1:
            drift = 0.5 * self._align(run[1], end) / abs(run[1] - end)
        reach = min(usual, _FURTHEST) + 0.4
        presence = 1.0
        for step in range(1, int(reach) + 1):
            index = end + direction * step
            if not 0 <= index < self.stack.count:
                return
            area = self._areas[end] * (1 - step / (reach + 0.6))
            shrunk = _cut_to(self._moved(end, step * drift), area)
            expected = (1 - step / reach) * min(1.0, np.sqrt(fullness / 0.4))
            odds = expected / (1 - expected) * self._support(end, index, shrunk < 0)
            presence = min(presence, odds / (1 + odds))
            if presence < _LEAST_PRESENCE:
                return
            yield from self._rings(index, shrunk, presence)

    def _support(self, end: int, index: int, inside: np.ndarray) -> float:
        """Odds from the image: whether the contrast seen on the last outline goes on to a slice."""
        distance = self._distances[end]
        width = 0.4 * polygons.equal_area_radius(self._areas[end]) + 1
        around = (distance > 0) & (distance < width * self.stack.pixel)
        if not (around.any() and inside.any()):
            return 1.0
        last, beyond = (self.stack.read(k, self.window).astype(float) for k in (end, index))
        contrast = last[distance < 0].mean() - last[around].mean()
        if contrast == 0:
            return 1.0
        clarity = contrast**2 / (contrast**2 + last[distance < 0].var() + last[around].var())
        kept = np.clip((beyond[inside].mean() - beyond[around].mean()) / contrast, 0, 1)
        return float(np.exp(min(12 * clarity * (kept - 0.35), 0.8)))

    def _align(self, one: int, other: int) -> np.ndarray:
        """The shortest shift that about maximises the overlap. Centroids would slide a part."""
        size = [fft.next_fast_len(2 * n, real=True) for n in self.window.shape]
        first, second = (fft.rfft2(np.float32(self._distances[k] < 0), size) for k in (one, other))
        dice = 2 * fft.irfft2(second * first.conj(), size) / (self._areas[one] + self._areas[other])
        shifts = np.array(np.meshgrid(*(fft.fftfreq(n, 1 / n) for n in size), indexing="ij"))
        radius = polygons.equal_area_radius(max(self._areas[one], self._areas[other]))
        merit = dice - 0.25 * np.tanh(np.hypot(*shifts) / radius)
        row, column = np.unravel_index(merit.argmax(), merit.shape)
        return shifts[:, row, column]

    def _moved(self, index: int, shift: np.ndarray) -> np.ndarray:
        return ndimage.shift(self._distances[index], shift, order=1, mode="nearest")

    def _rings(self, index: int, distance: np.ndarray, presence: float = 1.0) -> list[Ring]:
        traced = [r for r in raster.trace(-distance, 0) if abs(polygons.area(r)) >= _SMALLEST]
        rings = nested_rings(self.label, index, [self.window.to_plane(r) for r in traced])
        return [replace(r, outlined=False, presence=presence) for r in rings]


def _cut_to(distance: np.ndarray, area: float) -> np.ndarray:
    return distance - np.float32(np.quantile(distance, min(area / distance.size, 1.0)) + 1e-4)
