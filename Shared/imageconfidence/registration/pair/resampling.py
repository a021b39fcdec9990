"""Bringing two images and a mask onto one grid, through the user's transform."""

from itertools import product

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ...errors import InputError
from ...images import Box, is_colour, require_image
from ...progress import Progress, part, silent
from . import lattice
from .grid import WorkingGrid, finest_spacing, grid_over, long_axes, probes
from .registered import TRANSFORM_STEP, RegisteredPair
from .transforms import PointTransform, Transform
from .voxels import interpolate, nearest_voxels, reduce_image

PROBES_PER_AXIS = {2: 48, 3: 18}
MARGIN = 0.1  # of the box of interest, kept around it so that a displaced match is still in view


def prepare_pair(
    fixed: sitk.Image,
    moving: sitk.Image,
    transform: Transform,
    mask: sitk.Image | None = None,
    progress: Progress = silent,
) -> RegisteredPair:
    _require_pair(fixed, moving, mask)
    mapping = PointTransform(transform, fixed.GetDimension())
    fixed_box, moving_box = Box.of(fixed), Box.of(moving)
    resolution = max(finest_spacing(fixed), finest_spacing(moving))
    low, high = _region(fixed_box, moving_box, mapping, mask, part(progress, 0, 0.05))
    grid = grid_over(fixed, low, high, resolution)
    blur = max(grid.spacing, resolution)

    shape = lattice.lattice_shape([max(n, TRANSFORM_STEP + 1) for n in grid.shape], TRANSFORM_STEP)
    points = grid.to_world(lattice.rows(lattice.nodes(shape, TRANSFORM_STEP)))
    mapped = mapping(points, part(progress, 0.05, 0.3))
    defined = np.isfinite(mapped).all(axis=1).reshape(shape)
    mapped = np.nan_to_num(mapped).T.reshape(-1, *shape)
    usable = defined & mapping.covers(points).reshape(shape)
    if usable.any() and not usable.all():
        mapped = _continued(mapped, usable, points)

    fixed_values = _fixed_on_grid(fixed, grid, blur, part(progress, 0.3, 0.5))
    index = moving_box.indices(lattice.rows(mapped)).T.reshape(mapped.shape)
    index = lattice.resize(index, TRANSFORM_STEP, 1, grid.shape)
    valid = lattice.resize(usable, TRANSFORM_STEP, 1, grid.shape) > 0.5
    for along, size in zip(index, moving.GetSize(), strict=True):
        valid &= np.abs(along - (size - 1) / 2) <= size / 2
    moving_values = np.zeros_like(fixed_values)
    if valid.any():
        moving_values = _moving_on_grid(moving, index, valid, blur, part(progress, 0.5, 0.9))
    overlap, near_mask = valid, None
    if mask is not None:
        inside = _mask_on_grid(mask, grid, part(progress, 0.9, 1))
        valid = overlap & inside
        near_mask = ndimage.maximum_filter(lattice.pool(inside, TRANSFORM_STEP) > 0, 3)
    arrays = fixed_values, moving_values, overlap, valid, mapped, near_mask
    return RegisteredPair(grid, mapping, fixed_box, moving_box, *arrays)


def _require_pair(fixed: sitk.Image, moving: sitk.Image, mask: sitk.Image | None) -> None:
    images = {"fixed image": fixed, "moving image": moving} | (
        {} if mask is None else {"mask": mask}
    )
    for name, image in images.items():
        require_image(image, name)
        if image.GetDimension() != fixed.GetDimension():
            raise InputError(
                f"The fixed image is {fixed.GetDimension()}D "
                f"but the {name} is {image.GetDimension()}D."
            )
    long_axes(moving, "moving image")
    if mask is not None and is_colour(mask):
        raise InputError("The mask is a colour image; it must have one value per voxel.")


