"""Transform nodes as functions on LPS points.

A node's own VTK transform is evaluated, because Slicer loads transforms that SimpleITK cannot.
"""

from dataclasses import dataclass
from functools import reduce

import numpy as np
import slicer
import vtk
from vtkmodules.util import numpy_support

from imageconfidence.images import apply_matrix

from .. import Node
from .Coordinates import motionToLps, placementToLps, toLps, toRas

# VTK keeps the interpreter lock while it maps points, so the window gets a turn between chunks.
CHUNK = 2048
ROUND_TRIP_MM = 0.05


class Warp:
    """A private copy of one non-linear VTK transform, safe to use off the main thread."""

    def __init__(self, transform: vtk.vtkAbstractTransform, invert: bool = False) -> None:
        self._transform = transform.MakeTransform()
        if invert:
            self._transform.DeepCopy(transform)  # which shares the grid of a copy already private
            self._transform.Inverse()
        else:
            slicer.vtkMRMLTransformNode.DeepCopyTransform(self._transform, transform)
        self._transform.Update()
        # A failed inversion is reported for the point concerned, not in the application log.
        self._transform.AddObserver(vtk.vtkCommand.WarningEvent, lambda *_: None)
        self.isIterative = bool(self._transform.GetInverseFlag())

    def __call__(self, points: np.ndarray) -> np.ndarray:
        mapped = np.full(points.shape, np.nan)
        known = np.flatnonzero(np.isfinite(points).all(axis=1))
        for start in range(0, len(known), CHUNK):
            rows = known[start : start + CHUNK]
            source, target = vtk.vtkPoints(), vtk.vtkPoints()
            source.SetData(numpy_support.numpy_to_vtk(toRas(points[rows]), deep=True))
            target.SetDataTypeToDouble()
            self._transform.TransformPoints(source, target)
            mapped[rows] = toLps(numpy_support.vtk_to_numpy(target.GetData()))
        return mapped

    def inverted(self) -> "Warp":
        return Warp(self._transform, invert=True)

    def covers(self, points: np.ndarray) -> np.ndarray:
        """Which points lie where the warp was defined. VTK extrapolates past that."""
        if self._transform.IsA("vtkBSplineTransform"):
            lattice, border = self._transform.GetCoefficientData(), 1.0
        elif self._transform.IsA("vtkGridTransform"):
            lattice, border = self._transform.GetDisplacementGrid(), -0.5
        else:
            return np.ones(len(points), bool)
        placement = np.diag([*lattice.GetSpacing(), 1.0])
        if direction := getattr(self._transform, "GetGridDirectionMatrix", lambda: None)():
            placement = slicer.util.arrayFromVTKMatrix(direction) @ placement
        placement[:3, 3] = lattice.GetOrigin()
        toIndex = np.linalg.inv(placementToLps(slicer.util.vtkMatrixFromArray(placement)))
        index = apply_matrix(toIndex, self(points) if self.isIterative else points)
        first, last = np.reshape(lattice.GetExtent(), (3, 2)).T
        within = (index >= first + border - 1e-6) & (index <= last - border + 1e-6)
        return (within | (first == last)).all(axis=1)


@dataclass(frozen=True)
class PointMap:
    """Matrices and warps, applied in order to (n, 3) LPS points."""

    steps: tuple[np.ndarray | Warp, ...] = ()

    def __call__(self, points: np.ndarray) -> np.ndarray:
        points = np.asarray(points, dtype=float)
        for step in self.steps:
            points = step(points) if isinstance(step, Warp) else apply_matrix(step, points)
        return points

    def then(self, other: "PointMap") -> "PointMap":
        return PointMap(self.steps + other.steps)

    def inverted(self) -> "PointMap":
        steps = (s.inverted() if isinstance(s, Warp) else np.linalg.inv(s) for s in self.steps)
        return PointMap(tuple(steps)[::-1])

    @property
    def matrix(self) -> np.ndarray | None:
        """The whole map as one homogeneous matrix, or None if it is not linear."""
        matrices = [step for step in self.steps if not isinstance(step, Warp)]
        if len(matrices) < len(self.steps):
            return None
        return reduce(lambda done, step: step @ done, matrices, np.eye(4))

    def checked(self, points: np.ndarray) -> np.ndarray:
        """Mapped points, with NaN wherever an iterative inverse does not lead back."""
        for step in self.steps:
            mapped = PointMap((step,))(points)
            if isinstance(step, Warp) and step.isIterative:
                miss = np.linalg.norm(step.inverted()(mapped) - points, axis=1)
                mapped[~(miss <= ROUND_TRIP_MM)] = np.nan
            points = mapped
        return points

    def covers(self, points: np.ndarray) -> np.ndarray:
        """Which points stay inside the domain of every B-spline and grid on the way."""
        covered = np.ones(len(points), bool)
        for step in self.steps:
            if isinstance(step, Warp):
                covered &= step.covers(points)
            points = PointMap((step,))(points)
        return covered


def ancestors(node: Node) -> list[Node]:
    """The transform nodes above a node, nearest first."""
    parent = node.GetParentTransformNode()
    return [parent, *ancestors(parent)] if parent else []


def toParents(transformNodes: list[Node]) -> PointMap:
    """The map up through a chain of transform nodes, nearest first."""
    steps: list[np.ndarray | Warp] = []
    for node in transformNodes:
        parts = vtk.vtkCollection()
        slicer.vtkMRMLTransformNode.FlattenGeneralTransform(parts, node.GetTransformToParent())
        for index in range(parts.GetNumberOfItems()):
            part = parts.GetItemAsObject(index)
            part.Update()
            linear = part.IsA("vtkHomogeneousTransform")
            steps.append(motionToLps(part.GetMatrix()) if linear else Warp(part))
    return PointMap(tuple(steps))


def toWorld(node: Node) -> PointMap:
    """The map from a node's own coordinates to the world, as if its parents were hardened."""
    return toParents(ancestors(node))
