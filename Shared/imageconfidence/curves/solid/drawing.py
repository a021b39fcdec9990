"""What a user's voxels say of a structure: where they drew, and the shape that this suggests."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.interpolate import PchipInterpolator

from ...images import bounding_box
from ..geometry import raster

_SOLID_RUN = 5  # slices in a row, which nobody draws as a sample of the whole
_SOLID_SHARE = 0.75  # of the slices between the first and the last
_SMALLEST_SHEET = 12  # voxels


@dataclass(frozen=True)
class Drawing:
    mask: np.ndarray  # as given
    planes: Sequence[np.ndarray]  # by axis, the planes that were drawn on; none if it is complete
    spacing: np.ndarray

    @classmethod
    def of(cls, mask: np.ndarray, spacing: np.ndarray) -> "Drawing":
        box = bounding_box(mask)
        tight = mask[box].copy()
        rows, columns = _sheets(tight, 1), _sheets(tight, 2)
        tight[:, rows] = tight[:, :, columns] = False
        planes = [_used(tight), rows, columns]
        if not (rows.size or columns.size) and _is_solid(tight):
            return cls(mask, (), spacing)
        return cls(
            mask, [each + side.start for each, side in zip(planes, box, strict=True)], spacing
        )

    @property
    def is_complete(self) -> bool:
        return not self.planes

    @property
    def widest(self) -> float:
        """The radius of the largest section that was drawn, mm."""
        axes = [axis for axis, planes in enumerate(self.planes) if planes.size] or [0]
        areas = (
            np.moveaxis(self.mask, axis, 0).sum(axis=(1, 2)).max() / self.spacing[axis]
            for axis in axes
        )
        return float(np.sqrt(max(areas) * self.spacing.prod() / np.pi))

    def filled(self) -> np.ndarray:
        """The shape between the drawn planes, without a look at the image."""
        if self.is_complete:
            return self.mask
        axes = [axis for axis, planes in enumerate(self.planes) if planes.size]
        if len(axes) > 1:
            return np.where(self.known(self.mask.shape), self.mask, self._across(axes) < 0)
        sheets, steps = np.moveaxis(self.mask, axes[0], 0), np.delete(self.spacing, axes[0])
        filled = sheets.copy()
        for piece in _pieces(sheets):
            box = bounding_box(piece)
            part, used = piece[box], _used(piece[box])
            maps = np.array([_distances(part[index], steps) for index in used])
            for gap in np.flatnonzero(np.diff(used) > 1).tolist():
                filled[box][used[gap] + 1 : used[gap + 1]] |= _between(used, maps, gap)
        return np.moveaxis(filled, 0, axes[0])

    def known(self, shape: Sequence[int], corner: Sequence[int] = (0, 0, 0)) -> np.ndarray:
        """The voxels that the user has judged, on a box that has the mask's first at `corner`."""
        known = np.full(shape, self.is_complete)
        axes = [axis for axis, planes in enumerate(self.planes) if planes.size]
        for axis in axes:
            sheets, offset = np.moveaxis(known, axis, 0), corner[axis]
            pieces = _pieces(np.moveaxis(self.mask, axis, 0)) if len(axes) == 1 else []
            if len(pieces) < 2:
                sheets[self.planes[axis] + offset] = True
                continue
            # A slice that shows one piece says nothing of another that was drawn on other slices.
            owners = np.zeros(sheets.shape[1:], int)
            row, column = np.delete(corner, axis)
            for number, piece in enumerate(pieces, 1):
                owners[row:, column:][: piece.shape[1], : piece.shape[2]][piece.any(0)] = number
            nearest = ndimage.distance_transform_edt(owners == 0, None, False, True)
            owners = owners[tuple(nearest)]
            for number, piece in enumerate(pieces, 1):
                sheets[_used(piece) + offset] |= owners == number
        return known

    def _across(self, axes: Sequence[int]) -> np.ndarray:
        """Each direction's own distances, weighted by how near its planes are."""
        total, radius = np.zeros(self.mask.shape, np.float32), self.widest
        for axis in axes:
            planes, sheets = self.planes[axis], np.moveaxis(self.mask, axis, 0)
            maps = np.array([_distances(sheets[k], np.delete(self.spacing, axis)) for k in planes])
            for index, plane in enumerate(np.moveaxis(total, axis, 0)):
                shares = [np.interp(index, planes, planes == each) for each in planes]
                gap = abs(planes - index).min() * self.spacing[axis]
                past = gap * (not planes[0] < index < planes[-1])
                plane += (np.tensordot(shares, maps, 1) + past**2 / radius / 2) / (gap**2 + 1e-3)
        return total


