"""Regular 3D grids of voxels, and boxes cut from them."""

from itertools import product

import numpy as np
import SimpleITK as sitk

from .images import Box


class VoxelGrid(Box):
    @classmethod
    def around(cls, points: np.ndarray, axes: np.ndarray, anchor: np.ndarray) -> "VoxelGrid":
        """The smallest grid that holds the points, with a voxel centred on `anchor`.

        The columns of `axes` are its three voxel steps.
        """
        matrix = np.eye(4)
        matrix[:3, :3], matrix[:3, 3] = axes, anchor
        unbounded = cls(matrix, (1, 1, 1))
        index = np.rint(unbounded.indices(points)).astype(int)
        return unbounded.box(index.min(axis=0), index.max(axis=0) + 1)

    @classmethod
    def joining(cls, boxes: list["VoxelGrid"]) -> "VoxelGrid":
        """The smallest grid that holds several boxes cut from one grid."""
        corners, matrix = np.vstack([box.lattice(2) for box in boxes]), boxes[0].matrix
        return cls.around(corners, matrix[:3, :3], matrix[:3, 3])

    @property
    def spacing(self) -> np.ndarray:
        return np.linalg.norm(self.matrix[:3, :3], axis=0)

    @property
    def directions(self) -> np.ndarray:
        return self.matrix[:3, :3] / self.spacing

    @property
    def normals(self) -> np.ndarray:
        """Rows: the unit normal of the slices stacked along each axis."""
        rows = np.linalg.inv(self.matrix[:3, :3])
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    @property
    def is_sheared(self) -> bool:
        return not np.allclose(self.directions.T @ self.directions, np.eye(3), atol=1e-3)

    def lattice(self, count: int) -> np.ndarray:
        """`count` evenly spaced points along each axis, from the first voxel to the last."""
        along = [np.linspace(0, size - 1, count) for size in self.size]
        return self.points(np.array(list(product(*along))))

    def box(self, first: np.ndarray, stop: np.ndarray) -> "VoxelGrid":
        matrix = self.matrix.copy()
        matrix[:3, 3] = self.points(first)
        return VoxelGrid(matrix, tuple(int(n) for n in stop - first))

    def span(self, points: np.ndarray, margin: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
        """`(first, stop)` of the voxels within `margin` mm of the points' bounding box."""
        index, pad = self.indices(points), margin / self.spacing
        first = np.clip(np.floor(index.min(axis=0) - pad), 0, self.size)
        stop = np.clip(np.ceil(index.max(axis=0) + pad) + 1, 0, self.size)
        return first.astype(int), stop.astype(int)

    def resample(self, image: sitk.Image, interpolator: int, outside: float = 0) -> sitk.Image:
        placement = self.matrix[:3, 3], self.spacing, self.directions.ravel()
        origin, spacing, direction = (part.tolist() for part in placement)
        identity = sitk.Transform()
        return sitk.Resample(
            image, self.size, identity, interpolator, origin, spacing, direction, outside
        )

    def image(self, voxels: np.ndarray) -> sitk.Image:
        image = sitk.GetImageFromArray(voxels, isVector=voxels.ndim == 4)
        image.SetSpacing(self.spacing.tolist())
        image.SetDirection(self.directions.ravel().tolist())
        image.SetOrigin(self.matrix[:3, 3].tolist())
        return image


def square_axes(grid: VoxelGrid, axis: int, normal: np.ndarray) -> np.ndarray:
    """Perpendicular voxel steps like the grid's own, with the one for `axis` along `normal`."""
    normal = normal * np.sign(normal @ grid.directions[:, axis])
    across, down = (axis + 1) % 3, (axis + 2) % 3
    directions = np.empty((3, 3))
    directions[:, axis] = normal
    first = grid.directions[:, across] - (grid.directions[:, across] @ normal) * normal
    directions[:, across] = first / np.linalg.norm(first)
    second = np.cross(normal, directions[:, across])
    directions[:, down] = second * np.sign(second @ grid.directions[:, down])
    return directions * grid.spacing
