"""Reading an image of any size into a small, clean array, a slab at a time."""

from collections.abc import Iterator, Sequence

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ...errors import InputError
from ...images import LUMINANCE, Box, grey_values, is_colour
from ...progress import Progress
from .lattice import along_axes
from .padding import outer_gaps, padding_value

SLAB_VOXELS = 1_000_000
WINDOW_SAMPLES = 1_000_000
POINTS_PER_CALL = 500_000


def reduce_image(
    image: sitk.Image, positions: Sequence[np.ndarray], blur: float, name: str, progress: Progress
) -> tuple[np.ndarray, np.ndarray]:
    """Intensities in 0..1 at the given indices of each axis, and where there are none.

    Both are in (x, y[, z]) order. Padding and the larger patches of NaN are gaps.

    A tent filter of half-width `blur` mm, or one voxel, interpolates and prevents aliasing.
    """
    matrices, box = [], []
    for where, size, spacing in zip(positions, image.GetSize(), image.GetSpacing(), strict=True):
        distance = np.abs(np.clip(where, 0, size - 1)[:, None] - np.arange(size))
        weights = np.maximum(1 - distance / max(blur / spacing, 1), 0)
        used = np.flatnonzero(weights.any(axis=0))
        box.append(slice(used[0], used[-1] + 1))
        matrices.append((weights / weights.sum(axis=1, keepdims=True))[:, box[-1]].astype("f4"))
    voxels, colour = sitk.GetArrayViewFromImage(image)[tuple(box[::-1])], is_colour(image)
    low, high = _window(voxels, colour, name)
    padding = padding_value(sitk.GetArrayViewFromImage(image), colour)
    parts, padded, missing = [], [], []
    for start, slab in slabs(voxels):
        progress(start / len(voxels), f"Reading the {name}")
        if padding is not None:
            same = (slab == padding).all(axis=-1) if colour else slab == padding
            padded.append(along_axes(same.astype(np.float32), matrices[-2::-1]))
        slab = slab[..., :3] @ np.array(LUMINANCE) if colour else slab
        slab, holes = _filled(((slab - low) / (high - low)).astype(np.float32))
        parts.append(along_axes(np.clip(slab, 0, 1), matrices[-2::-1]))
        empty = np.zeros_like(parts[-1])
        missing.append(empty if holes is None else along_axes(holes, matrices[-2::-1]))

    def joined(pieces: list[np.ndarray]) -> np.ndarray:
        progress(1, f"Reading the {name}")
        stacked = np.concatenate(pieces)
        reduced = matrices[-1] @ stacked.reshape(len(stacked), -1)
        return np.ascontiguousarray(reduced.reshape(-1, *stacked.shape[1:]).T)

    values = joined(parts)
    gaps = joined(missing) > 0.01 if any(map(np.any, missing)) else np.zeros(values.shape, bool)
    return values, gaps | outer_gaps(joined(padded)) if padded else gaps


def slabs(voxels: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Views that are quick to work through between two progress calls, and where each starts."""
    thickness = max(SLAB_VOXELS // voxels[0].size, 1)
    for start in range(0, len(voxels), thickness):
        yield start, voxels[start : start + thickness]


def _window(voxels: np.ndarray, colour: bool, name: str) -> tuple[np.float64, np.float64]:
    """The intensity range without outliers. Clipping to it also turns CT padding into air."""
    shape = voxels.shape[: voxels.ndim - colour]
    stride = max(round((np.prod(shape) / WINDOW_SAMPLES) ** (1 / len(shape))), 1)
    for step in (stride, 1):
        values = grey_values(voxels[(slice(None, None, step),) * len(shape)], colour)
        values = values[np.isfinite(values)]
        if values.size and values.min() < values.max():
            low = np.percentile(values, 0.5)
            above = values[values > low]
            high = np.percentile(above, 99.8) if above.size else low
            low = low if high > low else values.min()
            return np.float64(low), np.float64(high)
    raise InputError(f"The {name} is blank where the two images overlap.")


def _filled(values: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """Lone gaps take their neighbours' mean. Larger ones become background, and are marked 1."""
    known = np.isfinite(values)
    if known.all():
        return values, None
    values = np.where(known, np.clip(values, 0, 1), np.float32(0))
    share = ndimage.uniform_filter(known.astype(np.float32), 3)
    neighbours = ndimage.uniform_filter(values, 3) / np.maximum(share, 0.1)
    holes = ~known & (share < 0.7)
    return np.where(known | holes, values, neighbours), holes.astype(np.float32)


def interpolate(values: np.ndarray, indices: np.ndarray, progress: Progress) -> np.ndarray:
    """Linear interpolation at (d, ...) indices, repeating the edge."""
    flat = indices.reshape(len(indices), -1)
    result = np.empty(flat.shape[1], np.float32)
    for start in range(0, len(result), POINTS_PER_CALL):
        progress(start / len(result), "Resampling")
        span = slice(start, start + POINTS_PER_CALL)
        ndimage.map_coordinates(values, flat[:, span], result[span], order=1, mode="nearest")
    return result.reshape(indices.shape[1:])


def nearest_voxels(image: sitk.Image, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The voxel at each point that is inside the image, and which points those are."""
    index = np.floor(Box.of(image).indices(points) + 0.5)
    inside = np.all((index >= 0) & (index < image.GetSize()), axis=1)
    return sitk.GetArrayViewFromImage(image)[tuple(index[inside].astype(int).T[::-1])], inside
