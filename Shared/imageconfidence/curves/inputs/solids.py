"""The user's outlines, as a mask in 3D for each structure."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
import SimpleITK as sitk
from numpy.typing import ArrayLike
from scipy import ndimage

from ... import limits
from ...errors import InputError
from ...images import bounding_box, paste
from . import outlines
from .rings import Ring, fill
from .stack import Stack

Block = tuple[np.ndarray, Sequence[int]]  # a mask, and its first voxel in the stack


class Solids(NamedTuple):
    stack: Stack
    masks: dict[int, Block]
    exclusive: bool  # no voxel is in two of them


def from_voxels(image: sitk.Image, outline: outlines.Outline, axis: int | None) -> Solids:
    stack, blocks, exclusive = outlines.read_blocks(image, outline, axis)
    masks = {}
    for labels, corner in blocks:
        first, window = stack.locate_block(labels, corner)
        labels = stack.arrange(labels)
        values = np.unique(labels[labels != 0])
        limits.require_at_most(len(values), limits.STRUCTURES, "structures")
        ranks = np.searchsorted(values, labels, "right") if values[-1] > 2**16 else labels
        boxes = filter(None, ndimage.find_objects(ranks))
        for value, box in zip(values.tolist(), boxes, strict=True):
            start = np.add([first, window.row, window.column], [side.start for side in box])
            masks[value] = labels[box] == value, start.tolist()
    return Solids(stack, dict(sorted(masks.items())), exclusive)


def from_rings(stack: Stack, drawn: Sequence[tuple[Stack, Sequence[Ring]]]) -> Solids:
    """Each list of rings lies on slices of its own stack, which may have another axis."""
    pieces: dict[int, list[Block]] = {}
    for own, rings in drawn:
        for (label, index), group in groupby(sorted(rings, key=_place), _place):
            here = list(group)
            window = own.window(np.concatenate([ring.polygon for ring in here]))
            mask = np.moveaxis(fill(here, window)[None], 0, 2 - own.axis)
            corner = np.insert([window.row, window.column], 2 - own.axis, index)
            first, window = stack.locate_block(mask, tuple(corner[::-1].tolist()))
            block = stack.arrange(mask), [first, window.row, window.column]
            pieces.setdefault(label, []).append(block)
    masks = {label: joined(blocks) for label, blocks in sorted(pieces.items())}
    if not all(mask.size for mask, _ in masks.values()):
        raise InputError("An outline holds the centre of no voxel.")
    return of_masks(stack, masks)


def of_masks(stack: Stack, masks: Mapping[int, Block]) -> Solids:
    apart = sum(np.count_nonzero(mask) for mask, _ in masks.values())
    return Solids(stack, dict(masks), np.count_nonzero(joined([*masks.values()])[0]) == apart)


def _place(ring: Ring) -> tuple[int, int]:
    return ring.place


def joined(blocks: Sequence[Block]) -> Block:
    """Their union, on the smallest box."""
    corner = np.min([first for _, first in blocks], axis=0)
    size = np.max([np.add(first, mask.shape) for mask, first in blocks], axis=0) - corner
    union = placed(blocks, corner, size)
    box = bounding_box(union)
    return union[box], (corner + [side.start for side in box]).tolist()


def placed(blocks: Sequence[Block], corner: ArrayLike, shape: ArrayLike) -> np.ndarray:
    """Their union, on a box of the stack."""
    union = np.zeros(np.asarray(shape), bool)
    for mask, first in blocks:
        paste(mask, union, np.subtract(first, corner))
    return union
