"""Cheap values that change when a node's content does, but not when it is hovered or selected."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import slicer
import vtk

from .. import Node
from .Markups import definedRows
from .Segments import segmentChecksum, segmentIds
from .Transforms import ancestors


def fingerprint(node: Node, segments: Sequence[str] | None = None) -> object:
    """For a segmentation, only the named segments count; by default all do."""
    if node is None:
        return None
    chain = [node] if node.IsA("vtkMRMLTransformNode") else []
    placement = [(each.GetID(), _transform(each)) for each in chain + ancestors(node)]
    return node.GetID(), placement, _content(node, segments)


def fileFingerprint(path: Path) -> int | None:
    """Changes when a model is trained again under the same name."""
    try:
        return path.stat().st_mtime_ns if path.name else None
    except OSError:
        return None


def _transform(node: Node) -> object:
    if node.IsLinear():
        return slicer.util.arrayFromTransformMatrix(node).tobytes()
    return node.GetTransformToParent().GetMTime()


def _content(node: Node, segments: Sequence[str] | None) -> object:
    if node.IsA("vtkMRMLMarkupsNode"):
        rows = definedRows(node)
        points = [
            (r, node.GetNthControlPointLabel(r), *node.GetNthControlPointPosition(r)) for r in rows
        ]
        isCurve = node.IsA("vtkMRMLMarkupsCurveNode")
        return points, node.GetCurveType() if isCurve else None
    if node.IsA("vtkMRMLVolumeNode"):
        matrix, imageData = vtk.vtkMatrix4x4(), node.GetImageData()
        node.GetIJKToRASMatrix(matrix)
        return matrix.GetData(), imageData.GetMTime() if imageData else None
    if node.IsA("vtkMRMLSegmentationNode"):
        segmentation = node.GetSegmentation()
        source = segmentation.GetSourceRepresentationName()
        ids = [each for each in segmentIds(node) if segments is None or each in segments]
        stored = [segmentation.GetSegment(each).GetRepresentation(source) for each in ids]
        times = [data.GetMTime() if data else 0 for data in stored]
        if segments is None:
            return ids, times
        # Saving repacks the layers. That is no edit, and must not cost a run or a match.
        return ids, [_segment(node.GetID(), *pair) for pair in zip(ids, times, strict=True)]
    return None


@lru_cache(maxsize=256)
def _segment(nodeId: str, segmentId: str, modified: int) -> str:
    return segmentChecksum(slicer.mrmlScene.GetNodeByID(nodeId), segmentId)
