"""Finding a label image's voxels on an image's grid, and the slices that they were drawn on."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np
import SimpleITK as sitk

from ...errors import InputError
from ...images import Box, apply_matrix, bounding_box, image_like, index_to_world, require_image
from ...label_values import as_labels
from ...placing import lost_its_place, on_grid

Block = tuple[np.ndarray, tuple[int, ...]]  # labels, and the image index of the first


class NothingOutlined(InputError):
    """A label image has no voxel in the image."""


def labelled_block(image: sitk.Image, outline: sitk.Image) -> Block:
    """The smallest block of the image's grid that holds the labels."""
    require_image(outline, "outline")
    if outline.GetDimension() != image.GetDimension():
        raise InputError("The outline and the image must both be 2D or both be 3D.")
    if outline.GetNumberOfComponentsPerPixel() > 1:
        raise InputError("The outline has several layers; pass one segment's label image.")
    if lost_its_place(outline, image):
        outline = image_like(sitk.GetArrayViewFromImage(outline), image)
    labels, _ = as_labels(sitk.GetArrayViewFromImage(outline), "The outline")
    labels, corner = _trim(labels, "The outline is empty.")
    placement = index_to_world(outline)
    placement[:-1, -1] = apply_matrix(placement, corner)
    labels, low = on_grid(labels, placement, Box.of(image))
    labels, inner = _trim(labels, "The outline lies outside the image.")
    return labels, tuple((low + inner).tolist())


def mask_blocks(image: sitk.Image, masks: Mapping[int, sitk.Image]) -> list[Block]:
    """One block for each mask that has a voxel in the image, filled with its label."""
    blocks = []
    for label, mask in masks.items():
        with suppress(NothingOutlined):
            values, corner = labelled_block(image, mask)
            blocks.append(((values != 0) * np.min_scalar_type(label).type(label), corner))
    if not blocks:
        raise NothingOutlined("The outline is empty, or lies outside the image.")
    return blocks


def union(blocks: Sequence[Block]) -> np.ndarray:
    """The mask of all the blocks' labels, on the box around them."""
    firsts = np.array([corner[::-1] for _, corner in blocks])
    firsts -= firsts.min(axis=0)
    stops = firsts + [labels.shape for labels, _ in blocks]
    mask = np.zeros(stops.max(axis=0), bool)
    for (labels, _), first, stop in zip(blocks, firsts, stops, strict=True):
        mask[tuple(map(slice, first, stop))] |= labels != 0
    return mask


def _trim(labels: np.ndarray, complaint: str) -> tuple[np.ndarray, np.ndarray]:
    box = bounding_box(labels)
    if labels[box].size == 0:
        raise NothingOutlined(complaint)
    return labels[box], np.array([side.start for side in box[::-1]])


def choose_axis(image: sitk.Image, labels: np.ndarray) -> int:
    """The axis along which outlines are separate sheets, else the thickest, else the most axial."""
    if image.GetDimension() == 2:
        return 2
    mask = labels != 0

    def merit(axis: int) -> tuple[bool, float, float]:
        planes = np.moveaxis(mask, 2 - axis, 0)
        sheets = np.count_nonzero(planes[1:] & planes[:-1]) < 0.2 * np.count_nonzero(mask)
        thickness = round(np.log(image.GetSpacing()[axis] / min(image.GetSpacing())) / 0.2)
        return bool(sheets), thickness, abs(image.GetDirection()[6 + axis])

    return max(range(3), key=merit)
