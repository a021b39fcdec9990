"""Real nodes for the tests, built with Slicer's own calls and in its own RAS coordinates."""

import numpy as np
import SimpleITK as sitk
import slicer
import vtk
from scipy.spatial.transform import Rotation
from vtkmodules.util import numpy_support

FLIP = np.array([-1, -1, 1])


def add(className, name=""):
    node = slicer.mrmlScene.AddNewNodeByClass(className, name)
    if node.IsA("vtkMRMLDisplayableNode"):
        node.CreateDefaultDisplayNodes()
    return node


def ijk_to_ras(image):
    matrix = np.eye(4)
    matrix[:3, :3] = np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing()
    matrix[:3, 3] = image.GetOrigin()
    matrix[:3] *= FLIP[:, None]
    return slicer.util.vtkMatrixFromArray(matrix)


def volume(image, name="Image", className="vtkMRMLScalarVolumeNode", voxels=None):
    node = add(className, name)
    node.SetIJKToRASMatrix(ijk_to_ras(image))
    slicer.util.updateVolumeFromArray(
        node, sitk.GetArrayFromImage(image) if voxels is None else voxels
    )
    return node


def markups(lps, className="vtkMRMLMarkupsFiducialNode", name="Points"):
    node = add(className, name)
    for number, point in enumerate(np.reshape(lps, (-1, 3)) * FLIP * 1.0, 1):
        node.AddControlPoint(point, f"P{number}")
    return node


def closed_curve(lps, name="Outline"):
    return markups(lps, "vtkMRMLMarkupsClosedCurveNode", name)


def segmentation(labels, name="Segmentation", into=None):
    """One segment for each label value, all on one layer."""
    node = into or add("vtkMRMLSegmentationNode", name)
    labelmap = volume(labels, className="vtkMRMLLabelMapVolumeNode")
    node.SetReferenceImageGeometryParameterFromVolumeNode(labelmap)
    slicer.vtkSlicerSegmentationsModuleLogic.ImportLabelmapToSegmentationNode(labelmap, node)
    slicer.mrmlScene.RemoveNode(labelmap)
    return node


def segment_array(node, segment, reference):
    """A segment on a volume's grid, as Slicer itself exports it."""
    labelmap, ids = add("vtkMRMLLabelMapVolumeNode"), vtk.vtkStringArray()
    ids.InsertNextValue(segment)
    logic = slicer.vtkSlicerSegmentationsModuleLogic
    assert logic.ExportSegmentsToLabelmapNode(node, ids, labelmap, reference)
    mask = slicer.util.arrayFromVolume(labelmap) > 0
    slicer.mrmlScene.RemoveNode(labelmap)
    return mask


def rigid(degrees=(0, 0, 0), shift=(0, 0, 0), name="Parent"):
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_rotvec(degrees, degrees=True).as_matrix()
    matrix[:3, 3] = shift
    node = add("vtkMRMLLinearTransformNode", name)
    node.SetMatrixTransformToParent(slicer.util.vtkMatrixFromArray(matrix))
    return node


def transform(itk, folder, name="Registration"):
    """An ITK transform as Slicer loads it."""
    sitk.WriteTransform(itk, str(folder / "transform.h5"))
    node, storage = add("vtkMRMLTransformNode", name), slicer.vtkMRMLTransformStorageNode()
    storage.SetFileName(str(folder / "transform.h5"))
    assert storage.ReadData(node)
    return node


def slice_view(orientation="Axial", through=(0, 0, 0), name="Red"):
    node = add("vtkMRMLSliceNode")
    node.SetLayoutName(name)
    node.SetOrientation(orientation)
    node.JumpSliceByCentering(*(np.asarray(through) * FLIP))
    composite = slicer.vtkMRMLSliceCompositeNode()
    composite.SetLayoutName(name)
    slicer.mrmlScene.AddNode(composite)
    return node


def values_at(node, lps):
    """A volume node's nearest voxels at world points; 0 outside it."""
    toIndex = vtk.vtkMatrix4x4()
    node.GetRASToIJKMatrix(toIndex)
    matrix, array = slicer.util.arrayFromVTKMatrix(toIndex), slicer.util.arrayFromVolume(node)
    index = np.rint((lps * FLIP) @ matrix[:3, :3].T + matrix[:3, 3]).astype(int)[:, ::-1]
    inside = ((index >= 0) & (index < array.shape)).all(axis=1)
    values = np.zeros(len(index))
    values[inside] = array[tuple(index[inside].T)]
    return values


def model_points(node):
    return numpy_support.vtk_to_numpy(node.GetPolyData().GetPoints().GetData()) * FLIP


def node_ids():
    nodes = slicer.util.getNodesByClass("vtkMRMLNode")
    return {node.GetID() for node in nodes}


def save_and_reload(folder):
    path = str(folder / "scène 场景.mrb")
    assert slicer.mrmlScene.WriteToMRB(path)
    slicer.mrmlScene.Clear(False)
    assert slicer.mrmlScene.ReadFromMRB(path)
