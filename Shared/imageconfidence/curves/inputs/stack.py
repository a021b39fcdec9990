"""An image seen as a stack of slices, with millimetre coordinates in their plane."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ...errors import InputError
from ...images import apply_matrix, grey_values, index_to_world, is_colour
from ..geometry import raster


@dataclass(frozen=True)
class Window:
    """A rectangle of a slice's pixels."""

    column: int
    row: int
    shape: tuple[int, int]
    spacing: tuple[float, float]

    @property
    def box(self) -> tuple[slice, slice]:
        rows, columns = self.shape
        return slice(self.row, self.row + rows), slice(self.column, self.column + columns)

    def within(self, outer: "Window") -> tuple[slice, slice]:
        column, row = self.column - outer.column, self.row - outer.row
        return Window(column, row, self.shape, self.spacing).box

    @classmethod
    def around(cls, windows: Sequence["Window"]) -> "Window":
        column, row = (min(getattr(w, name) for w in windows) for name in ("column", "row"))
        rows, columns = (max(w.box[axis].stop for w in windows) for axis in (0, 1))
        return cls(column, row, (rows - row, columns - column), windows[0].spacing)

    def part(self, box: tuple[slice, ...], shape: tuple[int, ...]) -> "Window":
        column, row = self.column + box[1].start, self.row + box[0].start
        return Window(column, row, (shape[0], shape[1]), self.spacing)

    def meets(self, other: "Window") -> bool:
        pairs = zip(self.box, other.box, strict=True)
        return all(a.start < b.stop and b.start < a.stop for a, b in pairs)

    def overlap(self, other: "Window") -> "Window":
        """Of two that meet."""
        column, row = max(self.column, other.column), max(self.row, other.row)
        rows, columns = (min(a.stop, b.stop) for a, b in zip(self.box, other.box, strict=True))
        return Window(column, row, (rows - row, columns - column), self.spacing)

    def flat_in(self, outer: "Window", pixels: np.ndarray) -> np.ndarray:
        """Flat indices of this window's pixels, as those of one that holds them."""
        rows, columns = np.divmod(pixels, max(self.shape[1], 1))
        return (rows + self.row - outer.row) * outer.shape[1] + columns + self.column - outer.column

    def to_pixels(self, points: np.ndarray) -> np.ndarray:
        x, y = self.spacing
        return points.real / x - self.column + 1j * (points.imag / y - self.row)

    def to_plane(self, pixels: np.ndarray) -> np.ndarray:
        x, y = self.spacing
        return (pixels.real + self.column) * x + 1j * (pixels.imag + self.row) * y


