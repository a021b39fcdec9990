"""Columns: paths that cross an outline and never each other. A curve is one offset per column."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..geometry import polygons
from ..inputs.constraints import Splice, control_points

# Offsets are in units of the outline's roughness, positive outwards.
STEP = 0.2
REACH = 4.0
MARGIN = 8  # further steps on each side, read by the image filters only
OFFSETS = np.linspace(-REACH, REACH, round(2 * REACH / STEP) + 1)
STRIP_OFFSETS = STEP * (np.arange(len(OFFSETS) + 2 * MARGIN) - MARGIN) - REACH
CORE = slice(MARGIN, -MARGIN)
FEWEST_COLUMNS = 64
MOST_COLUMNS = 192
_SMOOTHING = 0.4  # roughnesses, of the outline that they start from
_STRIDE = 2  # steps taken at once along the flow


@dataclass(frozen=True)
class Columns:
    strip: np.ndarray  # (column, STRIP_OFFSETS) points
    roughness: float  # mm
    radius: float  # mm, the structure's size

    @property
    def count(self) -> int:
        return len(self.strip)

    @property
    def cells(self) -> np.ndarray:
        return self.strip[:, CORE]

    @property
    def base(self) -> np.ndarray:
        return self.strip[:, len(STRIP_OFFSETS) // 2]

    @property
    def spacing(self) -> float:
        return float(polygons.length(self.base)) / self.count

    def cell_areas(self) -> np.ndarray:
        """Each strip cell's area, relative to one on the outline."""
        across = (np.roll(self.strip, -1, axis=0) - np.roll(self.strip, 1, axis=0)) / 2
        areas = polygons.cross(np.gradient(self.strip, axis=1), across)
        return np.clip(areas / (self.spacing * STEP * self.roughness), 0.01, None)

    def points(self, offsets: np.ndarray) -> np.ndarray:
        """Vertices of the curves whose offsets are shaped (..., column)."""
        return along(self.cells, (offsets + REACH) / STEP)

    def locate(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each point's fractional column number and offset."""
        cells = self.cells
        nearest = np.array([abs(cells - point).argmin() for point in points])
        column, level = np.unravel_index(nearest, cells.shape)
        residual = points - cells[column, level]
        outward = np.gradient(cells, axis=1)[column, level]
        onward = (cells[(column + 1) % self.count, level] - cells[column - 1, level]) / 2
        sideways, steps = (
            np.clip(polygons.dot(residual, axis) / (abs(axis) ** 2 + 1e-20), -0.49, 0.49)
            for axis in (onward, outward)
        )
        return column + sideways, np.clip(OFFSETS[level] + STEP * steps, -REACH, REACH)


def along(table: np.ndarray, places: np.ndarray, per_row: bool = False) -> np.ndarray:
    """Interpolate each row of a table. `places` is (..., row), or (row, n) with `per_row`."""
    rows, size = table.shape
    places = np.clip(places, 0, size - 1.001)
    below = places.astype(np.intp)
    first = np.arange(rows) * size
    index = below + (first[:, None] if per_row else first)
    flat = table.ravel()
    low = flat[index]
    return low + (flat[index + 1] - low) * (places - below).astype(table.real.dtype)


def build_columns(
    outline: np.ndarray, roughness: float, radius: float, count: int | None = None
) -> Columns:
    base = _base(outline, roughness, count)
    return Columns(_flow(base, roughness, radius, base), roughness, radius)


def flow(outline: np.ndarray, roughness: float, radius: float, starts: np.ndarray) -> np.ndarray:
    """Paths like the columns' strip, from points that are evenly spaced along the outline."""
    return _flow(_base(outline, roughness), roughness, radius, starts)


def column_numbers(outline: np.ndarray, columns: Columns, count: int) -> np.ndarray:
    """The fractional column number of each of `count` evenly spaced points of their outline."""
    smoothed = polygons.blurred(outline, _SMOOTHING * columns.roughness, 4 * columns.count)
    arc = polygons.arc_positions(np.append(smoothed, smoothed[0]))
    shares = np.interp(np.arange(count) / count, np.linspace(0, 1, len(arc)), arc / arc[-1])
    return shares * columns.count


def _base(outline: np.ndarray, roughness: float, count: int | None = None) -> np.ndarray:
    if count is None:
        wanted = round(float(polygons.length(outline)) / (1.2 * roughness))
        count = int(np.clip(wanted, FEWEST_COLUMNS, MOST_COLUMNS))
    return polygons.smooth(outline, _SMOOTHING * roughness, count)


def _flow(base: np.ndarray, roughness: float, radius: float, starts: np.ndarray) -> np.ndarray:
    """Follow a smooth field of the base's normals, which dies away where they meet."""
    centre, count = base.mean(), len(starts)
    base, starts = (base - centre) / roughness, (starts - centre) / roughness
    sides = polygons.edges(base)
    sources = np.concatenate([base, base + sides / 2])
    normals = np.concatenate([polygons.normals(base), -1j * polygons.unit(sides)])
    carried = np.stack([normals.real, normals.imag, np.ones(len(normals))], 1).astype(np.float32)
    x, y = sources.real.astype(np.float32), sources.imag.astype(np.float32)
    softening = np.float32(max(1.5, abs(sides).mean() ** 2))

    def velocity(points: np.ndarray) -> np.ndarray:
        single = points.astype(np.complex64)[:, None]
        closeness = softening / ((single.real - x) ** 2 + (single.imag - y) ** 2 + softening)
        total = (closeness * closeness * closeness) @ carried
        mean = (total[:, 0] + 1j * total[:, 1]) / total[:, 2]
        return mean / (abs(mean) ** 4 + 0.03) ** 0.25

    strides = len(STRIP_OFFSETS) // 2 // _STRIDE
    pace = _pace(base * roughness / radius)
    pace = np.interp(np.arange(count) * len(base) / count, range(len(base)), pace, period=len(base))
    stride = STEP * _STRIDE * np.outer([-1, 1], pace).ravel()
    fronts = [np.tile(starts, 2)]
    for _ in range(strides):
        fronts.append(fronts[-1] + stride * velocity(fronts[-1]))
    paths = np.array(fronts).T
    coarse = np.concatenate([paths[:count, :0:-1], paths[count:]], axis=1)
    places = np.arange(len(STRIP_OFFSETS)) / _STRIDE
    return along(coarse, np.tile(places, (count, 1)), per_row=True) * roughness + centre


def _pace(base: np.ndarray) -> np.ndarray:
    """Longer columns at sharp tips, where outlines fall short by most. `base` is in radii."""
    width = 0.35 * len(base) / polygons.length(base)
    rounded = ndimage.gaussian_filter1d(base, width, mode="wrap")
    bulge = polygons.dot(base - rounded, polygons.normals(rounded))
    return 1 + 12 * np.clip(ndimage.gaussian_filter1d(bulge, width / 3, mode="wrap") - 0.07, 0, 0.1)


def pin_columns(columns: Columns, paths: Sequence[np.ndarray]) -> tuple[np.ndarray, Splice]:
    """Each column's fixed offset (NaN where it is free), and the splice that makes it exact."""
    splice = Splice(columns.count, paths, [columns.locate(path)[0] for path in paths])
    pins = np.full(columns.count, np.nan)
    if paths:
        places, offsets = columns.locate(control_points(paths, columns.spacing / 2))
        claimed, half = np.flatnonzero(splice.claimed), columns.count / 2
        apart = abs((claimed[:, None] - places + half) % columns.count - half)
        pins[claimed] = offsets[apart.argmin(axis=1)]
    return pins, splice
