"""One interface over SimpleITK transforms and plain functions: apply, differentiate, invert."""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np
import SimpleITK as sitk

from ...errors import InputError
from ...images import Box, apply_matrix
from ...progress import Progress, silent

type Transform = sitk.Transform | Callable[[np.ndarray], np.ndarray]

POINTS_PER_CALL = 4000
NEWTON_STEPS = 30


class PointTransform:
    """A fixed-to-moving transform on arrays of points."""

    def __init__(self, transform: Transform, dimension: int) -> None:
        self.dimension = dimension
        self._matrix: np.ndarray | None = None
        if isinstance(transform, sitk.Transform):
            if transform.GetDimension() != dimension:
                raise InputError(
                    f"The transform is {transform.GetDimension()}D but the images are {dimension}D."
                )
            # A copy, so that the caller's later edits cannot change a finished match.
            self._transform = sitk.Transform(transform)
            if transform.IsLinear():
                corners = self._apply(np.vstack([np.eye(dimension), np.zeros(dimension)]))
                self._matrix = np.eye(dimension + 1)
                self._matrix[:-1] = np.column_stack([(corners[:-1] - corners[-1]).T, corners[-1]])
        elif callable(transform):
            self._transform = transform
        else:
            raise InputError(
                "The transform must be a SimpleITK transform or a function on points, "
                f"not {type(transform).__name__}."
            )

    @property
    def original(self) -> sitk.Transform | None:
        """The transform, if it was given as SimpleITK's."""
        return self._transform if isinstance(self._transform, sitk.Transform) else None

    def __call__(self, points: np.ndarray, progress: Progress = silent) -> np.ndarray:
        if self._matrix is not None:
            return apply_matrix(self._matrix, points)
        mapped = np.full(points.shape, np.nan)
        finite = np.flatnonzero(np.isfinite(points).all(axis=1))
        for start in range(0, len(finite), POINTS_PER_CALL):
            progress(start / len(finite), "Evaluating the transform")
            rows = finite[start : start + POINTS_PER_CALL]
            mapped[rows] = self._apply(points[rows])
        return np.where(np.isfinite(mapped), mapped, np.nan)

    def _apply(self, points: np.ndarray) -> np.ndarray:
        if isinstance(self._transform, sitk.Transform):
            mapped = list(map(self._transform.TransformPoint, points.tolist()))
            return np.reshape(mapped, points.shape)
        given = np.asarray(self._transform(points), dtype=float)
        if given.shape != points.shape:
            raise InputError(
                f"The transform returned shape {given.shape} for points of shape {points.shape}."
            )
        return given

    def jacobians(self, points: np.ndarray, mapped: np.ndarray, step: float) -> np.ndarray:
        """Forward differences, shaped (n, d, d); NaN where the transform is undefined."""
        columns = [self(points + step * axis) - mapped for axis in np.eye(self.dimension)]
        return np.stack(columns, axis=-1) / step

    def covers(self, points: np.ndarray) -> np.ndarray:
        """False outside the domain of a B-spline or a displacement field."""
        if hasattr(self._transform, "covers"):
            return np.asarray(self._transform.covers(points), dtype=bool)
        inside = np.ones(len(points), dtype=bool)
        for before, domain in self._domains:
            inside &= domain.holds(before(points))
        return inside

    @cached_property
    def _domains(self) -> list[tuple["PointTransform", Box]]:
        """Each warp's domain, after the steps before it. Kept, as finding them copies fields."""
        if not isinstance(self._transform, sitk.Transform):
            return []
        d, steps = self.dimension, list(_steps(self._transform))
        identity = sitk.TranslationTransform(d)
        return [
            (
                PointTransform(sitk.CompositeTransform([*reversed(steps[:index]), identity]), d),
                domain,
            )
            for index, step in enumerate(steps)
            if (domain := _domain(step))
        ]

    def invert(
        self, targets: np.ndarray, guesses: np.ndarray, scale: float, progress: Progress = silent
    ) -> np.ndarray:
        """Damped Newton steps from `guesses`, to a thousandth of `scale`; NaN on failure."""
        points = guesses.astype(float)
        mapped = self(points)
        miss = np.linalg.norm(mapped - targets, axis=1)
        damping = np.ones(len(points))
        for step in range(NEWTON_STEPS):
            rows = np.flatnonzero(miss > scale * 1e-3)
            if not rows.size:
                break
            progress(step / NEWTON_STEPS, "Inverting the transform")
            jacobians = self.jacobians(points[rows], mapped[rows], 0.1 * scale)
            moves = _solve_each(jacobians, targets[rows] - mapped[rows])
            trial = points[rows] + damping[rows, None] * moves
            landed = self(trial)
            trial_miss = np.linalg.norm(landed - targets[rows], axis=1)
            better = trial_miss < miss[rows]
            kept = rows[better]
            points[kept], mapped[kept] = trial[better], landed[better]
            miss[kept] = trial_miss[better]
            damping[rows] = np.where(better, np.minimum(2 * damping[rows], 1), damping[rows] / 3)
        points[~(miss <= scale * 1e-3)] = np.nan
        return points


def _solve_each(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Least-squares solutions that stay finite for singular or undefined matrices."""
    matrices = np.nan_to_num(matrices)
    transposed = matrices.swapaxes(1, 2)
    normal = transposed @ matrices + 1e-9 * np.eye(matrices.shape[2])
    return np.linalg.solve(normal, transposed @ np.nan_to_num(vectors)[..., None])[..., 0]


def _steps(transform: sitk.Transform) -> Iterator[sitk.Transform]:
    """The parts of a transform, in the order in which they apply."""
    transform = transform.Downcast()
    if isinstance(transform, sitk.CompositeTransform):
        for index in reversed(range(transform.GetNumberOfTransforms())):
            yield from _steps(transform.GetNthTransform(index))
    else:
        yield transform


def _domain(step: sitk.Transform) -> Box | None:
    if isinstance(step, sitk.DisplacementFieldTransform):
        return Box.of(step.GetDisplacementField())
    if not isinstance(step, sitk.BSplineTransform):
        return None
    d = step.GetDimension()
    edges = np.reshape(step.GetTransformDomainDirection(), (d, d))
    edges = edges * step.GetTransformDomainPhysicalDimensions()
    matrix = np.eye(d + 1)
    matrix[:d, :d], matrix[:d, d] = edges, step.GetTransformDomainOrigin() + edges.sum(axis=1) / 2
    return Box(matrix, (1,) * d)
