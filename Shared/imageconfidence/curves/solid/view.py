"""The image round one structure, as the networks see it: on a lattice, and voxel by voxel."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from ...images import bounding_box
from .drawing import Drawing
from .lattice import Lattice, radius_of
from .network import MULTIPLE

Box = tuple[slice, ...]

CELLS_PER_RADIUS = 10
MARGIN, OPEN_MARGIN = 0.85, 1.3  # radii; the second where the drawing may stop short
SIGNED_CHANNELS, SIGNED_FEATURES = slice(1, 3), slice(0, 4)  # those that invert with the image
_MOST_CELLS = 400_000
_BINS = np.linspace(-6, 6, 49)


@dataclass(frozen=True)
class Contrast:
    """Grey values measured against the structure's own, so that their units do not matter."""

    centre: float
    spread: float  # inside
    difference: float  # the typical one to what is around
    odds: np.ndarray  # by bin, squashed

    @classmethod
    def of(cls, inside: np.ndarray, around: np.ndarray) -> "Contrast":
        centre = float(np.median(inside))
        spread = 1.48 * float(np.median(abs(inside - centre)))
        difference = max(float(abs(around - centre).mean()), spread) or 1.0
        spread = max(spread, 0.04 * difference)
        densities = []
        for values in (inside, around):
            places = np.clip(np.arcsinh((values - centre) / spread), _BINS[0], _BINS[-1])
            counts = np.histogram(places, _BINS)[0] / len(values)
            densities.append(ndimage.gaussian_filter1d(counts, 1.0, mode="constant") + 1e-3)
        return cls(centre, spread, difference, np.tanh(np.log(np.divide(*densities)) / 2.5))

    def fine(self, values: np.ndarray) -> np.ndarray:
        return np.tanh(values / np.float32(2.5 * self.spread))

    def broad(self, values: np.ndarray) -> np.ndarray:
        return np.tanh(values / np.float32(1.5 * self.difference))

    def likeness(self, values: np.ndarray) -> np.ndarray:
        return np.interp(np.arcsinh(values / self.spread), (_BINS[1:] + _BINS[:-1]) / 2, self.odds)


