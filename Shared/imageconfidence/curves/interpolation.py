"""Outlines for the slices of a structure that the user skipped, and for those past its ends."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage
from scipy.interpolate import PchipInterpolator

from . import outlines, polygons, raster
from .outlines import Ring
from .stack import Stack

_LONGEST_GAP = 3  # times the usual one; a longer gap separates two objects
_FURTHEST = 5  # slices past an end
_LEAST_PRESENCE = 0.04
_SMALLEST = 4  # pixels


@dataclass(frozen=True)
class _Section:
    distance: np.ndarray
    centre: np.ndarray
    area: float  # pixels


class Shapes:
    """One structure's rings on some slices, as distance maps that can be blended."""

    def __init__(self, stack: Stack, rings: Mapping[int, Sequence[Ring]]) -> None:
        self.stack = stack
        everything = [ring for group in rings.values() for ring in group]
        self.label = everything[0].label
        margin = 0.3 * max(ring.radius for ring in everything) + 2 * max(stack.spacing)
        self.window = stack.window(np.concatenate([ring.polygon for ring in everything]), margin)
        self.sections = {}
        for index, group in sorted(rings.items()):
            mask = outlines.fill(group, self.window)
            if mask.any():
                distance = raster.signed_distance(mask, stack.spacing)
                self.sections[index] = _Section(distance, np.argwhere(mask).mean(0), mask.sum())

    def missing(self) -> Iterator[Ring]:
        known = np.array(list(self.sections), int)
        if len(known) == 0:
            return
        gaps = np.diff(known)
        usual = float(np.median(gaps)) if len(gaps) else 1.0
        for run in np.split(known, np.flatnonzero(gaps > _LONGEST_GAP * usual) + 1):
            if len(run) > 1:
                yield from self._between(run)
            for inward in (run, run[::-1]):
                yield from self._beyond(inward, -1 if inward is run else 1, usual)

    def _between(self, run: np.ndarray) -> Iterator[Ring]:
        sections = [self.sections[index] for index in run]
        area = PchipInterpolator(run, [section.area for section in sections])
        centre = PchipInterpolator(run, [section.centre for section in sections])
        for index in np.setdiff1d(np.arange(run[0], run[-1]), run):
            after = int(np.searchsorted(run, index))
            share = (index - run[after - 1]) / (run[after] - run[after - 1])
            blend = [(sections[after - 1], 1 - share), (sections[after], share)]
            yield from self._rings(int(index), blend, centre(index), float(area(index)), 1.0)

    def _beyond(self, run: np.ndarray, direction: int, usual: float) -> Iterator[Ring]:
        """The structure ends before the next slice that would have been outlined, and tapers."""
        end = self.sections[run[0]]
        largest = max(self.sections[index].area for index in run)
        drift = np.zeros(2)
        if len(run) > 1:
            drift = 0.5 * (end.centre - self.sections[run[1]].centre) / abs(run[1] - run[0])
        reach = min(usual, _FURTHEST) + 0.4
        for step in range(1, int(reach) + 1):
            index = int(run[0]) + direction * step
            presence = (1 - step / reach) * min(1.0, end.area / largest / 0.45)
            if presence < _LEAST_PRESENCE or not 0 <= index < self.stack.count:
                return
            area = end.area * (1 - step / (reach + 0.6))
            yield from self._rings(index, [(end, 1.0)], end.centre + step * drift, area, presence)

    def _rings(
        self,
        index: int,
        blend: Sequence[tuple[_Section, float]],
        centre: np.ndarray,
        area: float,
        presence: float,
    ) -> list[Ring]:
        distance = np.sum(
            [
                weight * ndimage.shift(s.distance, centre - s.centre, order=1, mode="nearest")
                for s, weight in blend
            ],
            axis=0,
        )
        level = np.quantile(distance, min(area / distance.size, 1.0)) + 1e-6
        traced = [r for r in raster.trace(-distance, -level) if abs(polygons.area(r)) >= _SMALLEST]
        rings = outlines.nested_rings(self.label, index, [self.window.to_plane(r) for r in traced])
        return [replace(ring, outlined=False, presence=presence) for ring in rings]
