"""Checks and geometry for SimpleITK images."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import SimpleITK as sitk
from numpy.typing import ArrayLike

from . import limits
from .errors import InputError
from .progress import Tick, no_tick

LUMINANCE = (0.2126, 0.7152, 0.0722)
CT_AIR = -1024.0
CT_PADDING_BELOW = -1500.0
CT_HIGHEST = 40_000.0


@dataclass(frozen=True)
class Box:
    """Where an image lies, without its voxels."""

    matrix: np.ndarray  # homogeneous, from index to millimetres
    size: tuple[int, ...]

    @classmethod
    def of(cls, image: sitk.Image) -> Self:
        return cls(index_to_world(image), image.GetSize())

    def indices(self, points: np.ndarray) -> np.ndarray:
        return apply_matrix(np.linalg.inv(self.matrix), points)

    def points(self, indices: np.ndarray) -> np.ndarray:
        return apply_matrix(self.matrix, indices)

    def holds(self, points: np.ndarray) -> np.ndarray:
        """Whether each point lies within the outer faces of the voxels."""
        half = np.array(self.size) / 2
        return np.all(np.abs(self.indices(points) + 0.5 - half) <= half + 1e-6, axis=-1)


def require_image(image: sitk.Image, name: str = "image") -> None:
    """Refuse what neither job can use. Reads no voxels."""
    if not isinstance(image, sitk.Image):
        raise InputError(f"The {name} must be a SimpleITK image, not {type(image).__name__}.")
    if image.GetDimension() not in (2, 3):
        raise InputError(f"The {name} is {image.GetDimension()}D; only 2D and 3D are supported.")
    components = image.GetNumberOfComponentsPerPixel()
    if components not in (1, 3, 4):
        raise InputError(f"The {name} has {components} values per voxel; it must be grey or RGB.")
    limits.require_at_most(image.GetNumberOfPixels(), limits.VOXELS, f"voxels in the {name}")


def is_colour(image: sitk.Image) -> bool:
    return bool(image.GetNumberOfComponentsPerPixel() > 1)


def grey_values(voxels: np.ndarray, colour: bool = False, tick: Tick = no_tick) -> np.ndarray:
    """A float32 copy: luminance for colour, CT padding as air, and NaN where there is no number."""
    values = voxels[..., :3] @ np.array(LUMINANCE) if colour else voxels
    values = values.astype(np.float32)
    tick()
    values[np.isinf(values)] = np.nan
    lowest = np.fmin.reduce(values, axis=None)
    tick()
    if lowest < CT_PADDING_BELOW and np.fmax.reduce(values, axis=None) < CT_HIGHEST:
        # Padding is one value with an empty gap above it, which no rescaled image has.
        measured = values.min(where=values > lowest, initial=np.inf)
        tick()
        if CT_AIR - 100 <= measured < np.inf:
            values[values == lowest] = min(measured, CT_AIR)
    return values


def index_to_world(image: sitk.Image) -> np.ndarray:
    """The homogeneous matrix from continuous (x, y[, z]) index to LPS millimetres."""
    d = image.GetDimension()
    matrix = np.eye(d + 1)
    matrix[:d, :d] = np.reshape(image.GetDirection(), (d, d)) * image.GetSpacing()
    matrix[:d, d] = image.GetOrigin()
    return matrix


def apply_matrix(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Points shaped (..., d) through a homogeneous matrix."""
    return points @ matrix[:-1, :-1].T + matrix[:-1, -1]


def image_like(voxels: np.ndarray, reference: sitk.Image) -> sitk.Image:
    image = sitk.GetImageFromArray(voxels, isVector=voxels.ndim > reference.GetDimension())
    image.CopyInformation(reference)
    return image


def paste(values: np.ndarray, onto: np.ndarray, first: ArrayLike) -> None:
    """Those that are not zero and fall within it. `first` is where the first of them goes."""
    low, high = np.maximum(first, 0), np.minimum(np.add(first, values.shape), onto.shape)
    if (low < high).all():
        part = values[*map(slice, np.subtract(low, first), np.subtract(high, first))]
        np.copyto(onto[*map(slice, low, high)], part, where=part.astype(bool, copy=False))


def bounding_box(values: np.ndarray, margin: int = 0) -> tuple[slice, ...]:
    """Around the values that are not zero, with `margin` voxels to spare. Empty if all are."""
    box: tuple[slice, ...] = ()
    for axis in range(values.ndim):
        others = tuple(other for other in range(values.ndim) if other != axis)
        # Each axis is searched in what the last left. The maximum is much quicker than `any`.
        search = values[box].max if values.dtype.kind == "u" and values.size else values[box].any
        used = np.flatnonzero(search(axis=others)).tolist()
        if not used:
            return (slice(0, 0),) * values.ndim
        box += (slice(max(used[0] - margin, 0), used[-1] + 1 + margin),)
    return box