class Stack:
    """Slices along one index axis. A 2D image is a stack of one."""

    def __init__(self, image: sitk.Image, axis: int = 2) -> None:
        self.image = image
        self.dimension: int = image.GetDimension()
        self.axis = axis
        self._order = [*(a for a in range(3) if a != axis), axis]
        size, spacing = (*image.GetSize(), 1), (*image.GetSpacing(), 1.0)
        columns, rows, self.count = (size[a] for a in self._order)
        x, y = (spacing[a] for a in self._order[:2])
        self.spacing = (x, y)
        self.pixel = float(np.sqrt(x * y))
        self.whole = Window(0, 0, (rows, columns), self.spacing)
        d = self.dimension
        matrix, grid = np.eye(4), index_to_world(image)
        matrix[:d, :d], matrix[:d, 3] = grid[:d, :d], grid[:d, d]
        self.thickness = float(abs(np.linalg.det(matrix))) / (x * y)  # less under a gantry tilt
        self._to_world = matrix[:, [*self._order, 3]] / [x, y, 1, 1]
        self.directions = self._to_world[:3, :2]  # the plane's x and y, in LPS

    @property
    def size(self) -> tuple[int, int, int]:
        return self.count, *self.whole.shape

    @property
    def steps(self) -> np.ndarray:
        """In mm: between slices, rows and columns."""
        return np.array([self.thickness, *self.spacing[::-1]])

    def voxels_of(self, points: np.ndarray) -> np.ndarray:
        """World points as continuous (slice, row, column)."""
        places, heights = self.from_world(points)
        pixels = self.whole.to_pixels(places)
        return np.column_stack([heights, pixels.imag, pixels.real])

    def world_of(self, voxel: np.ndarray) -> np.ndarray:
        return self.to_world(self.whole.to_plane(np.array(voxel[2] + 1j * voxel[1])), voxel[0])

    def window_of(self, corner: np.ndarray, shape: Sequence[int]) -> Window:
        """Of a block of voxels, both given as (slice, row, column)."""
        return Window(int(corner[2]), int(corner[1]), (shape[1], shape[2]), self.spacing)

    def block(self, box: tuple[slice, ...]) -> np.ndarray:
        """A copy of the grey values, NaN where there is none."""
        voxels = self.arrange(sitk.GetArrayViewFromImage(self.image))[box]
        return np.ascontiguousarray(grey_values(voxels, is_colour(self.image)))

    def checksum(self, box: tuple[slice, ...]) -> int:
        voxels = self.arrange(sitk.GetArrayViewFromImage(self.image))[box]
        return zlib.crc32(np.ascontiguousarray(voxels).data)

    def arrange(self, voxels: np.ndarray) -> np.ndarray:
        """A view, indexed (slice, row, column), of an array on this image's grid."""
        return voxels[None] if self.dimension == 2 else np.moveaxis(voxels, 2 - self.axis, 0)

    def to_world(self, points: np.ndarray, index: float) -> np.ndarray:
        local = np.stack([points.real, points.imag, np.full(points.shape, index)], axis=-1)
        return apply_matrix(self._to_world, local)[..., : self.dimension]

    def from_world(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each point's place in the plane, and its continuous slice index."""
        padded = np.pad(points, ((0, 0), (0, 3 - self.dimension)))
        local = apply_matrix(np.linalg.inv(self._to_world), padded)
        return local[:, 0] + 1j * local[:, 1], local[:, 2]

    def window(self, points: np.ndarray, margin: float = 0.0) -> Window:
        """The pixels around some points, cut to the slice and never empty."""
        spans = []
        for values, step, count in zip(
            (points.real, points.imag), self.spacing, self.whole.shape[::-1], strict=True
        ):
            first = int(np.clip(np.floor((values.min() - margin) / step), 0, count - 1))
            last = int(np.clip(np.ceil((values.max() + margin) / step), first, count - 1))
            spans.append((first, last - first + 1))
        (column, columns), (row, rows) = spans
        return Window(column, row, (rows, columns), self.spacing)

    def holds(self, points: np.ndarray, inset: float = 0.0) -> np.ndarray:
        """Whether each point is inside the slice by at least `inset` pixels."""
        rows, columns = self.whole.shape
        away = self.whole.to_pixels(points) - complex(columns - 1, rows - 1) / 2
        return (abs(away.real) <= columns / 2 - inset) & (abs(away.imag) <= rows / 2 - inset)

    def locate_block(self, voxels: np.ndarray, corner: tuple[int, ...]) -> tuple[int, Window]:
        """The first slice and the window of a block whose first image index is `corner`."""
        column, row, first = ((*corner, 0)[a] for a in self._order)
        _, rows, columns = self.arrange(voxels).shape
        return first, Window(column, row, (rows, columns), self.spacing)

    def read(self, index: int, window: Window) -> np.ndarray:
        """Grey values, with each missing one replaced by its nearest neighbour."""
        voxels = self.arrange(sitk.GetArrayViewFromImage(self.image))[index][window.box]
        values = grey_values(voxels, is_colour(self.image))
        missing = np.isnan(values)
        if missing.all():
            raise InputError(f"The image holds no numbers around the outline on slice {index}.")
        if missing.any():
            nearest = ndimage.distance_transform_edt(
                missing, return_distances=False, return_indices=True
            )
            values = values[tuple(nearest)]
        return values

    def values_at(self, index: int, points: np.ndarray, blur: float, order: int) -> np.ndarray:
        """Grey values, up to a constant, after a Gaussian of `blur` millimetres."""
        window = self.window(points, 8 * blur + 4 * max(self.spacing))
        pixels = self.read(index, window).astype(float)
        widths = blur / np.array(self.spacing[::-1])
        pixels = ndimage.gaussian_filter(pixels - pixels.flat[0], widths, mode="nearest")
        return raster.values_at(pixels, window.to_pixels(points), order)

    def to_image(self, voxels: np.ndarray, first: int, window: Window, cropped: bool) -> sitk.Image:
        """An image of a block of slices: on its own box, or on the input's whole grid."""
        if self.dimension == 2:
            block = sitk.GetImageFromArray(voxels[0])
        else:
            block = sitk.GetImageFromArray(np.moveaxis(voxels, 0, 2 - self.axis))
        corner = np.array([window.column, window.row, first])[np.argsort(self._order)]
        corner = corner[: self.dimension].tolist()
        block.SetSpacing(self.image.GetSpacing())
        block.SetDirection(self.image.GetDirection())
        block.SetOrigin(self.image.TransformIndexToPhysicalPoint(corner))
        if cropped:
            return block
        full = sitk.Image(self.image.GetSize(), block.GetPixelID())
        full[tuple(slice(c, c + n) for c, n in zip(corner, block.GetSize(), strict=True))] = block
        full.CopyInformation(self.image)
        return full
