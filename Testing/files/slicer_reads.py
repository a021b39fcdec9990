"""What Slicer's own storage nodes read from a file, as LPS arrays. Needs no application."""

import numpy as np
import pytest
import vtk
from vtk.util.numpy_support import vtk_to_numpy

FLIP = np.array([-1.0, -1.0, 1.0])


def wheel():
    """Skips the test where slicer-core is not installed, and fails it where that is broken."""
    reason = "needs slicer-core: python3.12 run.py slicer"
    return pytest.importorskip("slicer", reason=reason, exc_type=ModuleNotFoundError)


def load(path, node_class, storage_class):
    """The node, or None if Slicer refuses the file. The node keeps its scene alive."""
    slicer = wheel()
    scene = slicer.vtkMRMLScene()
    node = scene.AddNode(getattr(slicer, node_class)())
    storage = scene.AddNode(getattr(slicer, storage_class)())
    storage.SetFileName(str(path))
    node.kept_alive = scene
    return node if storage.ReadData(node) else None


def markup(path, kind="Fiducial"):
    storage = "Json" if str(path).endswith(".json") else "Fiducial"
    return load(path, f"vtkMRMLMarkups{kind}Node", f"vtkMRMLMarkups{storage}StorageNode")


def placed_points(node):
    """Labels and positions."""
    placed = [
        index
        for index in range(node.GetNumberOfControlPoints())
        if node.GetNthControlPointPositionStatus(index) == node.PositionDefined
    ]
    positions = np.reshape([node.GetNthControlPointPosition(index) for index in placed], (-1, 3))
    return [node.GetNthControlPointLabel(index) for index in placed], positions * FLIP


def curve_points(node):
    return vtk_to_numpy(node.GetCurvePoints().GetData()) * FLIP


def transform(path):
    return load(path, "vtkMRMLTransformNode", "vtkMRMLTransformStorageNode")


def to_moving(node, points):
    warp = node.GetTransformFromParent()
    return np.array([warp.TransformDoublePoint(point) for point in points * FLIP]) * FLIP


def volume(path):
    """The voxels, and the matrix from index to position."""
    node = load(path, "vtkMRMLScalarVolumeNode", "vtkMRMLVolumeArchetypeStorageNode")
    matrix = vtk.vtkMatrix4x4()
    node.GetIJKToRASMatrix(matrix)
    return _voxels(node.GetImageData()).copy(), _lps(matrix)


def segments(path):
    """For each segment's name, its colour and the positions of its voxels."""
    node = load(path, "vtkMRMLSegmentationNode", "vtkMRMLSegmentationStorageNode")
    found = {}
    for index in range(node.GetSegmentation().GetNumberOfSegments()):
        segment = node.GetSegmentation().GetNthSegment(index)
        labels = segment.GetRepresentation("Binary labelmap")
        matrix = vtk.vtkMatrix4x4()
        labels.GetImageToWorldMatrix(matrix)
        inside = np.argwhere(_voxels(labels) == segment.GetLabelValue())[:, ::-1]
        indices = inside + labels.GetExtent()[::2]
        positions = indices @ _lps(matrix)[:3, :3].T + _lps(matrix)[:3, 3]
        found[segment.GetName()] = (segment.GetColor(), positions)
    return found


def _voxels(image):
    return vtk_to_numpy(image.GetPointData().GetScalars()).reshape(image.GetDimensions()[::-1])


def _lps(matrix):
    rows = [[matrix.GetElement(row, column) for column in range(4)] for row in range(4)]
    return np.diag([*FLIP, 1]) @ rows
