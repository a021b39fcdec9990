"""The fixed image and the registered moving image, side by side on one grid."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ...images import Box
from . import lattice
from .grid import WorkingGrid
from .transforms import PointTransform

TRANSFORM_STEP = 4  # pixels between the points at which the transform is evaluated
ANATOMY = 1.4  # mm; about the grid spacing of the pairs that the allowance was fitted on


@dataclass(frozen=True)
class RegisteredPair:
    grid: WorkingGrid
    mapping: PointTransform
    fixed_box: Box
    moving_box: Box
    fixed: np.ndarray  # intensities in 0..1
    moving: np.ndarray  # the same, through the transform
    overlap: np.ndarray  # where both images have data
    valid: np.ndarray  # the same, inside the mask
    mapped: np.ndarray  # the transform's values on the lattice of TRANSFORM_STEP
    near_mask: np.ndarray | None  # on that lattice

    def graininess(self) -> np.ndarray:
        """Squared lengths, as a matrix in grid pixels, below which anatomy cannot be located.

        Half comes from the two images' voxels. The rest is a pixel, or ANATOMY mm on a fine grid.
        """
        to_pixels = np.linalg.pinv(self.grid.axes)
        edges = [to_pixels @ box.matrix[:-1, :-1] for box in (self.fixed_box, self.moving_box)]
        voxels = (edges[0] @ edges[0].T + edges[1] @ edges[1].T) / 2
        anatomy = np.clip(ANATOMY / self.grid.spacing, 1, 3)
        return (voxels + anatomy**2 * np.eye(len(voxels))) / 2

    def body_points(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Random fixed-space points inside the outline of what the fixed image shows."""
        step = 2 if self.grid.dimension == 2 else 4
        values, valid = lattice.pool(self.fixed, step), lattice.pool(self.valid, step) > 0.99
        rim = np.concatenate([values[[0, -1]].ravel(), values[:, [0, -1]].ravel()])
        apart = values - np.percentile(rim, 25) if np.median(rim) < 0.7 else np.median(rim) - values
        body = apart > 0.25 * np.square(apart).sum() / (np.abs(apart).sum() + 1e-12)
        # Slice by slice, so that a lung that the volume cuts open is still filled.
        plane = ndimage.generate_binary_structure(2, 1).reshape(3, 3, *[1] * (body.ndim - 2))
        body = ndimage.binary_fill_holes(body, plane) & valid
        cells = np.argwhere(body if body.any() and self.near_mask is None else valid)
        cells = cells[rng.permutation(len(cells))[:count]]
        pixels = (cells + rng.random(cells.shape)) * step - 0.5
        return self.grid.to_world(np.minimum(pixels, np.array(self.grid.shape) - 1))
