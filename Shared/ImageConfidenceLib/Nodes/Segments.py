"""Reading and writing single segments, leaving the others as they are."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import slicer
import vtk

from imageconfidence import InputError
from imageconfidence.grids import VoxelGrid

from .. import Node
from ..Messages import refusal
from ..Messages import tr as _
from .Coordinates import placementToLps, placementToRas
from .Transforms import PointMap, toWorld
from .Voxels import Voxels, imageDataFromArray

LABELMAP = "Binary labelmap"
REFERENCE_GEOMETRY = "Reference image geometry"
CHECKSUM_TAG = "ImageConfidence.Checksum"


def segmentIds(node: Node) -> list[str]:
    return list(node.GetSegmentation().GetSegmentIDs())


def segmentName(node: Node, segmentId: str) -> str:
    return node.GetSegmentation().GetSegment(segmentId).GetName()


def segmentTag(node: Node, segmentId: str, tag: str) -> str:
    value = vtk.reference("")
    node.GetSegmentation().GetSegment(segmentId).GetTag(tag, value)
    return str(value)


def readSegment(node: Node, segmentId: str, parents: PointMap | None = None) -> Voxels:
    """One segment's mask, whatever shares its layer."""
    segmentation = node.GetSegmentation()
    segment = segmentation.GetSegment(segmentId)
    if segment is None:
        raise InputError(_("{name} has no segment {id}.").format(name=node.GetName(), id=segmentId))
    if segment.GetRepresentation(LABELMAP) is None:
        # Converted in a copy, so that the user's segmentation gains no representation.
        scratch = slicer.vtkSegmentation()
        scratch.SetSourceRepresentationName(segmentation.GetSourceRepresentationName())
        scratch.CopyConversionParameters(segmentation)
        scratch.CopySegmentFromSegmentation(segmentation, segmentId)
        scratch.CreateRepresentation(LABELMAP)
        segment = scratch.GetNthSegment(0)
    return _maskIn(segment, toWorld(node) if parents is None else parents)


def _maskIn(segment: slicer.vtkSegment, parents: PointMap) -> Voxels:
    layer = segment.GetRepresentation(LABELMAP)
    if layer is None or layer.IsEmpty() or layer.GetPointData().GetScalars() is None:
        return Voxels(np.zeros((0, 0, 0), np.uint8), np.eye(4), label=1)
    voxels = Voxels.of(layer, _indexToRas(layer), parents)
    return replace(voxels, label=segment.GetLabelValue())


def referenceGrid(node: Node) -> VoxelGrid | None:
    """The grid that the Segment Editor uses for this segmentation, in the node's coordinates."""
    text = node.GetSegmentation().GetConversionParameter(REFERENCE_GEOMETRY)
    if not text:
        return None
    geometry = slicer.vtkOrientedImageData()
    slicer.vtkSegmentationConverter.DeserializeImageGeometry(text, geometry, False)
    first, last = np.reshape(geometry.GetExtent(), (3, 2)).T
    return VoxelGrid(placementToLps(_indexToRas(geometry)), ()).box(first, last + 1)


def setReferenceGrid(node: Node, grid: VoxelGrid) -> None:
    geometry = _layerOn(grid)
    geometry.SetDimensions(grid.size)
    text = slicer.vtkSegmentationConverter.SerializeImageGeometry(geometry)
    node.GetSegmentation().SetConversionParameter(REFERENCE_GEOMETRY, text)


def addSegment(
    node: Node,
    mask: Voxels,
    name: str,
    colour: Sequence[float],
    tags: Mapping[str, str] | None = None,
    replacing: str = "",
) -> str:
    """Add a world mask as a segment on a layer of its own, on the segmentation's grid.

    It takes the ID and the place of any segment that it is `replacing`.
    """
    mask = mask.trimmed()
    segment = slicer.vtkSegment()
    segment.SetName(name)
    segment.SetColor(*colour[:3])
    segment.AddRepresentation(LABELMAP, _layerFor(node, mask))
    # Tagged first, as every view goes through all of a node's segments when one of them changes.
    for tag, value in {
        CHECKSUM_TAG: _checksum(_maskIn(segment, PointMap())),
        **(tags or {}),
    }.items():
        segment.SetTag(tag, value)
    segmentation = node.GetSegmentation()
    segmentId, following = replacing or segmentation.GenerateUniqueSegmentID(), ""
    if replacing:
        ids = [*segmentIds(node), ""]
        following = ids[ids.index(replacing) + 1]
        segmentation.RemoveSegment(replacing)
    if not segmentation.AddSegment(segment, segmentId, following):
        raise refusal(node, _("{name} cannot take a labelmap segment."))
    return segmentId


def isUnedited(node: Node, segmentId: str) -> bool:
    """Whether `addSegment` made this segment and nobody has changed it since."""
    written = segmentTag(node, segmentId, CHECKSUM_TAG)
    return bool(written) and written == segmentChecksum(node, segmentId)


def segmentChecksum(node: Node, segmentId: str) -> str:
    """Of the trimmed mask and its place, as saving changes a layer's extent and label values."""
    return _checksum(readSegment(node, segmentId, PointMap()))


def _checksum(mask: Voxels) -> str:
    mask = mask.trimmed()
    if mask.array.size == 0:
        return "empty"
    voxels = zlib.crc32(np.ascontiguousarray(mask.array == mask.label).data)
    # The nudge keeps round coordinates away from the ties of rounding.
    return f"{voxels} {np.floor(100 * mask.placement[:3, 3] + 0.37).tolist()}"


def _layerFor(node: Node, mask: Voxels) -> slicer.vtkOrientedImageData:
    reference = referenceGrid(node) or mask.storedGrid
    layer = _layerOn(reference)
    if mask.array.size == 0:
        return layer
    local = mask.through(toWorld(node).inverted())
    hull = local.warp(local.storedGrid.lattice(4))
    if not np.allclose(local.placement[:3, :3], reference.matrix[:3, :3]) or local.warp.steps:
        hull = np.vstack([hull + sign * mask.storedGrid.spacing.max() for sign in (-1, 1)])
    box = VoxelGrid.around(hull, reference.matrix[:3, :3], reference.matrix[:3, 3])
    imageDataFromArray(local.on(box), layer)
    first = np.rint(reference.indices(box.matrix[:3, 3])).astype(int)
    layer.SetExtent(np.column_stack([first, first + box.size - 1]).ravel().tolist())
    return layer


def _layerOn(grid: VoxelGrid) -> slicer.vtkOrientedImageData:
    layer = slicer.vtkOrientedImageData()
    layer.SetImageToWorldMatrix(placementToRas(grid.matrix))
    return layer


def _indexToRas(layer: slicer.vtkOrientedImageData) -> vtk.vtkMatrix4x4:
    matrix = vtk.vtkMatrix4x4()
    layer.GetImageToWorldMatrix(matrix)
    return matrix
