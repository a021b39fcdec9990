"""A matched pair, which answers any number of questions without matching again."""

from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

import numpy as np
import SimpleITK as sitk
from numpy.typing import ArrayLike

from ..errors import InputError
from ..points import as_points
from ..progress import Progress, part, silent
from .defaults import LEVEL
from .landmarks import Calibration
from .pair import lattice
from .pair.geometry import Geometry
from .pair.registered import TRANSFORM_STEP, RegisteredPair
from .regions.ellipsoids import mahalanobis, require_level
from .report import OK, UNRELIABLE_HERE, UNRELIABLE_PAIR, UNSET, ErrorReport

Landmarks = tuple[ArrayLike, ArrayLike]  # (fixed points, moving points)

MAP_NODES = 70_000
MAPS: dict[str, Callable[[ErrorReport, float], np.ndarray]] = {
    "error": lambda report, level: report.errors,
    "bound": lambda report, level: report.bounds(level),
    "variance": lambda report, level: np.einsum("nii->n", report.covariances),
}


class Predictor(Protocol):
    """A method bound to a pair, in the pair's grid pixels."""

    grade: str
    reason: str

    def predict(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Offsets, covariances, and whether each point is locally unreliable."""

    def radius(self, level: float) -> float:
        """The Mahalanobis radius of a region."""


class PairMatch:
    """Made by `match_pair`. Points are in millimetres, LPS.

    It keeps calling the transform, so a function must go on giving the same answers.
    """

    def __init__(
        self, pair: RegisteredPair, predictor: Predictor, method: str, hint: str, refusal: str
    ) -> None:
        self._pair, self._predictor, self._geometry = pair, predictor, Geometry(pair)
        self.method, self.hint = method, hint
        self.grade = "unreliable" if refusal else predictor.grade
        self.reason = refusal or predictor.reason
        self.dimension = len(pair.grid.origin)

    def report(
        self,
        points: ArrayLike,
        *,
        space: str = "fixed",
        landmarks: Landmarks | None = None,
        progress: Progress = silent,
    ) -> ErrorReport:
        """The regions at (n, d) `points` in the "fixed" or the "moving" image's space."""
        if space not in ("fixed", "moving"):
            raise InputError(f"The points' space must be fixed or moving, not {space}.")
        points = as_points(points, self.dimension)
        calibration = None if landmarks is None else self.calibrate(landmarks)
        parts = []
        for done, batch in lattice.batches(points):
            progress(done, "Predicting the error")
            if space == "moving":
                parts.append(self._from_moving(batch, part(progress, done, done)))
            else:
                parts.append(self._answer(batch))
        columns = [np.concatenate(column) for column in zip(*parts, strict=True)]
        points, mapped, offsets, covariances, status = columns
        about = self.grade, self.reason, self.hint, self.method, self._predictor.radius
        return ErrorReport(points, mapped, offsets, covariances, status, *about, calibration)

    def calibrate(self, landmarks: Landmarks) -> Calibration:
        """Compare landmark pairs, not used in the registration, with what was predicted."""
        fixed_points, moving_points = as_landmarks(landmarks, self.dimension)
        report = self.report(moving_points, space="moving")
        truth = fixed_points - report.points
        scores = mahalanobis(truth - report.offsets, report.covariances)
        status = np.where(np.isfinite(scores), OK, report.status)
        status[np.isnan(fixed_points).any(axis=1)] = UNSET
        measured = np.linalg.norm(truth, axis=1)
        return Calibration(measured, report.errors, scores, status, report.model_radius)

    def to_fixed(self, moving_points: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Points through the inverse transform, and each one's status. A failure is NaN."""
        return self._geometry.to_fixed(as_points(moving_points, self.dimension))

    def error_map(
        self,
        kind: str = "error",
        *,
        level: float = LEVEL,
        landmarks: Landmarks | None = None,
        reference: sitk.Image | None = None,
        progress: Progress = silent,
    ) -> sitk.Image:
        """The likely "error" or its "bound" in mm, or the "variance" per axis in mm².

        A float image in fixed space, NaN where there is no region. It has a coarse grid of its
        own, or that of `reference`.
        """
        if kind not in MAPS:
            raise InputError(f"The map must be one of {', '.join(MAPS)}, not {kind}.")
        require_level(level)
        grid = self._pair.grid
        step = int(np.ceil((np.prod(grid.shape) / MAP_NODES) ** (1 / grid.dimension)))
        shape = lattice.lattice_shape(grid.shape, step)
        calibration = None if landmarks is None else self.calibrate(landmarks)
        parts = []
        for done, pixels in lattice.batches(lattice.rows(lattice.nodes(shape, step))):
            progress(done, "PointTransform the error")
            points = grid.to_world(np.minimum(pixels, np.array(grid.shape) - 1))
            report = replace(self.report(points), calibration=calibration)
            parts.append(np.where(report.has_region(level), MAPS[kind](report, level), np.nan))
        values = np.concatenate(parts).reshape(shape)
        if kind == "variance":
            values = (values - np.trace(self._across_slice())) / grid.dimension
        return self._image(values, step, reference)

    def folding_map(
        self, *, reference: sitk.Image | None = None, progress: Progress = silent
    ) -> sitk.Image:
        """The transform's Jacobian determinant: at or below zero where it folds."""
        return self._image(self._geometry.determinants(progress), TRANSFORM_STEP, reference)

    def body_points(self, count: int = 1000) -> np.ndarray:
        """Up to `count` fixed-space points, spread over the anatomy that both images show."""
        return self._pair.body_points(count, np.random.default_rng(0))

    def _image(self, values: np.ndarray, step: int, reference: sitk.Image | None) -> sitk.Image:
        thickness = float(np.sqrt(12 * np.trace(self._across_slice())))
        image = self._pair.grid.image(values.astype(np.float32), step, thickness)
        if reference is None:
            return image
        return sitk.Resample(image, reference, sitk.Transform(), sitk.sitkLinear, np.nan)

    def _across_slice(self) -> np.ndarray:
        """A single slice cannot show an error across itself: take it as uniform in the slice."""
        box = self._pair.fixed_box
        across = box.matrix[:-1, :-1][:, np.array(box.size) == 1]
        return across @ across.T / 12

    def _answer(self, points: np.ndarray) -> tuple[np.ndarray, ...]:
        grid = self._pair.grid
        mapped, pixels, status = self._geometry.locate(points)
        measured = status == OK
        shifts, spreads, unreliable = self._predictor.predict(pixels[measured])
        offsets = np.full(points.shape, np.nan)
        covariances = np.full((*points.shape, self.dimension), np.nan)
        offsets[measured] = (
            pixels[measured] + shifts - grid.to_pixels(points[measured])
        ) @ grid.axes.T
        covariances[measured] = grid.axes @ spreads @ grid.axes.T + self._across_slice()
        status[measured] = (
            UNRELIABLE_PAIR
            if self.grade == "unreliable"
            else np.where(unreliable, UNRELIABLE_HERE, OK).tolist()
        )
        return points, mapped, offsets, covariances, status

    def _from_moving(self, targets: np.ndarray, progress: Progress) -> tuple[np.ndarray, ...]:
        points, inversion = self._geometry.to_fixed(targets, progress)
        _, _, offsets, covariances, status = self._answer(points)
        return points, targets, offsets, covariances, np.where(inversion == OK, status, inversion)


def as_landmarks(landmarks: Landmarks, dimension: int) -> tuple[np.ndarray, np.ndarray]:
    if not hasattr(landmarks, "__len__") or len(landmarks) != 2:
        raise InputError("The landmarks must be a pair: fixed points, then moving points.")
    fixed = as_points(landmarks[0], dimension, "fixed landmarks")
    moving = as_points(landmarks[1], dimension, "moving landmarks")
    if len(fixed) != len(moving):
        raise InputError(f"There are {len(fixed)} fixed landmarks but {len(moving)} moving ones.")
    return fixed, moving
