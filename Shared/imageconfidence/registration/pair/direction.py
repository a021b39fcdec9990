"""Noticing a transform that was given the wrong way round."""

import numpy as np
import SimpleITK as sitk
from scipy import special

from ...images import Box, grey_values, is_colour
from ...progress import Progress
from .grid import long_axes, probes
from .transforms import PointTransform
from .voxels import nearest_voxels

HINT = (
    "The inverse of this transform fits the images clearly better: it may be the wrong way round, "
    "or the fixed and moving images may be swapped."
)
PROBES_PER_AXIS = {2: 90, 3: 22}
CLEARLY_BETTER = 1.15
FEWEST_PROBES = 200
BINS = 12


def direction_hint(
    fixed: sitk.Image, moving: sitk.Image, mapping: PointTransform, progress: Progress
) -> str:
    """Swapping the images tests the inverse without having to compute it."""
    given = _shared_information(fixed, moving, mapping, progress)
    swapped = _shared_information(moving, fixed, mapping, progress)
    return HINT if swapped > CLEARLY_BETTER * given + 0.02 else ""


def _shared_information(
    source: sitk.Image, target: sitk.Image, mapping: PointTransform, progress: Progress
) -> float:
    """Mutual information between the ranks of the source and of the mapped target."""
    box, per_axis = Box.of(source), PROBES_PER_AXIS[len(long_axes(source))]
    points = probes(box, per_axis)
    seen = box.indices(points[Box.of(target).holds(mapping(points, progress))])
    if len(seen):  # again over the overlap alone, which a small target makes small
        low, high = seen.min(axis=0), seen.max(axis=0)
        points = box.points(low + (box.indices(points) + 0.5) / box.size * (high - low))
    there, inside = nearest_voxels(target, mapping(points, progress))
    if inside.sum() < FEWEST_PROBES:
        return 0.0
    here, _ = nearest_voxels(source, points[inside])
    values = np.stack([grey_values(here, is_colour(source)), grey_values(there, is_colour(target))])
    values = values[:, np.isfinite(values).all(axis=0)]
    if values.shape[1] < FEWEST_PROBES:
        return 0.0
    ranks = np.array([np.searchsorted(np.sort(row), row) for row in values]) / values.shape[1]
    return mutual_information(ranks[0], ranks[1])


def mutual_information(first: np.ndarray, second: np.ndarray) -> float:
    """In nats, between values in 0..1, less what chance alone gives."""
    scaled = [np.clip(values * BINS, 0, BINS) for values in (first, second)]
    counts, _ = np.histogramdd(scaled, BINS, [(0, BINS)] * 2)
    joint = counts / max(len(first), 1)
    apart = special.entr(joint.sum(axis=0)).sum() + special.entr(joint.sum(axis=1)).sum()
    chance = (BINS - 1) ** 2 / (2 * max(len(first), 1))
    return max(float(apart - special.entr(joint).sum() - chance), 0.0)
