"""The user's outlines, as rings on slices."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from .. import limits
from ..errors import InputError
from ..images import apply_matrix, index_to_world, require_image
from . import crossings, polygons, raster
from .stack import Stack, Window

Outline: TypeAlias = sitk.Image | np.ndarray | Sequence[Any] | Mapping[int, Any]


@dataclass(frozen=True)
class Ring:
    """One closed boundary of a structure on a slice."""

    label: int
    index: int
    polygon: np.ndarray  # anticlockwise, even for a hole
    depth: int = 0  # how many of the structure's other rings enclose it
    outlined: bool = True  # by the user, rather than inferred from other slices
    presence: float = 1.0  # the probability that the structure reaches this slice
    mismatch: float = 0.0  # 1 - Dice of the two outlines it was inferred from

    @property
    def place(self) -> tuple[int, int]:
        return self.label, self.index

    @property
    def is_hole(self) -> bool:
        return self.depth % 2 == 1

    @property
    def radius(self) -> float:
        """The size that errors scale with: smaller than the area suggests for a thin shape."""
        enclosed = float(polygons.area(self.polygon))
        thickness = 4 * enclosed / float(polygons.length(self.polygon))
        return min(polygons.equal_area_radius(enclosed), thickness)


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


def nested_rings(label: int, index: int, boundaries: list[np.ndarray]) -> list[Ring]:
    """Rings for one structure's boundaries on a slice, outermost first."""
    sizes = [abs(polygons.area(boundary)) for boundary in boundaries]
    rings = []
    for boundary, size in zip(boundaries, sizes, strict=True):
        probes = boundary[:: max(1, len(boundary) // 8)]
        depth = sum(
            other_size > size and all(polygons.contains(other, probe) for probe in probes)
            for other, other_size in zip(boundaries, sizes, strict=True)
        )
        rings.append(Ring(label, index, polygons.anticlockwise(boundary), int(depth)))
    return sorted(rings, key=lambda ring: ring.depth)


def fill(rings: Sequence[Ring], window: Window) -> np.ndarray:
    """The mask of one structure's rings on a slice."""
    mask = np.zeros(window.shape, bool)
    for ring in sorted(rings, key=lambda ring: ring.depth):
        inside = raster.inside_share(window.to_pixels(ring.polygon)[None], window.shape) > 0
        mask[inside] = not ring.is_hole
    return mask


def as_points(points: Any, dimension: int, name: str) -> np.ndarray:
    try:
        array = np.atleast_2d(np.asarray(points, float))
    except (TypeError, ValueError):
        array = np.zeros((1, 1))
    if array.size == 0:
        return np.zeros((0, dimension))
    if array.ndim != 2 or array.shape[1] != dimension:
        raise InputError(f"{name} must be points with {dimension} coordinates, like the image.")
    if not np.isfinite(array).all():
        raise InputError(f"{name} must not hold NaN or infinite coordinates.")
    limits.require_at_most(len(array), limits.CURVE_POINTS, "points in one curve or list of pins")
    return array


def as_paths(paths: Any, dimension: int, name: str) -> list[np.ndarray]:
    """One polyline, or several, as a list."""
    try:
        single = len(paths) > 0 and np.isscalar(paths[0][0])
    except (TypeError, IndexError, KeyError):
        single = True
    return [as_points(path, dimension, name) for path in ([paths] if single else paths)]


def _read_polygons(
    image: sitk.Image, outline: Any, axis: int | None
) -> tuple[Stack, list[Ring], list[str]]:
    structures = outline if isinstance(outline, Mapping) else {1: outline}
    if not all(isinstance(label, int | np.integer) and label > 0 for label in structures):
        raise InputError("The keys of an outline dict must be label values: 1, 2 and so on.")
    drawn = [
        (int(label), path)
        for label, paths in structures.items()
        for path in as_paths(paths, image.GetDimension(), "An outline")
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
        if len(polygon) < 3 or abs(polygons.area(polygon)) < 0.5 * stack.pixel**2:
            raise InputError("The outline encloses less than one pixel of the slice.")
        if any(_overlap(polygon, other) for other in boundaries.get((label, index), ())):
            raise InputError(f"Two outlines of one structure cross on slice {index}.")
        boundaries.setdefault((label, index), []).append(polygon)
    rings = [ring for key in sorted(boundaries) for ring in nested_rings(*key, boundaries[key])]
    return stack, rings, notes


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
