"""The user's outlines, as rings on slices."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import SimpleITK as sitk

from ... import limits
from ...errors import InputError
from ...points import as_points
from ..geometry import crossings, polygons, raster
from .label_images import choose_axis, labelled_block
from .rings import Ring, nested_rings
from .stack import Stack

Outline: TypeAlias = sitk.Image | np.ndarray | Sequence[Any] | Mapping[int, Any]


def read_outline(
    image: sitk.Image, outline: Outline, axis: int | None
) -> tuple[Stack, list[Ring], list[str]]:
    """The stack to work in, the rings, and notes for the user."""
    if axis not in (None, 0, 1, 2):
        raise InputError(f"The slice axis must be 0, 1 or 2, not {axis!r}.")
    if image.GetDimension() == 2:
        axis = 2
    if not isinstance(outline, sitk.Image):
        return _read_polygons(image, outline, axis)
    labels, corner = labelled_block(image, outline)
    stack = Stack(image, choose_axis(image, labels) if axis is None else axis)
    first, window = stack.locate_block(labels, corner)
    rings: list[Ring] = []
    for index, plane in enumerate(stack.arrange(labels), first):
        for label in np.unique(plane[plane != 0]):
            traced = [window.to_plane(ring) for ring in raster.trace(plane == label)]
            limits.require_at_most(len(rings) + len(traced), limits.CONTOURS, "contours")
            rings += nested_rings(int(label), index, traced)
    return stack, sorted(rings, key=lambda ring: ring.place), []


def checked_points(points: Any, dimension: int, name: str) -> np.ndarray:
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


def _read_polygons(
    image: sitk.Image, outline: Any, axis: int | None
) -> tuple[Stack, list[Ring], list[str]]:
    structures = outline if isinstance(outline, Mapping) else {1: outline}
    if not all(isinstance(label, int | np.integer) and label > 0 for label in structures):
        raise InputError("The keys of an outline dict must be label values: 1, 2 and so on.")
    drawn = [
        (int(label), path)
        for label, paths in structures.items()
        for path in as_paths(paths, image.GetDimension(), "points of an outline")
    ]
    if not drawn:
        raise InputError("The outline is empty.")
    limits.require_at_most(len(drawn), limits.CONTOURS, "contours")
    if any(len(path) < 3 for _, path in drawn):
        raise InputError("An outline needs at least three points.")
    if axis is None:
        axes = np.reshape(image.GetDirection(), (3, 3))
        facing = [_facing(path, axes) for _, path in drawn]
        if len(set(facing)) > 1:
            raise InputError("The outlines lie in different slice directions; sample them apart.")
        axis = facing[0]
    stack, notes = Stack(image, axis), []
    boundaries: dict[tuple[int, int], list[np.ndarray]] = {}
    for label, path in drawn:
        polygon, heights = stack.from_world(path)
        index = round(float(heights.mean()))
        if np.ptp(heights) > 1:
            notes = ["The outline is tilted, so it was projected onto the nearest voxel plane."]
        if not 0 <= index < stack.count or not stack.holds(polygon).any():
            raise InputError("The outline lies outside the image.")
        polygon = polygon[abs(polygons.edges(polygon)) > 1e-9]
        checked = polygon[:: len(polygon) // 2000 + 1]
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
    return stack, rings, notes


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
        inside = np.array([polygons.contains(other, probe) for probe in probes])
        clear = polygons.distance_to(other, probes) > 1e-3 * polygons.length(one)
        if not clear.any() or ((inside & clear).any() and (~inside & clear).any()):
            return True
    return False


def _facing(path: np.ndarray, axes: np.ndarray) -> int:
    centred = path - path.mean(axis=0)
    normal = np.linalg.eigh(centred.T @ centred)[1][:, 0]
    return int(abs(normal @ axes).argmax())
