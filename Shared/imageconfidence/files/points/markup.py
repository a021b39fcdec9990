"""A point list or curve, whichever file it came from."""

from dataclasses import dataclass, replace

import numpy as np

from ...errors import InputError
from ..labels import tidy_label

CLOSED_CURVE, OPEN_CURVE, POINT_LIST = "ClosedCurve", "Curve", "Fiducial"
POINTS_PER_SPAN = 10
FLAT_WITHIN_MM = 0.5


@dataclass(frozen=True)
class Markup:
    """Positions are LPS millimetres, shaped (n, d). A point that is not placed is NaN."""

    positions: np.ndarray
    labels: list[str]  # empty where the file has none
    kind: str = POINT_LIST

    @property
    def is_placed(self) -> np.ndarray:
        return ~np.isnan(self.positions).any(axis=1)

    def select(self, indices: np.ndarray) -> "Markup":
        labels = [self.labels[index] for index in indices]
        return replace(self, positions=self.positions[indices], labels=labels)

    def labelled(self) -> "Markup":
        """With tidy labels, and its number for a point that has none."""
        labels = [tidy_label(label) or str(row + 1) for row, label in enumerate(self.labels)]
        return replace(self, labels=labels)

    def placed(self) -> "Markup":
        return self.select(np.flatnonzero(self.is_placed))

    def in_dimension(self, dimension: int, name: str) -> "Markup":
        if self.positions.shape[1] < dimension:
            raise InputError(f"{name} has no z column, but the image is 3D.")
        heights = self.positions[self.is_placed, dimension:]
        if heights.size and np.ptp(heights) > FLAT_WITHIN_MM:
            raise InputError(f"The points of {name} differ in z, but the image is 2D.")
        return replace(self, positions=self.positions[:, :dimension])

    def line(self) -> np.ndarray:
        """The line Slicer draws: a cubic spline for a curve, and straight edges otherwise."""
        from scipy.interpolate import CubicSpline

        points = self.placed().positions
        if self.kind not in (CLOSED_CURVE, OPEN_CURVE) or len(points) < 3:
            return points
        closed = self.kind == CLOSED_CURVE
        if closed:
            points = np.vstack([points, points[:1]])
        knots = np.arange(len(points))
        spline = CubicSpline(knots, points, bc_type="periodic" if closed else "clamped")
        return spline(np.arange(knots[-1] * POINTS_PER_SPAN + (not closed)) / POINTS_PER_SPAN)


def to_lps(positions: np.ndarray, space: str, name: str) -> np.ndarray:
    """The one place where a file's RAS becomes LPS."""
    if space.upper() not in ("LPS", "RAS"):
        raise InputError(f"{name} is in {space!r} coordinates; only LPS and RAS can be read.")
    return positions * ((-1, -1, 1)[: positions.shape[1]] if space.upper() == "RAS" else 1)
