"""Where a mask lies on its image, and whether its header can be believed about that."""

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from .images import Box, apply_matrix, paste

SAME_VOXEL = 0.05


def same_grid(one: Box, other: Box, voxels: float = SAME_VOXEL) -> bool:
    """By default, to within rounding."""
    if one.size != other.size:
        return False
    corners = np.argwhere(np.ones((2,) * len(one.size))) * np.subtract(one.size, 1)
    return bool(np.abs(other.indices(one.points(corners)) - corners).max() <= voxels)


def has_no_place(mask: sitk.Image) -> bool:
    """Whether it has the origin and axes that an array gets when it is saved, in LPS or RAS."""
    d = mask.GetDimension()
    axes, defaults = np.reshape(mask.GetDirection(), (d, d)), ((1, 1, 1), (-1, -1, 1))
    return not any(mask.GetOrigin()) and any(np.allclose(axes, np.diag(s[:d])) for s in defaults)


def lost_its_place(mask: sitk.Image, image: sitk.Image) -> bool:
    """Whether it is the image's array of voxels, without the image's header."""
    if mask.GetSize() != image.GetSize() or same_grid(Box.of(mask), Box.of(image)):
        return False
    spacings = 1, image.GetSpacing()
    return has_no_place(mask) and any(np.allclose(mask.GetSpacing(), s, 1e-3) for s in spacings)


def on_grid(labels: np.ndarray, placement: np.ndarray, image: Box) -> tuple[np.ndarray, np.ndarray]:
    """The nearest labels on the box of the image that they meet, and that box's first index."""
    onto = np.linalg.inv(image.matrix) @ placement
    shape = np.array(labels.shape[::-1])
    ends = apply_matrix(onto, shape * np.argwhere(np.ones((2,) * len(shape))) - 0.5)
    low = np.maximum(np.floor(ends.min(axis=0)), 0).astype(int)
    size = np.maximum(np.minimum(np.ceil(ends.max(axis=0)) + 1, image.size) - low, 0)
    back = np.linalg.inv(onto)
    start, window = apply_matrix(back, low), tuple(size.astype(int))
    shift, turn = np.rint(start).astype(int), np.rint(back[:-1, :-1]).astype(int)
    drift = np.abs(back[:-1, :-1] - turn) @ size + np.abs(start - shift)
    # Most masks have the image's voxels, in some order, and copying is many times quicker.
    if drift.max() <= SAME_VOXEL and np.array_equal(turn @ turn.T, np.eye(len(shape))):
        axes, signs = np.abs(turn).argmax(axis=0), turn.sum(axis=0)
        turned = np.flip(labels.T.transpose(axes), tuple(np.flatnonzero(signs < 0)))
        first = np.where(signs < 0, shape[axes] - 1 - shift[axes], shift[axes])
        found = np.zeros(window[::-1], labels.dtype)
        paste(turned.T, found, -first[::-1])
        return found, low
    found = ndimage.affine_transform(
        labels.T, back[:-1, :-1], start, window, order=0, mode="grid-constant"
    )
    return found.T, low
