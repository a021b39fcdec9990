"""Closed polygons in a slice's plane.

A point is a complex number, x + iy, in millimetres. The last axis runs over vertices. Polygons are
anticlockwise, so the outward normal is the tangent times -i.
"""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage


def edges(polygon: np.ndarray) -> np.ndarray:
    return np.roll(polygon, -1, axis=-1) - polygon


def cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a.real * b.imag - a.imag * b.real


def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a.real * b.real + a.imag * b.imag


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (abs(vectors) + 1e-20)


def area(polygon: np.ndarray) -> np.ndarray:
    """Positive when anticlockwise."""
    return cross(polygon - polygon[..., :1], edges(polygon)).sum(axis=-1) / 2


def length(polygon: np.ndarray) -> np.ndarray:
    return abs(edges(polygon)).sum(axis=-1)


def equal_area_radius(enclosed: float) -> float:
    return float(np.sqrt(abs(enclosed) / np.pi))


def radius(polygon: np.ndarray) -> float:
    return equal_area_radius(float(area(polygon)))


def long_axis(centred: np.ndarray) -> complex:
    return np.exp(0.5j * np.angle(np.sum(centred**2)))


def anticlockwise(polygon: np.ndarray) -> np.ndarray:
    return polygon if area(polygon) >= 0 else polygon[::-1]


def normals(polygon: np.ndarray) -> np.ndarray:
    return -1j * unit(np.roll(polygon, -1, axis=-1) - np.roll(polygon, 1, axis=-1))


def arc_positions(path: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(abs(np.diff(path)))])


def resample_path(path: np.ndarray, count: int) -> np.ndarray:
    """Evenly spaced points along an open path, both ends included."""
    arc = arc_positions(path)
    return np.interp(np.linspace(0, arc[-1], count), arc, path)


def resample(polygon: np.ndarray, count: int) -> np.ndarray:
    return resample_path(np.append(polygon, polygon[0]), count + 1)[:-1]


def smooth(polygon: np.ndarray, width: float, count: int) -> np.ndarray:
    """Evenly spaced vertices after a Gaussian of `width` millimetres along the curve."""
    return resample(blurred(polygon, width, 4 * count), count)


def blurred(polygon: np.ndarray, width: float, count: int) -> np.ndarray:
    """Where `count` evenly spaced points go under that Gaussian."""
    even = resample(polygon, count)
    return ndimage.gaussian_filter1d(even, width * count / length(even), mode="wrap")


def clearance(
    points: np.ndarray, directions: np.ndarray, walls: Sequence[np.ndarray]
) -> np.ndarray:
    """From each point to the walls' nearest vertex within 35 degrees of its direction."""
    rays = np.concatenate(walls).astype(np.complex64) - points.astype(np.complex64)[:, None]
    lengths = abs(rays)
    ahead = dot(rays, directions.astype(np.complex64)[:, None]) > 0.82 * lengths
    return lengths.min(axis=1, where=ahead, initial=np.inf)


def nearest_on(polygon: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each point, the nearest place on the polygon and its fractional vertex number."""
    sides, relative = edges(polygon), points[:, None] - polygon
    along = np.clip(dot(relative, sides) / (dot(sides, sides) + 1e-20), 0, 1)
    side = abs(relative - along * sides).argmin(axis=1)
    fraction = along[np.arange(len(points)), side]
    return polygon[side] + fraction * sides[side], side + fraction


def distance_to(polygon: np.ndarray, points: np.ndarray) -> np.ndarray:
    return abs(nearest_on(polygon, points)[0] - points)


def apart(first: np.ndarray, second: np.ndarray) -> float:
    """The mean symmetric distance."""
    there = distance_to(first, resample(second, 100)).mean()
    return float(there + distance_to(second, resample(first, 100)).mean()) / 2


def contains(polygon: np.ndarray, points: complex | np.ndarray) -> np.ndarray:
    relative = polygon - np.expand_dims(points, -1)
    return abs(np.angle(np.roll(relative, -1, axis=-1) * relative.conj()).sum(axis=-1)) > np.pi
