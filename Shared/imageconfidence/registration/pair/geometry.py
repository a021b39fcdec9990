"""Where points fall in a registered pair: in view or not, folded or not, and their inverses."""

from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from ...progress import Progress, silent
from ..regions.status import (
    FOLDING,
    NOT_INVERTIBLE,
    OK,
    OUTSIDE_DOMAIN,
    OUTSIDE_FIXED,
    OUTSIDE_MASK,
    OUTSIDE_MOVING,
    UNSET,
)
from . import lattice
from .registered import TRANSFORM_STEP, RegisteredPair


class Geometry:
    def __init__(self, pair: RegisteredPair) -> None:
        self._pair, self._grid = pair, pair.grid
        self._shape = pair.mapped.shape[1:]
        self._nodes = pair.grid.to_world(lattice.rows(lattice.nodes(self._shape, TRANSFORM_STEP)))

    def locate(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Fixed-space points as moving-space points, as grid pixels, and their status."""
        pair, grid = self._pair, self._grid
        mapped, pixels = pair.mapping(points), np.nan_to_num(grid.to_pixels(points))
        folded = np.linalg.det(np.nan_to_num(self._jacobians(points, mapped), nan=0)) <= 0
        in_view = grid.contains(pixels)
        masked = np.zeros(len(points), dtype=bool)
        if pair.near_mask is not None:
            near = lattice.sample(pair.near_mask[None].astype(np.float32), TRANSFORM_STEP, pixels)
            masked = (near[:, 0] < 0.5) | ~in_view
        undefined = np.isnan(mapped).any(axis=1) | ~pair.mapping.covers(np.nan_to_num(points))
        cases = {
            UNSET: np.isnan(points).any(axis=1),
            OUTSIDE_FIXED: ~pair.fixed_box.holds(points),
            OUTSIDE_DOMAIN: undefined,
            OUTSIDE_MOVING: ~pair.moving_box.holds(mapped) | ~(in_view | masked),
            OUTSIDE_MASK: masked,
            FOLDING: folded,
        }
        status = np.select(list(cases.values()), list(cases), OK).astype(object)
        return mapped, pixels, status

    def _jacobians(self, points: np.ndarray, mapped: np.ndarray) -> np.ndarray:
        return self._pair.mapping.jacobians(points, mapped, 0.05 * self._grid.spacing)

    def determinants(self, progress: Progress = silent) -> np.ndarray:
        """The Jacobian determinant on the transform's lattice; not above zero where it folds."""
        mapping, parts = self._pair.mapping, []
        for done, points in lattice.batches(self._nodes):
            progress(done, "Looking for folding")
            jacobians = self._jacobians(points, mapping(points))
            found = np.linalg.det(np.nan_to_num(jacobians))
            parts.append(np.where(np.isnan(jacobians).any(axis=(1, 2)), np.nan, found))
        return np.concatenate(parts).reshape(self._shape)

    def to_fixed(
        self, targets: np.ndarray, progress: Progress = silent
    ) -> tuple[np.ndarray, np.ndarray]:
        """Moving-space points in fixed space, with a status; NaN unless there is just one answer.

        Newton's method starts from several nodes that land near the target. Under a fold these lie
        on different sheets, and end in different places.
        """
        d, spacing = targets.shape[1], self._grid.spacing
        unset = np.isnan(targets).any(axis=1)
        _, nearest = self._landed.query(np.nan_to_num(targets), min(2 * 2**d, len(self._nodes)))
        starts = self._nodes[nearest]
        points = self._pair.mapping.invert(targets, starts[:, 0], spacing, progress)
        apart = np.linalg.norm(
            starts - np.where(np.isnan(points), starts[:, 0], points)[:, None], axis=2
        )
        farthest = starts[np.arange(len(starts)), apart.argmax(axis=1)]
        others = self._pair.mapping.invert(targets, farthest, spacing, progress)
        folded = np.linalg.norm(points - others, axis=1) > 0.25 * spacing
        points = np.where(np.isnan(points), others, points)
        lost = np.isnan(points).any(axis=1)
        jacobians = self._jacobians(points, self._pair.mapping(points))
        folded |= ~lost & (np.linalg.det(np.nan_to_num(jacobians)) <= 0)
        cases = {
            UNSET: unset,
            OUTSIDE_MOVING: ~self._pair.moving_box.holds(targets),
            NOT_INVERTIBLE: lost,
            FOLDING: folded,
        }
        status = np.select(list(cases.values()), list(cases), OK).astype(object)
        points[lost | folded] = np.nan
        return points, status

    @cached_property
    def _landed(self) -> KDTree:
        return KDTree(lattice.rows(self._pair.mapped))
