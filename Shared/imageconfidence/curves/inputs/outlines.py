"""The user's outlines, as rings on slices."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import SimpleITK as sitk
from numpy.typing import ArrayLike

from ... import limits
from ...errors import InputError
from ...points import as_points
from ..geometry import crossings, polygons, raster
from .label_images import Block, choose_axis, labelled_block, mask_blocks, union
from .rings import Ring, nested_rings
from .stack import Stack

type Polygons = ArrayLike | Sequence[ArrayLike]  # one shaped (n, d), or several
type Outline = sitk.Image | Polygons | Mapping[int, Polygons] | Mapping[int, sitk.Image]

_SMALL_LOOPS = 0.1  # of an outline's length
_MOST_CHECKED = 2000  # points; the search for crossings is quadratic


class Outlined(NamedTuple):
    stack: Stack
    rings: list[Ring]
    notes: list[str]  # for the user
    exclusive: bool  # the structures are voxels, and none is in two of them


def read_outline(image: sitk.Image, outline: Outline, axis: int | None) -> Outlined:
    """Polygons are projected along `axis`, which they need in 3D."""
    if drawn := drawn_polygons(outline, image.GetDimension()):
        chosen = _checked_axis(image, axis)
        assert chosen is not None
        return read_polygons(Stack(image, chosen), drawn)
    stack, blocks, exclusive = read_blocks(image, outline, axis)
    rings: list[Ring] = []
    for labels, corner in blocks:
        first, window = stack.locate_block(labels, corner)
        for index, plane in enumerate(stack.arrange(labels), first):
            for label in np.unique(plane[plane != 0]):
                traced = [window.to_plane(ring) for ring in raster.trace(plane == label)]
                limits.require_at_most(len(rings) + len(traced), limits.CONTOURS, "contours")
                rings += nested_rings(int(label), index, traced)
    return Outlined(stack, sorted(rings, key=lambda ring: ring.place), [], exclusive)


def read_blocks(
    image: sitk.Image, outline: Outline, axis: int | None
) -> tuple[Stack, list[Block], bool]:
    """An outline that is made of voxels, and whether none of them is in two structures."""
    axis = _checked_axis(image, axis)
    if isinstance(outline, Mapping):
        blocks = mask_blocks(image, outline)
    else:
        blocks = [labelled_block(image, outline)]
    anything = union(blocks)
    stack = Stack(image, choose_axis(image, anything) if axis is None else axis)
    apart = sum(np.count_nonzero(labels) for labels, _ in blocks)
    return stack, blocks, np.count_nonzero(anything) == apart


def _checked_axis(image: sitk.Image, axis: int | None) -> int | None:
    if axis not in (None, 0, 1, 2):
        raise InputError(f"The slice axis must be 0, 1 or 2, not {axis!r}.")
    return 2 if image.GetDimension() == 2 else axis


def drawn_polygons(outline: Outline, dimension: int) -> list[tuple[int, np.ndarray]]:
    """Each polygon with its label, or nothing for an outline that is made of voxels."""
    structures = outline if isinstance(outline, Mapping) else {1: outline}
    if not all(isinstance(label, int | np.integer) and label > 0 for label in structures):
        raise InputError("The keys of an outline dict must be label values: 1, 2 and so on.")
    if any(are_images := [isinstance(each, sitk.Image) for each in structures.values()]):
        if not all(are_images):
            raise InputError("An outline dict must hold either masks or polygons, not both.")
        return []
    drawn = [
        (int(label), path)
        for label, paths in structures.items()
        for path in as_paths(paths, dimension, "points of an outline")
    ]
    if not drawn:
        raise InputError("The outline is empty.")
    limits.require_at_most(len(drawn), limits.CONTOURS, "contours")
    if any(len(path) < 3 for _, path in drawn):
        raise InputError("An outline needs at least three points.")
    return drawn


def checked_points(points: ArrayLike, dimension: int, name: str) -> np.ndarray:
    array = as_points(points, dimension, name)
    if np.isnan(array).any():
        raise InputError(f"The {name} must not hold NaN or infinite coordinates.")
    limits.require_at_most(len(array), limits.CURVE_POINTS, "points in one curve or list of pins")
    return array


def as_paths(paths: Any, dimension: int, name: str) -> list[np.ndarray]:
    """One polyline, or several, as a list."""
    try:
        single = len(paths) > 0 and np.isscalar(paths[0][0])
    except (TypeError, IndexError, KeyError):
        single = True
    return [checked_points(path, dimension, name) for path in ([paths] if single else paths)]


def read_polygons(stack: Stack, drawn: Sequence[tuple[int, np.ndarray]]) -> Outlined:
    notes = []
    boundaries: dict[tuple[int, int], list[np.ndarray]] = {}
    for label, path in drawn:
        polygon, heights = stack.from_world(path)
        index = round(float(heights.mean()))
        if np.ptp(heights) > 1:
            notes = ["The outline is tilted, so it was projected onto the nearest voxel plane."]
        if not 0 <= index < stack.count or not stack.holds(polygon).any():
            raise InputError("The outline lies outside the image.")
        polygon = _without_small_loops(polygon[abs(polygons.edges(polygon)) > 1e-9])
        checked = polygon[:: len(polygon) // _MOST_CHECKED + 1]
        if len(polygon) > 3 and not crossings.are_simple(checked[None])[0]:
            raise InputError("The outline crosses itself.")
        if not stack.holds(polygon).all():
            polygon = _cut_to_slice(polygon, stack)
        if len(polygon) < 3 or abs(polygons.area(polygon)) < 0.5 * stack.pixel**2:
            raise InputError("The outline encloses less than one pixel of the slice.")
        if any(_overlap(polygon, other) for other in boundaries.get((label, index), ())):
            raise InputError(f"Two outlines of one structure cross on slice {index}.")
        boundaries.setdefault((label, index), []).append(polygon)
    rings = [ring for key in sorted(boundaries) for ring in nested_rings(*key, boundaries[key])]
    return Outlined(stack, rings, notes, False)


def _without_small_loops(polygon: np.ndarray) -> np.ndarray:
    """A spline curls between unevenly spaced clicks, often too tightly to be seen."""
    if not 3 < len(polygon) <= _MOST_CHECKED:
        return polygon
    cut = polygon[None].copy()
    crossings.untangle(cut, np.zeros(len(polygon), bool))
    sides = abs(polygon - np.roll(polygon, 1))
    return cut[0] if sides[cut[0] != polygon].sum() <= _SMALL_LOOPS * sides.sum() else polygon


def _cut_to_slice(polygon: np.ndarray, stack: Stack) -> np.ndarray:
    """The part inside the image, so that areas and volumes count what the maps show."""
    rows, columns = stack.whole.shape
    pixels = stack.whole.to_pixels(polygons.resample(polygon, max(len(polygon), 512)))
    x, y = np.clip(pixels.real, -0.5, columns - 0.5), np.clip(pixels.imag, -0.5, rows - 0.5)
    cut = x + 1j * y
    cut = cut[polygons.edges(cut) != 0]
    # Along the border only the ends and corners are kept, as the rest may double back.
    sides = polygons.edges(cut)
    return stack.whole.to_plane(cut[polygons.cross(np.roll(sides, 1), sides) != 0])


def _overlap(first: np.ndarray, second: np.ndarray) -> bool:
    """Partly, so that their common area would be counted twice. Touching is not overlapping."""
    for one, other in ((first, second), (second, first)):
        probes = polygons.resample(one, 64)
        inside = polygons.contains(other, probes)
        clear = polygons.distance_to(other, probes) > 1e-3 * polygons.length(one)
        if not clear.any() or ((inside & clear).any() and (~inside & clear).any()):
            return True
    return False
