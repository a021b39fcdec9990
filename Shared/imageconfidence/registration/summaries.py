"""Errors summed up over a report, or over each segment."""

from collections.abc import Iterator, Mapping

import numpy as np
import SimpleITK as sitk

from ..errors import InputError
from ..images import apply_matrix, index_to_world, is_colour, require_image
from ..progress import Progress, part, silent
from .defaults import LEVEL
from .match import Landmarks, PairMatch
from .report import FOLDING, ErrorReport
from .tables import Row, number

POINTS_PER_SEGMENT = 2000
MOST_SEGMENTS = 2000


def summarise(report: ErrorReport, level: float = LEVEL, tolerance: float | None = None) -> Row:
    """One row for all of a report's points. Distances are over those that have a region."""
    known = report.has_region(level)
    errors, bounds = report.errors[known], report.bounds(level)[known]

    def percent(chosen: np.ndarray) -> float | None:
        return number(100 * chosen.mean()) if chosen.size else None

    row: Row = {
        "mean_error_mm": number(errors.mean()) if known.any() else None,
        "max_error_mm": number(errors.max()) if known.any() else None,
        "mean_bound_mm": number(bounds.mean()) if known.any() else None,
        "max_bound_mm": number(bounds.max()) if known.any() else None,
        "measured_percent": percent(known),
        "folding_percent": percent(report.status == FOLDING),
    }
    if tolerance is not None:
        verdicts = report.verdicts(tolerance, level)
        row |= {f"{v}_percent": percent(verdicts == v) for v in ("pass", "doubtful", "fail")}
    return row


def summarise_segments(
    match: PairMatch,
    segments: sitk.Image | Mapping[str, sitk.Image],
    *,
    level: float = LEVEL,
    tolerance: float | None = None,
    landmarks: Landmarks | None = None,
    progress: Progress = silent,
) -> list[Row]:
    """One row per segment: the labels of a fixed-space image, or named masks on any grids."""
    table = []
    for done, name, points in _segment_points(segments, match.dimension):
        report = match.report(points, landmarks=landmarks, progress=part(progress, done, done))
        table.append({"segment": name, **summarise(report, level, tolerance)})
    return table


def _segment_points(
    segments: sitk.Image | Mapping[str, sitk.Image], dimension: int
) -> Iterator[tuple[float, str, np.ndarray]]:
    named = segments if isinstance(segments, Mapping) else {None: segments}
    for index, (name, image) in enumerate(named.items()):
        require_image(image, "segmentation")
        if image.GetDimension() != dimension or is_colour(image):
            raise InputError(f"A segmentation must be {dimension}D with one value per voxel.")
        voxels = sitk.GetArrayViewFromImage(image)
        filled = np.flatnonzero(voxels > 0)
        values = voxels.ravel()[filled]
        labels = np.unique(values) if name is None else [None]
        if len(labels) > MOST_SEGMENTS:
            raise InputError(f"The segmentation has {len(labels):,} values; it is not a labelmap.")
        for place, label in enumerate(labels):
            own = filled if label is None else filled[values == label]
            count = min(len(own), POINTS_PER_SEGMENT)
            chosen = np.random.default_rng(0).choice(own, count, replace=False)
            indices = np.column_stack(np.unravel_index(chosen, voxels.shape)[::-1])
            done = (index + place / len(labels)) / len(named)
            points = apply_matrix(index_to_world(image), indices)
            yield done, f"{label:g}" if name is None else name, points
