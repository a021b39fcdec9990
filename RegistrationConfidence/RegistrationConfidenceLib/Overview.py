"""The error over the whole volume, per segment and by region, which takes longer than points do."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from imageconfidence.progress import Progress, part
from imageconfidence.registration.findings import Finding, finding_rows, findings_summary
from imageconfidence.registration.summaries import summarise_segments
from ImageConfidenceLib.Messages import tr as _
from ImageConfidenceLib.Nodes.Voxels import Voxels
from ImageConfidenceLib.Outputs.Records import Record
from ImageConfidenceLib.Outputs.Tables import Columns, titled

from .DisplayData import positionColumns
from .Matching import Matched
from .Query import Query

FINDING_COLUMNS = ("finding", "error_mm", "size_mm")


@dataclass(frozen=True)
class Overview:
    name: str
    errorMap: sitk.Image | None  # None if the one shown still holds
    mapKind: str
    folding: Voxels | None
    segments: Columns
    findings: Columns
    findingsSummary: list[str]
    record: Record


def survey(matched: Matched, query: Query, withMap: bool, progress: Progress) -> Overview:
    settings, errorMap = query.settings, None
    level, landmarks = settings.level, query.pairs
    found = matched.match.find(
        settings.tolerance, level=level, landmarks=landmarks, progress=part(progress, 0, 0.65)
    )
    if withMap:
        errorMap = matched.match.error_map(
            settings.mapKind, level=level, landmarks=landmarks, progress=part(progress, 0.65, 0.7)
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
    return Overview(
        matched.name,
        errorMap,
        settings.mapKind,
        matched.folding,
        titled(rows),
        _findingsTable(found),
        findings_summary(found, settings.tolerance),
        record,
    )


def _findingsTable(found: list[Finding]) -> Columns:
    if not found:  # the table stays, so that it says so
        return {title: [] for title in titled([dict.fromkeys(FINDING_COLUMNS)])}
    rows = [{key: row[key] for key in FINDING_COLUMNS} for row in finding_rows(found)]
    return {**titled(rows), **positionColumns(np.array([finding.position for finding in found]))}
