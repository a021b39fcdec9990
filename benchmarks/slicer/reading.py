"""For panels.py: what the panels read from each loaded file, against Slicer's own answer."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import slicer
import vtk
from driver import FLIP

from benchmarks.slicer.measures import header, row
from ImageConfidenceLib.Nodes.Markups import readPoints
from ImageConfidenceLib.Nodes.Segments import readSegment, segmentIds
from ImageConfidenceLib.Nodes.Voxels import volumeVoxels
from RegistrationConfidenceLib.Registration import Registration


def files(data: Path) -> None:
    header("File", "Largest difference from Slicer's own reading")
    for cells in differences(data / "slicer-files"):
        row(*cells)


def differences(folder: Path) -> Iterator[tuple[str, str]]:
    """For each file, the largest difference, or that Slicer does not load it."""
    for path in sorted(folder.glob("*/*")):
        slicer.mrmlScene.Clear()
        kind = "volumes" if path.name == "chest_ct.nrrd" else path.parent.name
        load, compare = KINDS.get(kind, KINDS["transforms"])
        try:
            node = load(str(path))
        except RuntimeError:
            yield f"{kind}/{path.name}", "Slicer does not load it"
        else:
            yield f"{kind}/{path.name}", compare(node)


def _transform(node: Any) -> str:
    points = np.random.default_rng(0).uniform(-80, 80, (200, 3))
    theirs = [node.GetTransformFromParent().TransformDoublePoint(point) for point in points * FLIP]
    return _millimetres(Registration(node).toMoving()(points) * FLIP - theirs)


def _markups(node: Any) -> str:
    points = readPoints(node)
    theirs = np.reshape([node.GetNthControlPointPositionWorld(r) for r in points.rows], (-1, 3))
    return f"{_millimetres(points.positions * FLIP - theirs)} over {len(theirs)} points"


def _volume(node: Any) -> str:
    image, matrix = volumeVoxels(node).image(), vtk.vtkMatrix4x4()
    node.GetIJKToRASMatrix(matrix)
    corner = np.subtract(image.GetSize(), 1).tolist()
    ours = np.array(image.TransformIndexToPhysicalPoint(corner)) * FLIP
    return _millimetres(ours - matrix.MultiplyDoublePoint([*corner, 1])[:3])


def _segmentation(node: Any) -> str:
    wrong = 0
    for segment in segmentIds(node):
        labelmap = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLabelMapVolumeNode")
        slicer.modules.segmentations.logic().ExportSegmentsToLabelmapNode(node, [segment], labelmap)
        ours = readSegment(node, segment).on(volumeVoxels(labelmap).worldGrid())
        wrong += int((ours != (slicer.util.arrayFromVolume(labelmap) > 0)).sum())
    return f"{wrong} voxels over {len(segmentIds(node))} segments"


def _millimetres(differences: np.ndarray) -> str:
    return f"{np.abs(differences).max(initial=0):.0e} mm"


KINDS = {
    "transforms": (slicer.util.loadTransform, _transform),
    "markups": (slicer.util.loadMarkups, _markups),
    "volumes": (slicer.util.loadVolume, _volume),
    "segmentations": (slicer.util.loadSegmentation, _segmentation),
}