def _region(
    fixed: Box, moving: Box, mapping: PointTransform, mask: sitk.Image | None, progress: Progress
) -> tuple[np.ndarray, np.ndarray]:
    """The fixed image's index box around the overlap and the mask."""
    size = np.array(fixed.size, dtype=float)
    low, high = np.full(len(size), -0.5), size - 0.5
    per_axis = PROBES_PER_AXIS[int(np.sum(size > 1))]
    points = probes(fixed, per_axis)
    overlap = fixed.indices(points[moving.holds(mapping(points, progress))])
    boxes = []
    if len(overlap):
        boxes.append((overlap.min(axis=0) - size / per_axis, overlap.max(axis=0) + size / per_axis))
    if mask is not None:
        corners = fixed.indices(_mask_corners(mask))
        if np.any(corners.max(axis=0) <= low) or np.any(corners.min(axis=0) >= high):
            raise InputError("The mask lies outside the fixed image.")
        boxes.append((corners.min(axis=0), corners.max(axis=0)))
    for start, end in boxes:
        margin = MARGIN * (end - start) + 4
        start, end = np.maximum(low, start - margin), np.minimum(high, end + margin)
        if np.all(end > start):
            low, high = start, end
    return low, high


def _mask_corners(mask: sitk.Image) -> np.ndarray:
    voxels = sitk.GetArrayViewFromImage(mask)
    spans = []
    for axis in reversed(range(voxels.ndim)):
        others = tuple(other for other in range(voxels.ndim) if other != axis)
        used = np.flatnonzero(np.fmax.reduce(voxels, axis=others) > 0)
        if not used.size:
            raise InputError("The mask is empty.")
        spans.append((used[0] - 0.5, used[-1] + 0.5))
    return Box.of(mask).points(np.array(list(product(*spans))))


def _continued(mapped: np.ndarray, usable: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Carry the nearest displacement past the domain, whose edge would otherwise ring."""
    origin = points.T.reshape(mapped.shape)
    nearest = ndimage.distance_transform_edt(~usable, return_distances=False, return_indices=True)
    return origin + (mapped - origin)[(slice(None), *nearest)]


def _fixed_on_grid(
    fixed: sitk.Image, grid: WorkingGrid, blur: float, progress: Progress
) -> np.ndarray:
    box = Box.of(fixed)
    positions = [np.zeros(1)] * fixed.GetDimension()
    for along, axis in enumerate(grid.image_axes):
        line = grid.origin + np.arange(grid.shape[along])[:, None] * grid.axes[:, along]
        positions[axis] = box.indices(line)[:, axis]
    values = reduce_image(fixed, positions, blur, "fixed image", progress)
    flat = [axis for axis in range(values.ndim) if axis not in grid.image_axes]
    return np.ascontiguousarray(values.transpose(*grid.image_axes, *flat).reshape(grid.shape))


def _moving_on_grid(
    moving: sitk.Image, index: np.ndarray, valid: np.ndarray, blur: float, progress: Progress
) -> np.ndarray:
    """Reduce the part of the moving image that is in view, then interpolate. Reuses `index`."""
    positions = []
    for along, size, spacing in zip(index, moving.GetSize(), moving.GetSpacing(), strict=True):
        seen = along[valid]
        low, high = max(np.floor(seen.min()), 0), min(np.ceil(seen.max()), size - 1)
        count = int(np.ceil((high - low) / max(0.75 * blur / spacing, 1))) + 1
        positions.append(np.linspace(low, high, count))
        along -= low
        along *= (count - 1) / max(high - low, 1)
    values = reduce_image(moving, positions, blur, "moving image", part(progress, 0, 0.6))
    return interpolate(values, index, part(progress, 0.6, 1))


def _mask_on_grid(mask: sitk.Image, grid: WorkingGrid, progress: Progress) -> np.ndarray:
    inside = np.zeros(grid.shape, dtype=bool)
    plane = lattice.rows(np.indices((1, *grid.shape[1:]), dtype=float))
    for row in range(grid.shape[0]):
        progress(row / grid.shape[0], "Reading the mask")
        plane[:, 0] = row
        values, within = nearest_voxels(mask, grid.to_world(plane))
        inside[row].reshape(-1)[within] = values > 0
    return inside
