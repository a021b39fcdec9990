"""Between polygons and pixels. Pixel (row, column) is centred on column + i row."""

import numpy as np
from scipy import ndimage

from . import polygons


def inside_share(curves: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """The share of anticlockwise curves, shaped (curve, vertex), that hold each pixel's centre."""
    rows, columns = shape
    steps = np.zeros(rows * (columns + 1))
    for batch in np.array_split(curves, -(-curves.size // 200_000)):
        start, side = batch.ravel(), polygons.edges(batch).ravel()
        row_at_start = np.clip(np.ceil(batch.imag), 0, rows).astype(np.intp)
        first, last = row_at_start.ravel(), np.roll(row_at_start, -1, axis=1).ravel()
        crossed = abs(last - first)
        edge = np.repeat(np.arange(len(start)), crossed)
        row = np.arange(len(edge)) - (np.cumsum(crossed) - crossed - np.minimum(first, last))[edge]
        start, side = start[edge], side[edge]
        x = start.real + (row - start.imag) * side.real / side.imag
        column = np.clip(np.ceil(x), 0, columns).astype(np.intp)
        steps += np.bincount(row * (columns + 1) + column, -np.sign(side.imag), len(steps))
    counts = steps.reshape(rows, columns + 1).cumsum(axis=1)[:, :-1]
    return np.clip(counts / len(curves), 0, 1).astype(np.float32)


def mask_of(polygon: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    return inside_share(polygon[None], shape) > 0


def longest_boundary(values: np.ndarray) -> np.ndarray:
    return max(trace(values), key=len)


def trace(values: np.ndarray, level: float = 0.5) -> list[np.ndarray]:
    """Closed contours round values above the level, by marching squares.

    Outer boundaries are anticlockwise and holes clockwise. Diagonal neighbours are apart.
    """
    heights = np.pad(np.asarray(values, float) - level, 1, constant_values=-0.5)
    above = heights > 0
    corners = np.stack([above[:-1, :-1], above[:-1, 1:], above[1:, 1:], above[1:, :-1]])
    successor = {}
    for row, column in np.argwhere(corners.any(axis=0) & ~corners.all(axis=0)).tolist():
        cell = [(row, column), (row, column + 1), (row + 1, column + 1), (row + 1, column)]
        inside = corners[:, row, column].tolist()
        for k in range(4):
            if inside[k - 1] and not inside[k]:
                first = k - 1
                while inside[(first - 1) % 4]:
                    first -= 1
                # A crossing is named by its (inside, outside) pair of pixels.
                successor[cell[k - 1], cell[k]] = cell[first % 4], cell[(first - 1) % 4]
    contours = []
    while successor:
        crossing, path = next(iter(successor)), []
        while crossing in successor:
            path.append(crossing)
            crossing = successor.pop(crossing)
        ends = np.array(path)
        height, place = heights[ends[..., 0], ends[..., 1]], ends[..., 1] + 1j * ends[..., 0]
        fraction = height[:, 0] / (height[:, 0] - height[:, 1])
        contours.append(place[:, 0] + fraction * (place[:, 1] - place[:, 0]) - (1 + 1j))
    return contours


def signed_distance(mask: np.ndarray, spacing: tuple[float, float]) -> np.ndarray:
    """Millimetres to the mask's boundary, negative inside. `spacing` is (x, y)."""
    half = min(spacing) / 2
    outside = ndimage.distance_transform_edt(~mask, sampling=spacing[::-1])
    inside = ndimage.distance_transform_edt(mask, sampling=spacing[::-1])
    return np.where(mask, half - inside, outside - half)


def values_at(values: np.ndarray, points: np.ndarray, order: int = 1) -> np.ndarray:
    return ndimage.map_coordinates(values, [points.imag, points.real], order=order, mode="nearest")
