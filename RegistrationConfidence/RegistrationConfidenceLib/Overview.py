"""The error over the whole volume and per segment, which takes longer than at the points."""

from dataclasses import dataclass
from typing import Any

import SimpleITK as sitk

from imageconfidence.progress import Progress, part
from imageconfidence.registration.summaries import summarise_segments
from ImageConfidenceLib.Messages import tr as _
from ImageConfidenceLib.Nodes.Voxels import Voxels
from ImageConfidenceLib.Outputs.Tables import Columns, titled

from .Matching import Matched
from .Query import Query


@dataclass(frozen=True)
class Overview:
    name: str
    errorMap: sitk.Image | None  # None if the one shown still holds
    mapKind: str
    folding: Voxels | None
    segments: Columns
    record: dict[str, Any]


def survey(matched: Matched, query: Query, withMap: bool, progress: Progress) -> Overview:
    settings, errorMap = query.settings, None
    asked: dict[str, Any] = {"level": settings.level, "landmarks": query.pairs}
    if withMap:
        errorMap = matched.match.error_map(
            settings.mapKind, progress=part(progress, 0, 0.7), **asked
        )
    masks = {}
    for name, segment in query.segments.items():
        progress(0.7, _("Reading the segments"))
        mask = segment.trimmed()
        masks[name] = mask.image() if mask.array.size else sitk.Image(1, 1, 1, sitk.sitkUInt8)
    rows = summarise_segments(
        matched.match, masks, tolerance=settings.tolerance, progress=part(progress, 0.7, 1), **asked
    )
    record = {**matched.record, **query.record}
    return Overview(matched.name, errorMap, settings.mapKind, matched.folding, titled(rows), record)