def _used(mask: np.ndarray) -> np.ndarray:
    return np.flatnonzero(mask.any(axis=(1, 2)))


def _distances(section: np.ndarray, steps: np.ndarray) -> np.ndarray:
    padded = raster.signed_distance(np.pad(section, 1), (steps[1], steps[0]))
    return padded[1:-1, 1:-1].astype(np.float32)


def _between(used: np.ndarray, maps: np.ndarray, gap: int) -> np.ndarray:
    """By a monotone cubic through the distance maps, which bulges as round shapes do."""
    one, other, near = maps[gap] < 0, maps[gap + 1] < 0, slice(max(gap - 1, 0), gap + 3)
    indices, differs = np.arange(used[gap] + 1, used[gap + 1]), one != other
    between = np.repeat([one], len(indices), axis=0)
    between[:, differs] = PchipInterpolator(used[near], maps[near][:, differs])(indices) < 0
    return between


def _is_solid(mask: np.ndarray) -> bool:
    used = _used(max(_pieces(mask), key=np.count_nonzero))
    runs = np.split(used, np.flatnonzero(np.diff(used) > 1) + 1)
    is_dense = len(used) >= max(_SOLID_SHARE * (np.ptp(used) + 1), _SOLID_RUN - 1)
    return is_dense or min(map(len, runs)) >= _SOLID_RUN


def _sheets(mask: np.ndarray, axis: int) -> np.ndarray:
    """The planes across an axis that hold a broad outline, one or two voxels thick."""
    planes = np.pad(np.moveaxis(mask, axis, 0), ((2, 2), (0, 0), (0, 0)))
    cores = planes[:-2] & planes[1:-1] & planes[2:]
    thin = planes[2:-2] & ~(cores[:-2] | cores[1:-1] | cores[2:])
    # The tips of outlines on other planes are thin too, but in two directions.
    broad = thin[:, 1:] & thin[:, :-1]
    counts = np.count_nonzero(broad[:, :, 1:] & broad[:, :, :-1], axis=(1, 2))
    areas = np.count_nonzero(planes[2:-2], axis=(1, 2))
    if not np.any((counts >= np.maximum(0.3 * areas, _SMALLEST_SHEET)) & (areas > areas.max() / 2)):
        return np.zeros(0, int)
    return np.flatnonzero(counts > 0.2 * areas)


def _pieces(mask: np.ndarray) -> list[np.ndarray]:
    """Parts that lie side by side. One that follows another along the stack continues it."""
    shadows, count = ndimage.label(mask.any(axis=0), np.ones((3, 3)))
    if count == 1:
        return [mask]
    groups: list[tuple[list[int], set[int], np.ndarray]] = []
    found = [
        (number, _used(mask[:, *box] & (shadows[box] == number)), box)
        for number, box in enumerate(ndimage.find_objects(shadows), 1)
    ]
    for number, used, box in sorted(found, key=lambda each: -len(each[1])):
        span = set(range(used[0], used[-1] + 1))
        centre = np.array([(side.start + side.stop) / 2 for side in box])
        # One on the very slices of another tells of the same voxels, so it need not be apart.
        alike = [g for g in groups if not g[1] & span or g[1] == span == set(used.tolist())]
        if alike:
            numbers, spanned, _ = min(alike, key=lambda group: np.linalg.norm(group[2] - centre))
            numbers.append(number)
            spanned |= span
        else:
            groups.append(([number], span, centre))
    return [mask & np.isin(shadows, numbers) for numbers, _, _ in groups]
