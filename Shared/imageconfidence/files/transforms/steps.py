"""The few kinds of step that every tool's transform is made of, and chains of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ...errors import InputError
from ...images import Box

PointMap = Callable[[np.ndarray], np.ndarray]
type Step = sitk.Transform | PointMap

TOOLS = ("fsl", "afni", "niftyreg", "greedy", "itk")
FIELD_UNITS = ("voxels", "voxels-kji")
RAS_FLIP = np.diag([-1.0, -1, 1, 1])  # From RAS to LPS, and back.


@dataclass
class Setting:
    """What a file leaves unsaid: the images that it joins, and what the user says of it."""

    fixed: sitk.Image | None = None
    moving: sitk.Image | None = None
    tool: str | None = None
    field_units: str | None = None
    # What the reader found, for checking the rest of the list:
    used_fsl: bool = False
    stages: tuple[Path, ...] = ()  # the files of an elastix chain

    def boxes(self, name: str, dimension: int = 3) -> tuple[Box, Box]:
        if self.fixed is None or self.moving is None:
            raise InputError(f"{name} can only be read with its fixed and moving images.")
        return resized(Box.of(self.fixed), dimension), resized(Box.of(self.moving), dimension)


def resized(box: Box, dimension: int) -> Box:
    """A plane as a volume of one slice, or the reverse."""
    matrix, d = np.eye(dimension + 1), min(dimension, len(box.size))
    matrix[:d, :d], matrix[:d, -1] = box.matrix[:d, :d], box.matrix[:d, -1]
    return Box(matrix, (*box.size, 1)[:dimension])


def affine(matrix: np.ndarray) -> sitk.Transform:
    """From a homogeneous matrix."""
    matrix = np.asarray_chkfinite(matrix)
    return sitk.AffineTransform(matrix[:-1, :-1].ravel().tolist(), matrix[:-1, -1].tolist())


def matrix_of(linear: sitk.Transform) -> np.ndarray:
    d = linear.GetDimension()
    origin, *ends = (linear.TransformPoint(point) for point in np.eye(d + 1, d, -1).tolist())
    matrix = np.eye(d + 1)
    matrix[:d, :d], matrix[:d, d] = np.subtract(ends, origin).T, origin
    return matrix


def grid_matrix(origin: np.ndarray, spacing: np.ndarray, direction: np.ndarray) -> np.ndarray:
    d = len(origin)
    matrix = np.eye(d + 1)
    matrix[:d, :d], matrix[:d, d] = np.reshape(direction, (d, d)) * spacing, origin
    return matrix


def grid_points(matrix: np.ndarray, size: Sequence[int]) -> np.ndarray:
    """Where each node lies, shaped (*size, d)."""
    return Box(matrix, tuple(size)).points(np.moveaxis(np.indices(size), 0, -1))


def field(matrix: np.ndarray, vectors: np.ndarray) -> sitk.DisplacementFieldTransform:
    """Displacements shaped (i, j, k, 3) or (i, j, 2), on the grid that `matrix` places."""
    in_itk_order = np.moveaxis(np.asarray_chkfinite(vectors).T, 0, -1)
    image = sitk.GetImageFromArray(np.ascontiguousarray(in_itk_order, float), isVector=True)
    return sitk.DisplacementFieldTransform(_placed(image, matrix))


def spline(matrix: np.ndarray, coefficients: np.ndarray, order: int = 3) -> sitk.Transform:
    """A B-spline whose coefficients are shaped and placed like a field's displacements."""
    components = np.ascontiguousarray(np.asarray_chkfinite(coefficients).T, float)
    if min(components.shape[1:]) <= order:
        raise ValueError("too few knots")
    images = [_placed(sitk.GetImageFromArray(values), matrix) for values in components]
    return sitk.BSplineTransform(images, order)


def spline_plus(
    bulk: np.ndarray, matrix: np.ndarray, coefficients: np.ndarray, order: int = 3
) -> sitk.Transform:
    """A x + b + u(x), which is the bulk applied to x + inv(A) u(x)."""
    inner = spline(matrix, coefficients @ np.linalg.inv(bulk[:-1, :-1]).T, order)
    return chained([inner, affine(bulk)])


def widened(matrix: np.ndarray, coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One more knot all round, for a spline that ends at the centres of the outer voxels."""
    d = len(matrix) - 1
    shift = grid_matrix(-np.ones(d), np.ones(d), np.eye(d))
    return matrix @ shift, np.pad(coefficients, [(1, 1)] * d + [(0, 0)], mode="edge")


def _placed(image: sitk.Image, matrix: np.ndarray) -> sitk.Image:
    axes = np.asarray_chkfinite(matrix)[:-1, :-1]
    spacing = np.linalg.norm(axes, axis=0)
    image.SetOrigin(matrix[:-1, -1].tolist())
    image.SetSpacing(spacing.tolist())
    image.SetDirection((axes / spacing).ravel().tolist())
    return image


def between(before: np.ndarray, step: Step, after: np.ndarray) -> Step:
    """A step that works in other coordinates, with the matrices that lead there and back."""
    return chained([affine(before), step, affine(after)])


def chained(steps: Sequence[Step]) -> Step:
    """The steps in the order in which they move a point."""
    if len(steps) == 1:
        return steps[0]
    transforms = [step for step in steps if isinstance(step, sitk.Transform)]
    if len({transform.GetDimension() for transform in transforms}) > 1:
        raise InputError("Some of the transforms are 2D and some are 3D.")
    if len(transforms) < len(steps):
        return lambda points: reduce(lambda moved, step: apply(step, moved), steps, points)
    composite = sitk.CompositeTransform(transforms[::-1])
    composite.FlattenTransform()
    return composite


def apply(step: Step, points: np.ndarray) -> np.ndarray:
    if isinstance(step, sitk.Transform):
        return np.reshape(list(map(step.TransformPoint, points.tolist())), points.shape)
    return step(points)
