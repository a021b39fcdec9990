"""Regions as ellipsoids and offsets as arrows, in VTK polygon data."""

from dataclasses import dataclass

import numpy as np
import vtk
from vtkmodules.util import numpy_support

from imageconfidence import ErrorReport
from imageconfidence.registration.verdicts import VERDICT_COLOURS
from ImageConfidenceLib.Nodes.Coordinates import toRas

MOST_VERTICES = 300_000


@dataclass(frozen=True)
class Glyphs:
    ellipsoids: dict[str, vtk.vtkPolyData]  # by verdict
    arrows: vtk.vtkPolyData
    depth: float  # mm; how far from a slice a glyph should still show on it


def buildGlyphs(
    report: ErrorReport, level: float, verdicts: np.ndarray, voxelSize: float
) -> Glyphs:
    known = report.has_region(level)
    sphere, triangles = _sphere(int(np.clip(np.sqrt(2 * MOST_VERTICES / (known.sum() + 1)), 8, 32)))
    axes, ellipsoids = report.axes(level), {}
    for verdict in VERDICT_COLOURS:
        rows = verdicts == verdict
        vertices = report.centres[rows, None] + sphere @ axes[rows].swapaxes(1, 2)
        ellipsoids[verdict] = _polyData(vertices, triangles)
    offsets = report.offsets[known]
    lengths = np.linalg.norm(offsets, axis=1)
    depth = 2 * voxelSize + (float(np.percentile(lengths, 90)) if known.any() else 0)
    return Glyphs(
        ellipsoids, _arrows(report.points[known][lengths > 0], offsets[lengths > 0]), depth
    )


def _sphere(resolution: int) -> tuple[np.ndarray, np.ndarray]:
    source = vtk.vtkSphereSource()
    source.SetRadius(1)
    source.SetThetaResolution(resolution)
    source.SetPhiResolution(resolution // 2 + 1)
    source.Update()
    points, cells = source.GetOutput().GetPoints(), source.GetOutput().GetPolys()
    triangles = numpy_support.vtk_to_numpy(cells.GetConnectivityArray()).reshape(-1, 3)
    return numpy_support.vtk_to_numpy(points.GetData()).copy(), triangles.copy()


def _arrows(tails: np.ndarray, offsets: np.ndarray) -> vtk.vtkPolyData:
    """A shaft and four barbs, so that the head shows from any side."""
    across = np.cross(offsets, np.eye(3)[np.abs(offsets).argmin(axis=1)])
    sides = np.stack([across, np.cross(offsets, across)], axis=1)
    sides *= (
        np.linalg.norm(offsets, axis=1)[:, None, None] / np.linalg.norm(sides, axis=2)[..., None]
    )
    barbs = (tails + 0.7 * offsets)[:, None] + 0.15 * np.concatenate([sides, -sides], axis=1)
    vertices = np.concatenate([(tails + offsets)[:, None], tails[:, None], barbs], axis=1)
    return _polyData(vertices, np.array([(0, end) for end in range(1, 6)]))


def _polyData(vertices: np.ndarray, cells: np.ndarray) -> vtk.vtkPolyData:
    """Copies of one shape: `vertices` is (copy, vertex, 3), `cells` its lines or triangles."""
    points, connections, polyData = vtk.vtkPoints(), vtk.vtkCellArray(), vtk.vtkPolyData()
    points.SetData(numpy_support.numpy_to_vtk(toRas(vertices).reshape(-1, 3), True, vtk.VTK_FLOAT))
    ids = (cells + vertices.shape[1] * np.arange(len(vertices))[:, None, None]).astype(np.int64)
    if ids.size:
        connections.SetData(
            cells.shape[1], numpy_support.numpy_to_vtkIdTypeArray(ids.ravel(), True)
        )
    polyData.SetPoints(points)
    (polyData.SetLines if cells.shape[1] == 2 else polyData.SetPolys)(connections)
    return polyData
