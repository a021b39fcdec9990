"""The other structures on a slice, whose outlines claim their own ground."""

import numpy as np

from ..geometry import polygons, raster
from .problem import ContourProblem
from .rings import TOUCHING, fill

_SEEN = 2.5  # radii around the outline


def trespass(problem: ContourProblem, points: np.ndarray, slack: float) -> np.ndarray:
    """Whether each point of some columns is past where a border with another structure can lie.

    That is `slack` radii of the smaller one into the other, or as far back from a shared border.
    A structure that this outline already runs into was given overlapping, and does not count.
    """
    ring, stack, found = problem.ring, problem.stack, np.zeros(points.shape, bool)
    window = stack.window(ring.polygon, _SEEN * ring.radius + 2 * stack.pixel)
    for label in {other.label for other in problem.beside} - {ring.label}:
        rings = [other for other in problem.beside if other.label == label]
        if not (mask := fill(rings, window)).any():
            continue
        distance = raster.signed_distance(mask, stack.spacing)
        drawn = raster.values_at(distance, window.to_pixels(polygons.resample(ring.polygon, 128)))
        is_inside = raster.mask_of(window.to_pixels(ring.polygon), window.shape)[mask].mean() > 0.5
        if drawn.min() > -TOUCHING * stack.pixel and is_inside <= ring.is_hole:
            depth = slack * min(ring.radius, max(other.radius for other in rings))
            apart = raster.values_at(distance, window.to_pixels(points))
            is_seam = apart[:, [points.shape[1] // 2]] < stack.pixel
            found |= (apart < -depth) | (is_seam & (apart > depth + stack.pixel))
    return found
