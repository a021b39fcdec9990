"""Drawn curves and segments, made into the outlines that the sampler takes."""

from typing import Any

import numpy as np
import SimpleITK as sitk

from imageconfidence.curves.geometry.crossings import untangle
from imageconfidence.curves.inputs.label_images import choose_axis
from imageconfidence.curves.inputs.outlines import read_outline
from ImageConfidenceLib.Nodes.Grids import VoxelGrid
from ImageConfidenceLib.Nodes.Views import Plane

SMALL_LOOPS = 0.1  # of the outline's length
MOST_POINTS = 2000  # the search is quadratic, and so dense an outline was not clicked in


def fittedPlane(points: np.ndarray) -> Plane:
    centre = points.mean(axis=0)
    return centre, np.linalg.svd(points - centre, full_matrices=False)[2][-1]


def planeAxes(normal: np.ndarray) -> np.ndarray:
    """Rows: two perpendicular unit vectors in the plane."""
    return np.linalg.svd(normal[None])[2][1:]


def withoutSmallLoops(points: np.ndarray) -> np.ndarray:
    """Slicer's spline curls between unevenly spaced clicks, often too tightly to be seen."""
    if len(points) > MOST_POINTS:
        return points
    axes = planeAxes(fittedPlane(points)[1])
    drawn = points @ axes.T @ [1, 1j]
    cut = drawn[None].copy()
    untangle(cut, np.zeros(len(points), bool))
    moved = cut[0] - drawn
    sides = abs(drawn - np.roll(drawn, 1))
    if sides[moved != 0].sum() > SMALL_LOOPS * sides.sum():
        return points
    return points + np.column_stack([moved.real, moved.imag]) @ axes


def masksAsOutline(masks: dict[int, sitk.Image], axis: int | None) -> tuple[Any, int, bool]:
    """The outline for masks cut from one grid, its slice axis, and whether they share no voxel."""
    grid = VoxelGrid.joining(list(map(VoxelGrid.of, masks.values())))
    labels, areApart = np.zeros(grid.size[::-1], np.uint16), True
    for label, mask in masks.items():
        corner = np.rint(grid.indices(np.array(mask.GetOrigin()))).astype(int)[::-1]
        inside = sitk.GetArrayViewFromImage(mask) > 0
        box = labels[tuple(map(slice, corner, corner + inside.shape))]
        areApart &= not box[inside].any()
        box[inside] = label
    image = grid.image(labels)
    axis = choose_axis(image, labels) if axis is None else axis
    if areApart:
        return image, axis, True
    return {label: _traced(image, mask, axis) for label, mask in masks.items()}, axis, False


def _traced(image: sitk.Image, mask: sitk.Image, axis: int) -> list[np.ndarray]:
    """A label image cannot hold overlaps, but polygons can."""
    stack, rings, _notes = read_outline(image, mask, axis)
    # The ring of a lone voxel is the smallest polygon allowed, and rounding must not shrink it.
    grown = (ring.polygon + 1e-6 * (ring.polygon - ring.polygon.mean()) for ring in rings)
    return [stack.to_world(each, ring.index) for each, ring in zip(grown, rings, strict=True)]
