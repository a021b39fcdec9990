"""The fixed image and the registered moving image, side by side on one grid."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ..errors import InputError
from ..images import apply_matrix, index_to_world, is_colour, require_image
from ..progress import Progress, part, silent
from . import lattice
from .grid import Grid, finest_spacing, grid_over, long_axes
from .transforms import Mapping, Transform, inside_image
from .voxels import interpolate, nearest_voxels, reduce_image

TRANSFORM_STEP = 4  # pixels between the points at which the transform is evaluated
PROBES_PER_AXIS = {2: 48, 3: 18}
ANATOMY = 1.4  # mm; about the grid spacing of the pairs that the allowance was fitted on
MARGIN = 0.1  # of the box of interest, kept around it so that a displaced match is still in view


@dataclass(frozen=True)
class Box:
    """Where an image lies, without its voxels."""

    to_world: np.ndarray
    size: tuple[int, ...]

    @classmethod
    def of(cls, image: sitk.Image) -> "Box":
        return cls(index_to_world(image), image.GetSize())

    def to_index(self, points: np.ndarray) -> np.ndarray:
        return apply_matrix(np.linalg.inv(self.to_world), points)

    def contains(self, points: np.ndarray) -> np.ndarray:
        return inside_image(np.linalg.inv(self.to_world), self.size, points)

    def probes(self, per_axis: int) -> np.ndarray:
        """Evenly spread points inside the box."""
        axes = [np.unique((np.arange(per_axis) + 0.5) / per_axis * n - 0.5) for n in self.size]
        axes = [axis if n > 1 else np.zeros(1) for axis, n in zip(axes, self.size, strict=True)]
        return apply_matrix(self.to_world, lattice.rows(np.stack(np.meshgrid(*axes))))


@dataclass(frozen=True)
class RegisteredPair:
    grid: Grid
    mapping: Mapping
    fixed_box: Box
    moving_box: Box
    fixed: np.ndarray  # intensities in 0..1
    moving: np.ndarray  # the same, through the transform
    overlap: np.ndarray  # where both images have data
    valid: np.ndarray  # the same, inside the mask
    mapped: np.ndarray  # the transform's values on the lattice of TRANSFORM_STEP
    near_mask: np.ndarray | None  # on that lattice

    def graininess(self) -> np.ndarray:
        """Squared lengths, as a matrix in grid pixels, below which anatomy cannot be located.

        Half comes from the two images' voxels. The rest is a pixel, or ANATOMY mm on a fine grid.
        """
        to_pixels = np.linalg.pinv(self.grid.axes)
        edges = [to_pixels @ box.to_world[:-1, :-1] for box in (self.fixed_box, self.moving_box)]
        voxels = (edges[0] @ edges[0].T + edges[1] @ edges[1].T) / 2
        anatomy = np.clip(ANATOMY / self.grid.spacing, 1, 3)
        return (voxels + anatomy**2 * np.eye(len(voxels))) / 2

    def body_points(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Random fixed-space points inside the outline of what the fixed image shows."""
        step = 2 if self.grid.dimension == 2 else 4
        values, valid = lattice.pool(self.fixed, step), lattice.pool(self.valid, step) > 0.99
        rim = np.concatenate([values[[0, -1]].ravel(), values[:, [0, -1]].ravel()])
        apart = values - np.percentile(rim, 25) if np.median(rim) < 0.7 else np.median(rim) - values
        body = apart > 0.25 * np.square(apart).sum() / (np.abs(apart).sum() + 1e-12)
        # Slice by slice, so that a lung that the volume cuts open is still filled.
        plane = ndimage.generate_binary_structure(2, 1).reshape(3, 3, *[1] * (body.ndim - 2))
        body = ndimage.binary_fill_holes(body, plane) & valid
        cells = np.argwhere(body if body.any() and self.near_mask is None else valid)
        cells = cells[rng.permutation(len(cells))[:count]]
        pixels = (cells + rng.random(cells.shape)) * step - 0.5
        return self.grid.to_world(np.minimum(pixels, np.array(self.grid.shape) - 1))


def prepare_pair(
    fixed: sitk.Image,
    moving: sitk.Image,
    transform: Transform,
    mask: sitk.Image | None = None,
    progress: Progress = silent,
) -> RegisteredPair:
    _require_pair(fixed, moving, mask)
    mapping = Mapping(transform, fixed.GetDimension())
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
    index = moving_box.to_index(lattice.rows(mapped)).T.reshape(mapped.shape)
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
    fixed: Box, moving: Box, mapping: Mapping, mask: sitk.Image | None, progress: Progress
) -> tuple[np.ndarray, np.ndarray]:
    """The fixed image's index box around the overlap and the mask."""
    size = np.array(fixed.size, dtype=float)
    low, high = np.full(len(size), -0.5), size - 0.5
    per_axis = PROBES_PER_AXIS[int(np.sum(size > 1))]
    probes = fixed.probes(per_axis)
    overlap = fixed.to_index(probes[moving.contains(mapping(probes, progress))])
    boxes = []
    if len(overlap):
        boxes.append((overlap.min(axis=0) - size / per_axis, overlap.max(axis=0) + size / per_axis))
    if mask is not None:
        corners = fixed.to_index(_mask_corners(mask))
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
    return apply_matrix(index_to_world(mask), np.array(list(product(*spans))))


def _continued(mapped: np.ndarray, usable: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Carry the nearest displacement past the domain, whose edge would otherwise ring."""
    origin = points.T.reshape(mapped.shape)
    nearest = ndimage.distance_transform_edt(~usable, return_distances=False, return_indices=True)
    return origin + (mapped - origin)[(slice(None), *nearest)]


def _fixed_on_grid(fixed: sitk.Image, grid: Grid, blur: float, progress: Progress) -> np.ndarray:
    box = Box.of(fixed)
    positions = [np.zeros(1)] * fixed.GetDimension()
    for along, axis in enumerate(grid.image_axes):
        line = grid.origin + np.arange(grid.shape[along])[:, None] * grid.axes[:, along]
        positions[axis] = box.to_index(line)[:, axis]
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


def _mask_on_grid(mask: sitk.Image, grid: Grid, progress: Progress) -> np.ndarray:
    inside = np.zeros(grid.shape, dtype=bool)
    plane = lattice.rows(np.indices((1, *grid.shape[1:]), dtype=float))
    for row in range(grid.shape[0]):
        progress(row / grid.shape[0], "Reading the mask")
        plane[:, 0] = row
        values, within = nearest_voxels(mask, grid.to_world(plane))
        inside[row].reshape(-1)[within] = values > 0
    return inside
