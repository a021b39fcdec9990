"""Reading and writing point lists and curves."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import slicer
import vtk
from vtkmodules.util import numpy_support

from imageconfidence import limits
from imageconfidence.files.points.markup import Markup

from .. import Node
from .Coordinates import toLps, toRas
from .Transforms import PointMap, toWorld


@dataclass(frozen=True)
class Points:
    labels: list[str]
    positions: np.ndarray  # (n, 3); NaN where a parent warp could not be inverted
    rows: list[int]  # each point's place in its list


def definedRows(node: Node) -> list[int]:
    """Unset and skipped points keep a position, which means nothing."""
    rows = range(node.GetNumberOfControlPoints())
    return [r for r in rows if node.GetNthControlPointPositionStatus(r) == node.PositionDefined]


def readPoints(node: Node, parents: PointMap | None = None) -> Points:
    """The placed control points, by default under all the node's parent transforms."""
    limits.require_at_most(
        node.GetNumberOfControlPoints(), limits.POINTS, f"points in {node.GetName()}"
    )
    rows = definedRows(node)
    local = np.reshape([node.GetNthControlPointPosition(row) for row in rows], (-1, 3))
    positions = (toWorld(node) if parents is None else parents).checked(toLps(local))
    return Points([node.GetNthControlPointLabel(row) for row in rows], positions, rows)


def readCurve(node: Node) -> np.ndarray:
    """The curve as it is drawn between its control points, in the world."""
    points = toLps(numpy_support.vtk_to_numpy(node.GetCurvePointsWorld().GetData()))
    steps = np.linalg.norm(np.diff(points, axis=0), axis=1)
    points = points[np.r_[True, steps > 1e-6]]
    closes = node.GetCurveClosed() and np.allclose(points[0], points[-1], atol=1e-4)
    points = points[:-1] if closes and len(points) > 1 else points
    # Slicer's spline has single precision, which would send the chains another way than a file's.
    controls = toLps(
        np.reshape([node.GetNthControlPointPositionWorld(r) for r in definedRows(node)], (-1, 3))
    )
    exact = Markup(controls, [""] * len(controls), node.GetMarkupType()).line()
    return exact if exact.shape == points.shape and np.allclose(exact, points, 0, 1e-3) else points


def writePoints(node: Node, positions: np.ndarray, labels: Sequence[str] = ()) -> None:
    points = vtk.vtkPoints()
    points.SetData(numpy_support.numpy_to_vtk(toRas(positions).reshape(-1, 3), deep=True))
    with slicer.util.NodeModify(node):
        node.SetControlPointPositionsWorld(points)
        for row, label in enumerate(labels):
            node.SetNthControlPointLabel(row, label)


def addMarkups(className: str, name: str, colour: Sequence[float]) -> Node:
    node = slicer.mrmlScene.AddNewNodeByClass(className, slicer.mrmlScene.GenerateUniqueName(name))
    node.CreateDefaultDisplayNodes()
    node.GetDisplayNode().SetSelectedColor(*colour)
    node.GetDisplayNode().SetPropertiesLabelVisibility(False)
    return node
