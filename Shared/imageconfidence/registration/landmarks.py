"""Conformal calibration of the regions by the user's own landmark pairs."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from .defaults import LEVEL
from .regions.ellipsoids import require_level
from .tables import Row, labelled, number


def pairs_needed(level: float) -> int:
    """The fewest landmark pairs that can vouch for a confidence level."""
    require_level(level)
    return max(math.ceil(level / (1 - level) - 1e-9), 1)


def conformal_radius(scores: np.ndarray, level: float) -> float:
    """A radius that holds a further score with probability `level`; infinite with too few."""
    rank = _rank(len(scores), level)
    return float(np.sort(scores)[rank - 1]) if rank <= len(scores) else math.inf


def _rank(count: int, level: float) -> int:
    return max(math.ceil((count + 1) * level - 1e-9), 1)


@dataclass(frozen=True)
class Calibration:
    """One entry per landmark pair, in the order given; NaN where a pair could not be used."""

    measured: np.ndarray  # the registration's error in mm, by the landmarks
    predicted: np.ndarray  # the same, from the images alone
    scores: np.ndarray  # Mahalanobis distance of the truth from the region's centre
    status: np.ndarray
    model_radius: Callable[[float], float]  # for a level, from the images alone

    @property
    def used(self) -> np.ndarray:
        return np.isfinite(self.scores)

    @property
    def count(self) -> int:
        return int(self.used.sum())

    def calibrates(self, level: float = LEVEL) -> bool:
        """Whether there are enough pairs for this level. Fewer can only widen the regions."""
        return self.count >= pairs_needed(level)

    def radius(self, level: float) -> float:
        scores = self.scores[self.used]
        if self.calibrates(level):
            return max(conformal_radius(scores, level), 1e-6)
        return float(scores.max(initial=self.model_radius(level)))

    def leave_one_out(self, level: float = LEVEL) -> float:
        """The share of pairs inside the region that the others set; NaN with too few others.

        It depends on the count alone, ties aside, so it says nothing about the registration.
        """
        if self.count <= pairs_needed(level):
            return math.nan
        scores = np.sort(self.scores[self.used])
        rank = _rank(len(scores) - 1, level)
        # Leaving out a score at or below the rank moves the next one into its place.
        limits = np.where(np.arange(len(scores)) < rank, scores[rank], scores[rank - 1])
        return float(np.mean(scores <= limits))

    def summary(self, level: float = LEVEL) -> str:
        percent, needed = f"{100 * level:g}%", pairs_needed(level)
        # The one figure here that tests the model: after resizing, the level holds by design.
        held = int(np.sum(self.scores <= self.model_radius(level)))
        text = (
            f"{self.count} of {len(self.scores)} landmark pairs are usable, and the images alone "
            f"placed {held} of them within the regions; "
        )
        if not self.calibrates(level):
            return text + f"{percent} needs {needed}, so these can only widen the regions."
        return text + f"{percent} needs {needed}, so they set the regions' size."

    def rows(self, labels: Sequence[str] | None = None) -> list[Row]:
        """Measured beside predicted error, one row per pair."""
        return [
            {
                "label": label,
                "measured_mm": number(self.measured[index]),
                "predicted_mm": number(self.predicted[index]),
                "status": str(self.status[index]),
            }
            for index, label in enumerate(labelled(labels, len(self.scores)))
        ]
