"""The error over the whole volume and per segment, which takes longer than at the points."""

from dataclasses import dataclass

import SimpleITK as sitk

from imageconfidence.progress import Progress, part
from imageconfidence.registration.summaries import summarise_segments
from ImageConfidenceLib.Messages import tr as _
from ImageConfidenceLib.Nodes.Voxels import Voxels
from ImageConfidenceLib.Outputs.Records import Record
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
    record: Record


def survey(matched: Matched, query: Query, withMap: bool, progress: Progress) -> Overview:
    settings, errorMap = query.settings, None
    level, landmarks = settings.level, query.pairs
    if withMap:
        errorMap = matched.match.error_map(
            settings.mapKind, level=level, landmarks=landmarks, progress=part(progress, 0, 0.7)
        )
    masks = {}
    for name, segment in query.segments.items():
        progress(0.7, _("Reading the segments"))
        mask = segment.trimmed()
        masks[name] = mask.image() if mask.array.size else sitk.Image(1, 1, 1, sitk.sitkUInt8)
    rows = summarise_segments(
        matched.match,
        masks,
        level=level,
        tolerance=settings.tolerance,
        landmarks=landmarks,
        progress=part(progress, 0.7, 1),
    )
    record = {**matched.record, **query.record}
    return Overview(matched.name, errorMap, settings.mapKind, matched.folding, titled(rows), record)