class View:
    """`box` is in the stack, and everything else on that box."""

    def __init__(
        self,
        drawing: Drawing,
        corner: Sequence[int],
        size: Sequence[int],
        read: Callable[[Box], np.ndarray],
        reaching: np.ndarray | None = None,
    ) -> None:
        """The drawing starts at `corner` of a stack of `size`. The box also holds `reaching`."""
        self.drawing, self.spacing = drawing, drawing.spacing
        filled = drawing.filled()
        volume = np.count_nonzero(filled) * self.spacing.prod()
        self.radius = max(radius_of(volume), 0.8 * drawing.widest)
        self.box = self._around(np.array(corner), size, reaching)
        self.corner = np.array([side.start for side in self.box])
        self.shape = tuple(side.stop - side.start for side in self.box)
        inner = np.array(corner) - self.corner
        margins = np.transpose([inner, self.shape - inner - filled.shape])
        self.given, self.filled = np.pad(drawing.mask, margins), np.pad(filled, margins)
        self.known = drawing.known(self.shape, inner.tolist())

        extent = self.spacing * self.shape
        self.cell = max(
            self.radius / CELLS_PER_RADIUS,
            0.4 * self.spacing.min(),
            float(np.cbrt(extent.prod() / _MOST_CELLS)),
        )
        cells = np.maximum(np.ceil(extent / self.cell / MULTIPLE - 0.3), 1) * MULTIPLE
        self.lattice = Lattice(self.shape, tuple(map(int, cells)), self.cell / self.spacing)
        self.occupancy = self.lattice.averaged(self.filled)
        self.grey = read(self.box)
        self.contrast = self._contrast()
        self.grey -= np.float32(self.contrast.centre)
        np.nan_to_num(self.grey, copy=False)

    def _around(self, corner: np.ndarray, size: Sequence[int], points: np.ndarray | None) -> Box:
        is_open = [planes.size > 0 for planes in self.drawing.planes] or [False] * 3
        margins = np.where(is_open, OPEN_MARGIN, MARGIN) * self.radius / self.spacing
        margins = np.maximum(margins, np.where(is_open, 3, 2))
        low, high = corner - margins, corner + self.drawing.mask.shape - 1 + margins
        if points is not None and len(points):
            low = np.minimum(low, points.min(axis=0) - margins / 2)
            high = np.maximum(high, points.max(axis=0) + margins / 2)
        return tuple(
            slice(max(int(np.floor(first)), 0), min(int(np.ceil(last)) + 1, count))
            for first, last, count in zip(low, high, size, strict=True)
        )

    @cached_property
    def _depth(self) -> np.ndarray:
        """In cells, positive inside the filled shape."""
        inside = self.occupancy > 0.5 * self.occupancy.max()
        depth = np.where(inside, _apart(~inside) - 0.5, 0.5 - _apart(inside))
        return np.where(abs(depth) < 0.6, self.occupancy - 0.5, depth)

    def _contrast(self) -> Contrast:
        step = max(int(self.lattice.steps[1:].min() / 2), 1)
        some = np.s_[:, ::step, ::step]
        near = self._depth > -0.5 * CELLS_PER_RADIUS
        nearest = [weights.argmax(axis=1) for weights in self.lattice.spreading()]
        shell = near[np.ix_(nearest[0], nearest[1][::step], nearest[2][::step])]
        box = bounding_box(self.given)
        inside = self.grey[box][self.given[box]]
        around = self.grey[some][shell & ~self.filled[some] & self.known[some]]
        inside, around = (values[np.isfinite(values)] for values in (inside, around))
        inside = inside if inside.size else np.zeros(1)
        return Contrast.of(inside, around if around.size else inside)

    def channels(self, others: np.ndarray | None, roughness: float | None) -> np.ndarray:
        """(channel, *cells), between -1 and 1. `others` is the mask of the other structures."""
        lattice, contrast = self.lattice, self.contrast
        grey = lattice.averaged(self.grey)
        variance = np.maximum(lattice.averaged(self.grey**2) - grey**2, 0)
        known, gaps = np.ones_like(grey), np.zeros_like(grey)
        if not self.drawing.is_complete:
            known = lattice.averaged(self.known)
            gaps, past = _apart(known > 0.25 * known.max()) / 6, self._past_ends()
            gaps = np.where(past > 0, -past, gaps)
        channels = [
            1.0,
            contrast.fine(grey),
            contrast.broad(grey),
            contrast.likeness(grey),
            np.tanh(np.sqrt(variance) / (contrast.spread + contrast.difference / 2)),
            2 * self.occupancy - 1,
            np.tanh(self._depth / 4),
            known,
            np.tanh(gaps),
            0.0 if others is None else lattice.averaged(others),
            *self._voxel_size,
            0.0 if roughness is None else 0.2 + 0.8 * np.tanh(roughness / self.radius / 0.15),
        ]
        covered = lattice.covered
        return np.array([covered * channel for channel in channels], np.float32)

    def _past_ends(self) -> np.ndarray:
        """How far each layer of cells lies beyond the outlined slices, in their widest gaps."""
        slices, *across = self.drawing.planes
        if len(slices) < 2 or any(planes.size for planes in across):
            return np.zeros(1)
        drawn = np.flatnonzero(self.given.any(axis=(1, 2)))
        heights = self.lattice.voxels(np.arange(self.lattice.shape[0])[:, None])[:, :1, None]
        return np.maximum(drawn[0] - heights, heights - drawn[-1]) / np.diff(drawn).max() / 2

    @property
    def _voxel_size(self) -> np.ndarray:
        sizes = np.array([self.spacing[0], np.sqrt(self.spacing[1:].prod())])
        return np.tanh(np.log(sizes / self.cell) / 2)

    def edge_zone(self, index: int) -> np.ndarray:
        """The pixels of a slice that lie within three voxels of the filled shape's surface."""
        planes = self.filled[max(index - 1, 0) : index + 2]
        return _grown(planes.any(axis=0)) & _grown(~planes.all(axis=0))

    def features(self, index: int, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """(feature, pixel) for some pixels of a slice. The slices on its two sides count alike."""
        window = np.s_[
            max(rows.min() - 6, 0) : rows.max() + 7, max(columns.min() - 6, 0) : columns.max() + 7
        ]
        width = len(range(*window[1].indices(self.shape[2])))
        flat = (rows - window[0].start) * width + columns - window[1].start
        sides = [max(index - 1, 0), min(index + 1, self.shape[0] - 1)]

        def at(plane: np.ndarray, blur: int = 0) -> np.ndarray:
            for _ in range(blur):
                plane = _smoothed(plane)
            return plane.ravel().take(flat)

        grey, contrast = self.grey[index][window], self.contrast
        shape = self.filled[index][window].astype(np.float32) * 2 - 1
        beside = [self.filled[side][window].astype(np.float32) for side in sides]
        smooth, soft = at(grey, 1), _smoothed(shape)
        features = np.empty((13, len(flat)), np.float32)
        features[:11] = [
            contrast.fine(at(grey)),
            contrast.fine(smooth),
            contrast.broad(smooth),
            contrast.broad(at(self.grey[sides[0]][window] + self.grey[sides[1]][window], 1) / 2),
            contrast.likeness(smooth),
            at(shape),
            at(soft),
            at(soft, 5),
            at(beside[0] + beside[1], 1) - 1,
            at(self.known[index][window]),
            at(self.known[sides[0]][window]) / 2 + at(self.known[sides[1]][window]) / 2,
        ]
        features[11:] = self._voxel_size[:, None]
        return features


def click_channels(shape: Sequence[int], clicks: Sequence[np.ndarray]) -> np.ndarray:
    """A peak at each point, in cells, of each list: inside, outside and on the boundary."""
    channels = np.zeros((len(clicks), *shape), np.float32)
    axes = np.ix_(*(np.arange(count, dtype=np.float32) for count in shape))
    for channel, points in zip(channels, clicks, strict=True):
        for point in points.astype(np.float32):
            squares = sum((axis - place) ** 2 for axis, place in zip(axes, point, strict=True))
            np.maximum(channel, 1 / (1 + squares / 4), out=channel)
    return channels


def drawn_surface(channels: np.ndarray) -> np.ndarray:
    """Weights over the cells where the user drew a boundary. They add up to one."""
    weights = (channels[0] ** 2 - channels[5] ** 2).clip(0) * channels[7] + np.float32(1e-9)
    return weights / weights.sum()


def _apart(mask: np.ndarray) -> np.ndarray:
    return np.asarray(ndimage.distance_transform_edt(~mask), np.float32)


def _grown(mask: np.ndarray | np.bool_) -> np.ndarray:
    """By three pixels each way. Shifts are ten times quicker than scipy's filter."""
    grown = np.array(mask)
    for plane in (grown, grown.T):
        for step in (1, 2):
            plane[step:] |= plane[:-step]
            plane[:-step] |= plane[step:]
    return grown


def _smoothed(plane: np.ndarray) -> np.ndarray:
    """By 1-2-1 along both axes, which is several times quicker than scipy's filters."""
    for _ in range(2):
        sums = 2 * plane
        sums[1:] += plane[:-1]
        sums[:-1] += plane[1:]
        sums[0] += plane[0]
        sums[-1] += plane[-1]
        plane = sums.T
    return plane / 16
