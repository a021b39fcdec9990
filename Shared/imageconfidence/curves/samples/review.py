"""Per-slice summaries, and where the user's attention would help most."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from ...words import rounded
from ..geometry import polygons
from ..inputs.constraints import CLICK_ERROR
from ..inputs.stack import Stack
from .contour import SampledContour
from .measures import Interval
from .sections import Section

AREA_LEVEL = 0.9


@dataclass(frozen=True)
class SliceSummary:
    label: int
    index: int
    outlined: bool
    area: Interval  # mm²
    uncertainty: float  # mm
    suggested_pin: np.ndarray
    effective_samples: float
    r_hat: float
    converged: bool
    doubt: float  # the boundary's spread, summed along it: mm²
    review_rank: int = 0


def table(summaries: Sequence[SliceSummary]) -> list[dict[str, object]]:
    areas = rounded([each.area for each in summaries], 1).tolist()
    widths = rounded([each.uncertainty for each in summaries], 2, 2).tolist()
    return [
        {
            "Label": each.label,
            "Slice": each.index,
            "Outlined": "yes" if each.outlined else "no",
            **dict(zip(("Area (mm2)", "Area 5% (mm2)", "Area 95% (mm2)"), area, strict=True)),
            "Uncertainty (mm)": width,
            "Review rank": each.review_rank,
            "Effective samples": round(each.effective_samples),
            "R-hat": round(each.r_hat, 3),
            "Converged": "yes" if each.converged else "no",
        }
        for each, area, width in zip(summaries, areas, widths, strict=True)
    ]


def best_pins(contours: Sequence[SampledContour], count: int) -> np.ndarray:
    offers = [offer for contour in contours for offer in _offers(contour, count)]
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


def of_contours(group: Sequence[SampledContour], areas: np.ndarray) -> SliceSummary:
    """For one structure's contours on a slice."""
    doubt = sum(contour.doubt for contour in group)
    return SliceSummary(
        *group[0].ring.place,
        True,
        Interval.of(areas, AREA_LEVEL),
        doubt / sum(contour.length for contour in group),
        best_pins(group, 1)[0],
        min(contour.convergence.effective_samples for contour in group),
        max(contour.convergence.r_hat for contour in group),
        all(contour.convergence.converged for contour in group),
        doubt,
    )


def of_section(
    stack: Stack, label: int, index: int, outlined: bool, section: Section
) -> SliceSummary:
    """The samples of a whole structure are independent, so all of them count."""
    share = np.pad(section.share, 1)
    variance = share * (1 - share)
    # Gini's mean difference again, and the samples' mean length by the coarea formula.
    doubt = float(np.sqrt(np.pi) * variance.sum() * stack.pixel**2)
    length = np.hypot(*np.gradient(share, *stack.steps[1:])).sum() * stack.pixel**2
    merit = ndimage.uniform_filter(variance, max(len(share) // 6, 3)) * variance + 1e-9 * share
    row, column = np.unravel_index(merit.argmax(), merit.shape)
    place = np.array(complex(column - 1, row - 1))
    area = Interval.of(section.areas * stack.pixel**2, AREA_LEVEL)
    pin = stack.to_world(section.window.to_plane(place), index)
    return SliceSummary(
        label, index, outlined, area, doubt / length, pin, len(section.areas), 1.0, True, doubt
    )


def ranked(summaries: Sequence[SliceSummary]) -> list[SliceSummary]:
    ranks = np.argsort([-summary.doubt for summary in summaries], kind="stable").argsort() + 1
    return [replace(s, review_rank=k) for s, k in zip(summaries, ranks.tolist(), strict=True)]
