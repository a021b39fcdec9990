"""Areas and volumes with intervals, from contours whose errors are coupled between slices."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from ..geometry import polygons
from .contour import SampledContour

DRAWS = 4000
# How errors in area are correlated between slices. Independent slices would cancel, and give a
# volume interval that is far too narrow.
_COMMON = 0.7  # the share of variance that all of a structure's slices have in common
_RANGE = 1.0  # in radii, over which the rest of the correlation fades


class Interval(NamedTuple):
    estimate: float
    low: float
    high: float

    @classmethod
    def of(cls, draws: np.ndarray, level: float) -> "Interval":
        return cls(*np.quantile(draws, [0.5, (1 - level) / 2, (1 + level) / 2]).tolist())


def joint_areas(contours: Sequence[SampledContour], seed: Sequence[int]) -> dict[int, np.ndarray]:
    """Joint draws of one structure's area on each slice.

    Each slice keeps its own posterior. A Gaussian copula along the stack decides which of its
    samples go with which of its neighbours'.
    """
    rng = np.random.default_rng(seed)
    thickness = contours[0].stack.thickness
    radius = polygons.equal_area_radius(max(contour.areas.mean() for contour in contours))
    common, local, extent = rng.standard_normal((3, DRAWS))
    areas: dict[int, np.ndarray] = {}
    previous = None
    for contour in sorted(contours, key=lambda contour: contour.index):
        gap = np.inf if previous is None else (contour.index - previous) * thickness
        kept = np.exp(-gap / (_RANGE * radius))
        local = kept * local + np.sqrt(1 - kept**2) * rng.standard_normal(DRAWS)
        size = np.sqrt(_COMMON) * common + np.sqrt(1 - _COMMON) * local
        rank = special.ndtr(-size if contour.is_hole else size)
        drawn = np.quantile(contour.areas, rank) * (-1 if contour.is_hole else 1)
        if contour.ring.outlined:
            # The slices past each end share one draw, so none is present beyond an absent one.
            extent = np.sqrt(_COMMON) * common + np.sqrt(1 - _COMMON) * rng.standard_normal(DRAWS)
        drawn *= special.ndtr(-extent) <= contour.ring.presence
        areas[contour.index] = areas.get(contour.index, 0) + drawn
        previous = contour.index
    return {index: np.maximum(area, 0) for index, area in areas.items()}
