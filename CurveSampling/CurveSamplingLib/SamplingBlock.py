"""The block of voxels to sample in: the volume's own, or one resampled in the outline's plane."""

from dataclasses import dataclass

import numpy as np

from imageconfidence import InputError
from ImageConfidenceLib.Messages import tr as _
from ImageConfidenceLib.Nodes.Grids import VoxelGrid, squareAxes
from ImageConfidenceLib.Nodes.Voxels import Voxels

from .Outlines import fittedPlane, planeAxes
from .Request import Request

# A flat outline is in a voxel plane if it stays this close to it, in slices, ...
IN_PLANE = 0.45
# ... even when enlarged by this much to make room for its bands.
BAND_ROOM = 1.3
LEAST_MARGIN_MM = 20.0
SEARCH_EXTENTS = 2.5  # how far the sampler looks in the plane for parts that an outline missed


@dataclass(frozen=True)
class SamplingBlock:
    whole: VoxelGrid  # covers the volume
    first: np.ndarray  # where in `whole` the block starts
    grid: VoxelGrid  # the block
    axis: int | None
    flats: list[np.ndarray]  # the curves, or the current slice: each lies in one slice of the block
    notes: list[str]


def chooseBlock(request: Request) -> SamplingBlock:
    outlined, flats = _extent(request), _flats(request)
    whole, axis, notes = request.voxels.worldGrid(), None, []
    if not request.voxels.isRegular:
        notes.append(_("The volume is sheared or warped, so it was resampled on a regular grid."))
    if flats:
        normal = _commonNormal(flats, whole)
        axis, tilt = _nearestAxis(whole, normal)
        if not all(_inVoxelPlane(whole, axis, flat) for flat in flats):
            whole = _gridThrough(flats, normal, whole, axis)
            note = _("The outline lies between the voxel planes; it was sampled in its own plane.")
            if tilt >= 0.5:
                note = _(
                    "The outline is tilted {tilt:.0f}° to the voxels, so its own plane was used."
                )
            notes.append(note.format(tilt=tilt))
    elif request.plane:
        axis, tilt = _nearestAxis(whole, request.plane[1])
        if tilt >= 0.5:
            note = _("Sampled in the nearest voxel planes, {tilt:.0f}° from the view.")
            notes.append(note.format(tilt=tilt))
    first, stop = whole.span(outlined, _margins(request, outlined, axis))
    if (stop <= first).any():
        raise InputError(_("The outline lies outside {volume}.").format(volume=request.volumeName))
    return SamplingBlock(whole, first, whole.box(first, stop), axis, flats, notes)


def sliceThickness(grid: VoxelGrid, normal: np.ndarray) -> float:
    return float(grid.spacing[_nearestAxis(grid, normal)[0]])


def hull(mask: Voxels) -> np.ndarray:
    return mask.warp(mask.storedGrid.lattice(4)) if mask.array.size else np.empty((0, 3))


def _extent(request: Request) -> np.ndarray:
    """Points that span all that the block must hold."""
    parts = [hull(s.mask) if s.mask else np.vstack(s.curves) for s in request.structures]
    if not sum(map(len, parts)):
        raise InputError(_("{name} is empty.").format(name=request.structures[0].name))
    points = np.vstack([*parts, request.pins, *request.stretches])
    if request.settings.scope != "current" or not request.plane or request.structures[0].curves:
        return points
    origin, normal = request.plane
    return points - np.outer((points - origin) @ normal, normal)


def _flats(request: Request) -> list[np.ndarray]:
    if request.structures[0].mask is None:
        return [curve for structure in request.structures for curve in structure.curves]
    if request.settings.scope != "current" or request.plane is None:
        return []
    # A disc in the view's plane, as wide as the segments.
    points = _extent(request)
    inPlane = planeAxes(request.plane[1])
    radius = max(np.ptp(points, axis=0).max() / 2, 1.0)
    return [points.mean(axis=0) + radius * np.vstack([inPlane, -inPlane])]


def _nearestAxis(grid: VoxelGrid, normal: np.ndarray) -> tuple[int, float]:
    cosines = np.abs(grid.normals @ normal)
    return int(cosines.argmax()), float(np.degrees(np.arccos(min(cosines.max(), 1.0))))


def _commonNormal(flats: list[np.ndarray], grid: VoxelGrid) -> np.ndarray:
    def isFlat(points: np.ndarray, normal: np.ndarray) -> bool:
        return bool(np.ptp(points @ normal) <= sliceThickness(grid, normal))

    if not all(isFlat(flat, fittedPlane(flat)[1]) for flat in flats):
        raise InputError(_("An outline is not flat; draw all its points on one slice."))
    normal = fittedPlane(max(flats, key=lambda flat: np.ptp(flat, axis=0).sum()))[1]
    if not all(isFlat(flat, normal) for flat in flats):
        raise InputError(_("The outlines lie in different slice directions; sample them apart."))
    return normal


def _inVoxelPlane(grid: VoxelGrid, axis: int, flat: np.ndarray) -> bool:
    heights = grid.indices(flat)[:, axis]
    middle = heights.mean()
    return bool(np.abs(middle + BAND_ROOM * (heights - middle) - round(middle)).max() <= IN_PLANE)


def _gridThrough(
    flats: list[np.ndarray], normal: np.ndarray, native: VoxelGrid, axis: int
) -> VoxelGrid:
    """A grid whose slices are the outlines' planes, as far as one spacing allows."""
    axes, nominal = squareAxes(native, axis, normal), native.spacing[axis]
    gaps = np.diff(np.sort([flat.mean(axis=0) @ normal for flat in flats]))
    gaps = gaps[gaps > 0.1 * nominal]
    if gaps.size:
        steps = gaps.min() / np.arange(1, 2 * gaps.min() / nominal + 2)
        misfit = [np.abs(np.cumsum(gaps) / s - np.rint(np.cumsum(gaps) / s)).max() for s in steps]
        cost = np.abs(np.log(steps / nominal)) + 4 * np.array(misfit)
        axes[:, axis] *= steps[cost.argmin()] / nominal
    # In its plane the grid hangs on the volume, so that editing the outline does not move it.
    centre = native.points((np.array(native.size) - 1) // 2)
    anchor = centre + ((flats[0].mean(axis=0) - centre) @ normal) * normal
    return VoxelGrid.around(native.lattice(2), axes, anchor)


def _margins(request: Request, outlined: np.ndarray, axis: int | None) -> np.ndarray:
    settings, extent = request.settings, np.ptp(outlined, axis=0).max()
    reach = max(extent, 10 * (settings.roughness or 0), LEAST_MARGIN_MM)
    # The paper's curves grow from a seed of any size, to anywhere on the slice.
    inPlane = np.inf if settings.model == "paper" else max(reach, SEARCH_EXTENTS * extent)
    margins = np.full(3, inPlane)
    if axis is not None:
        margins[axis] = reach if settings.scope == "whole" else 0
    return margins
