"""Moving segments as a contour result on the fixed image."""

from collections.abc import Mapping

import numpy as np
import SimpleITK as sitk

from ...curves.inputs.stack import Stack
from ...curves.samples.level_sets import LevelSet
from ...curves.whole_result import WholeResult
from ...errors import InputError
from ...progress import Progress, part
from ...words import share_in_words
from ..pair import lattice
from ..pair.grid import slice_axis
from ..pair.segments import named_masks, points_in
from .correspondences import Correspondences
from .distances import SignedDistance

type Labels = sitk.Image | Mapping[int, sitk.Image]  # a label image, or masks on any grids

MOST_UNMEASURED = 0.05  # of a structure, without a word about it
OVERLAP_POINTS = 500


def numbered_masks(labels: Labels, dimension: int) -> dict[int, sitk.Image]:
    named = {str(k): mask for k, mask in labels.items()} if isinstance(labels, Mapping) else labels
    masks = named_masks(named, dimension)
    if not all(name.isdecimal() and int(name) > 0 for name in masks):
        raise InputError("The labels to propagate must be whole numbers above zero.")
    return {int(name): mask for name, mask in masks.items()}


def propagated(
    fixed: sitk.Image, masks: dict[int, sitk.Image], there: Correspondences, progress: Progress
) -> WholeResult:
    axis = slice_axis(there.pair.fixed_box) if fixed.GetDimension() == 3 else 2
    stack, distances, shapes = Stack(fixed, axis), {}, []
    for place, (label, mask) in enumerate(masks.items()):
        step = part(progress, 0.3 * place / len(masks), 0.3 * (place + 1) / len(masks))
        step(0, "Carrying the segments over")
        distance = SignedDistance(mask, there.pair.moving_box, 2 * there.outline_reach)
        if not distance.is_empty and (shape := _shape(stack, label, place, distance, there, step)):
            distances[label] = distance
            shapes.append(shape)
    if not shapes:
        raise InputError("No moving segment lies where the two images overlap.")
    notes = _unmeasured(stack, shapes, there)
    if any(distance.is_cut for distance in distances.values()):
        notes.append("A segment reaches the edge of the moving image, and may go on beyond it.")
    inner = {label: points_in(masks[label])[:OVERLAP_POINTS] for label in distances}
    points, owners = np.vstack([*inner.values()]), np.repeat([*inner], [*map(len, inner.values())])
    exclusive = not any((d.at(points[owners != k]) > 0).any() for k, d in distances.items())
    result = WholeResult(stack, shapes, notes, exclusive, progress=part(progress, 0.3, 1))
    result.is_whole = stack.count > 1  # a single slice has areas, and no volumes
    return result


def _shape(
    stack: Stack,
    label: int,
    place: int,
    distance: SignedDistance,
    there: Correspondences,
    progress: Progress,
) -> LevelSet | None:
    first, stop = there.box_of(distance)
    if not stop.all():
        return None
    block = np.broadcast_to(0, (stop - first)[::-1])
    start, window = stack.locate_block(block, tuple(first.tolist()))
    depth, sampled = len(stack.arrange(block)), there.sampler(distance, place)

    def points(index: int, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return stack.to_world(window.to_plane(columns + 1j * rows), start + index)

    def levels(index: int, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return sampled(points(index, rows, columns))

    middle, doubtful = (np.empty((depth, *window.shape), kind) for kind in (np.float32, bool))
    pixels = lattice.rows(np.indices(window.shape)).T
    for index in range(depth):
        progress(index / depth, "Carrying the segments over")
        middle[index].flat, doubtful[index].flat = there.middle(distance, points(index, *pixels))
    if not (middle > 0).any():
        return None
    return LevelSet(label, start, window, middle, doubtful, levels, there.samples)


def _unmeasured(stack: Stack, shapes: list[LevelSet], there: Correspondences) -> list[str]:
    shares = []
    for shape in shapes:
        voxels = np.argwhere(shape.middle > 0)
        corner = np.array([shape.first, shape.window.row, shape.window.column])
        voxels = voxels[:: len(voxels) // 300 + 1] + corner
        shares.append(1 - there.is_measured(np.array([*map(stack.world_of, voxels)])).mean())
    if max(shares) <= MOST_UNMEASURED:
        return []
    return [
        f"In up to {share_in_words(max(shares))} of a segment the registration's error was not "
        "measured, so the bands there rest on the nearest place where it was."
    ]
