"""The one place where the scene's RAS meets the logic layer's LPS."""

import numpy as np
import slicer
import vtk
from numpy.typing import ArrayLike

_FLIP = np.diag([-1.0, -1.0, 1.0, 1.0])


def toLps(points: ArrayLike) -> np.ndarray:
    """Points or vectors shaped (..., 3)."""
    return np.asarray(points, dtype=float) * _FLIP.diagonal()[:3]


toRas = toLps  # the flip is its own inverse


def placementToLps(indexToRas: vtk.vtkMatrix4x4) -> np.ndarray:
    """A vtkMatrix4x4 from voxel index to RAS, as an array from voxel index to LPS."""
    return _FLIP @ slicer.util.arrayFromVTKMatrix(indexToRas)


def placementToRas(indexToLps: np.ndarray) -> vtk.vtkMatrix4x4:
    return slicer.util.vtkMatrixFromArray(_FLIP @ indexToLps)


def motionToLps(rasToRas: vtk.vtkMatrix4x4) -> np.ndarray:
    """A vtkMatrix4x4 that moves RAS points, as an array that moves LPS points."""
    return placementToLps(rasToRas) @ _FLIP


def motionToRas(lpsToLps: np.ndarray) -> vtk.vtkMatrix4x4:
    return placementToRas(lpsToLps @ _FLIP)
