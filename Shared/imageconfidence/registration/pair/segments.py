"""A user's segments, as small masks with names."""

from collections.abc import Mapping

import numpy as np
import SimpleITK as sitk

from ...errors import InputError
from ...images import Box, bounding_box, is_colour, require_image
from .sampled import cut, image_on

type Segments = sitk.Image | Mapping[str, sitk.Image]  # a label image, or masks on any grids

MOST_SEGMENTS = 2000
POINTS_PER_SEGMENT = 2000


def named_masks(segments: Segments, dimension: int) -> dict[str, sitk.Image]:
    """Each is cut down to its box and a voxel round it. A label's name is its number."""
    masks = {}
    for name, image in (segments if isinstance(segments, Mapping) else {None: segments}).items():
        require_image(image, "segmentation")
        if image.GetDimension() != dimension or is_colour(image):
            raise InputError(f"A segmentation must be {dimension}D with one value per voxel.")
        voxels, box = sitk.GetArrayViewFromImage(image), Box.of(image)
        if name is not None:
            masks[name] = _trimmed(voxels > 0, box)
            continue
        labels = np.unique(voxels[voxels > 0])
        if len(labels) > MOST_SEGMENTS:
            raise InputError(f"The segmentation has {len(labels):,} values; it is not a labelmap.")
        masks |= {f"{label:.10g}": _trimmed(voxels == label, box) for label in labels}
    return masks


def points_in(mask: sitk.Image) -> np.ndarray:
    """The centres of a mask's voxels, or of so many of them chosen at random."""
    voxels = sitk.GetArrayViewFromImage(mask)
    own = np.flatnonzero(voxels)
    chosen = np.random.default_rng(0).choice(own, min(len(own), POINTS_PER_SEGMENT), replace=False)
    return Box.of(mask).points(np.column_stack(np.unravel_index(chosen, voxels.shape)[::-1]))


def _trimmed(inside: np.ndarray, box: Box) -> sitk.Image:
    """An empty mask keeps one voxel."""
    sides = tuple(slice(side.start, side.stop or 1) for side in bounding_box(inside, margin=1))
    voxels, first = inside[sides].T, np.array([side.start for side in sides[::-1]])
    return image_on(cut(box, first, first + voxels.shape), voxels.astype(np.uint8))
