"""A structure's likeliest surface, with how far it may be off at each point."""

from collections.abc import Sequence

import numpy as np
import SimpleITK as sitk
import vtk
from scipy import ndimage
from vtkmodules.util import numpy_support

from imageconfidence.grids import VoxelGrid
from imageconfidence.images import bounding_box

from ..Nodes.Coordinates import toRas
from ..Nodes.Voxels import imageDataFromArray

DOUBT = "Uncertainty (mm)"
CELLS = 40  # across the structure


def doubtSurface(probability: sitk.Image) -> vtk.vtkPolyData | None:
    """In RAS. The doubt is the boundary's standard deviation, from Gini's mean difference."""
    grid, values = VoxelGrid.of(probability), sitk.GetArrayViewFromImage(probability)
    box = bounding_box(values)
    values, spacing = values[box], grid.spacing[::-1]
    steps = np.maximum(np.cbrt(np.prod(values.shape * spacing)) / CELLS // spacing, 1).astype(int)
    values = np.pad(values, np.transpose([steps, 2 * steps - np.remainder(values.shape, steps)]))

    def shrunk(array: np.ndarray) -> np.ndarray:
        for axis, step in enumerate(steps):
            lines = np.moveaxis(array, axis, 0)
            total = sum((lines[k::step] for k in range(1, step)), lines[::step])
            array = np.moveaxis(total, 0, axis)
        return array / np.float32(steps.prod())

    coarse = shrunk(values)
    surface = vtk.vtkFlyingEdges3D()
    surface.SetInputData(imageDataFromArray(coarse, vtk.vtkImageData()))
    surface.SetValue(0, 0.5)
    surface.ComputeNormalsOff()
    surface.ComputeScalarsOff()
    smoother = vtk.vtkWindowedSincPolyDataFilter()
    smoother.SetInputConnection(surface.GetOutputPort())
    smoother.NormalizeCoordinatesOn()
    surface.Update()
    if not surface.GetOutput().GetNumberOfPoints():
        return None
    smoother.Update()
    mesh = vtk.vtkPolyData()
    mesh.DeepCopy(smoother.GetOutput())
    cells = numpy_support.vtk_to_numpy(mesh.GetPoints().GetData())[:, ::-1]
    slopes = np.linalg.norm(np.gradient(coarse, *(spacing * steps).tolist()), axis=0)
    doubt, area = (
        ndimage.map_coordinates(ndimage.gaussian_filter(each, 2), cells.T, order=1)
        for each in (shrunk(values * (1 - values)), slopes)
    )
    voxels = (cells - 1) * steps + (steps - 1) / 2 + [side.start for side in box]
    mesh.GetPoints().SetData(numpy_support.numpy_to_vtk(toRas(grid.points(voxels[:, ::-1])), True))
    scalars = numpy_support.numpy_to_vtk(np.sqrt(np.pi) * doubt / (area + 1e-9), True)
    scalars.SetName(DOUBT)
    mesh.GetPointData().SetScalars(scalars)
    return mesh


def joined(surfaces: Sequence[vtk.vtkPolyData]) -> vtk.vtkPolyData:
    together, normals = vtk.vtkAppendPolyData(), vtk.vtkPolyDataNormals()
    for surface in surfaces:
        together.AddInputData(surface)
    normals.SetInputConnection(together.GetOutputPort())
    normals.SplittingOff()
    normals.ConsistencyOff()
    normals.Update()
    mesh = vtk.vtkPolyData()
    mesh.ShallowCopy(normals.GetOutput())
    return mesh
