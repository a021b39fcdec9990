"""Finding a label image's voxels on an image's grid, and the slices that they were drawn on."""

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ...errors import InputError
from ...images import apply_matrix, index_to_world, require_image


def labelled_block(image: sitk.Image, outline: sitk.Image) -> tuple[np.ndarray, tuple[int, ...]]:
    """The smallest block of the image's grid that holds the labels, and its first index."""
    require_image(outline, "outline")
    if outline.GetDimension() != image.GetDimension():
        raise InputError("The outline and the image must both be 2D or both be 3D.")
    if outline.GetNumberOfComponentsPerPixel() > 1:
        raise InputError("The outline has several layers; pass one segment's label image.")
    labels, corner = _trim(sitk.GetArrayViewFromImage(outline), "The outline is empty.")
    if labels.dtype.kind == "f" and not np.array_equal(labels, np.rint(labels)):
        raise InputError("The outline must be a label image, but its values are not whole numbers.")
    if labels.min() < 0:
        raise InputError("The outline must be a label image, but it has negative values.")
    onto = np.linalg.inv(index_to_world(image)) @ index_to_world(outline)
    shape = np.array(labels.shape[::-1])
    ends = apply_matrix(onto, corner - 0.5 + shape * np.array(list(np.ndindex((2,) * len(shape)))))
    low = np.maximum(np.floor(ends.min(axis=0)), 0).astype(int)
    size = np.maximum(np.minimum(np.ceil(ends.max(axis=0)) + 1, image.GetSize()) - low, 0)
    back = np.linalg.inv(onto)
    labels = ndimage.affine_transform(
        labels.T.astype(np.int32),
        back[:-1, :-1],
        apply_matrix(back, low) - corner,
        tuple(size.astype(int)),
        order=0,
        mode="grid-constant",
    ).T
    labels, inner = _trim(labels, "The outline lies outside the image.")
    return labels, tuple((low + inner).tolist())


def _trim(labels: np.ndarray, complaint: str) -> tuple[np.ndarray, np.ndarray]:
    corner = []
    for axis in range(labels.ndim):
        others = tuple(a for a in range(labels.ndim) if a != axis)
        # The maximum is several times quicker than `any` on a large volume.
        quick = labels.dtype.kind == "u" and labels.size
        used = np.flatnonzero(labels.max(axis=others) if quick else labels.any(axis=others))
        if len(used) == 0:
            raise InputError(complaint)
        labels = labels[(slice(None),) * axis + (slice(used[0], used[-1] + 1),)]
        corner.append(used[0])
    return labels, np.array(corner[::-1])


def choose_axis(image: sitk.Image, labels: np.ndarray) -> int:
    """The axis along which outlines are separate sheets, else the thickest, else the most axial."""
    if image.GetDimension() == 2:
        return 2
    mask = labels != 0

    def merit(axis: int) -> tuple[bool, float, float]:
        planes = np.moveaxis(mask, 2 - axis, 0)
        sheets = (planes[1:] & planes[:-1]).sum() < 0.2 * mask.sum()
        thickness = round(np.log(image.GetSpacing()[axis] / min(image.GetSpacing())) / 0.2)
        return bool(sheets), thickness, abs(image.GetDirection()[6 + axis])

    return max(range(3), key=merit)
