"""Per-slice summaries, and where the user's attention would help most."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..geometry import polygons
from ..inputs.constraints import CLICK_ERROR
from .contour import SampledContour
from .measures import Interval

AREA_LEVEL = 0.9


@dataclass(frozen=True)
class SliceSummary:
    label: int
    index: int
    outlined: bool
    area: Interval  # mm²
    uncertainty: float  # mm
    review_rank: int
    suggested_pin: np.ndarray
    effective_samples: float
    r_hat: float
    converged: bool

    def row(self) -> dict[str, object]:
        return {
            "Label": self.label,
            "Slice": self.index,
            "Outlined": "yes" if self.outlined else "no",
            "Area (mm2)": round(self.area.estimate, 1),
            "Area 5% (mm2)": round(self.area.low, 1),
            "Area 95% (mm2)": round(self.area.high, 1),
            "Uncertainty (mm)": round(self.uncertainty, 2),
            "Review rank": self.review_rank,
            "Effective samples": round(self.effective_samples),
            "R-hat": round(self.r_hat, 3),
            "Converged": "yes" if self.converged else "no",
        }


def best_pins(contours: Sequence[SampledContour], count: int) -> np.ndarray:
    offers = [
        (gain * contour.ring.presence, place)
        for contour in contours
        for gain, place in _offers(contour, count)
    ]
    return np.array([place for _, place in sorted(offers, key=lambda offer: -offer[0])[:count]])


def _offers(contour: SampledContour, count: int) -> list[tuple[float, np.ndarray]]:
    """The best pins in turn: the doubt that each would remove, and its place."""
    covariance = np.atleast_2d(np.cov(contour.positions, rowvar=False, ddof=0))
    weights = contour.lengths * contour.spreads / np.sqrt(np.diag(covariance) + 1e-12)
    pins = []
    for _ in range(count):
        variance = np.maximum(np.diag(covariance), 0)
        click = (CLICK_ERROR * contour.stack.pixel) ** 2
        explained = covariance**2 / (variance[:, None] + click)
        gains = (np.sqrt(variance) - np.sqrt(np.maximum(variance - explained, 0))) @ weights
        best = int(gains.argmax())
        shift = polygons.normals(contour.probes)[best] * np.median(contour.positions[:, best])
        place = contour.stack.to_world(np.array(contour.probes[best] + shift), contour.index)
        pins.append((float(gains[best]), place))
        covariance -= np.outer(covariance[best], covariance[best]) / (variance[best] + click)
    return pins


def summarise(
    groups: dict[tuple[int, int], list[SampledContour]], areas: dict[int, dict[int, np.ndarray]]
) -> list[SliceSummary]:
    """Slices are ranked by the area in doubt: at the boundary, or as a whole past an end."""
    need = {key: sum(map(_area_in_doubt, group)) for key, group in groups.items()}
    ranks = {key: rank for rank, key in enumerate(sorted(need, key=lambda key: -need[key]), 1)}
    return [
        SliceSummary(
            label,
            index,
            group[0].ring.outlined,
            Interval.of(areas[label][index], AREA_LEVEL),
            sum(contour.doubt for contour in group) / sum(contour.length for contour in group),
            ranks[label, index],
            best_pins(group, 1)[0],
            min(contour.convergence.effective_samples for contour in group),
            max(contour.convergence.r_hat for contour in group),
            all(contour.convergence.converged for contour in group),
        )
        for (label, index), group in groups.items()
    ]


def _area_in_doubt(contour: SampledContour) -> float:
    presence = contour.ring.presence
    return presence * contour.doubt + min(presence, 1 - presence) * float(contour.areas.mean())
