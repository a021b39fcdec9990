"""The scores of error regions against true positions."""

from collections.abc import Sequence

import numpy as np

from imageconfidence import ErrorReport
from imageconfidence.registration.defaults import TOLERANCE
from imageconfidence.registration.report import OK, UNRELIABLE_HERE
from imageconfidence.registration.residual.model import ResidualModel
from imageconfidence.registration.training.observations import Example

LARGE = 5.0  # mm
LEVELS = (0.5, 0.8, 0.9, 0.95, 0.99)
COLUMNS = [
    "Answered",
    "Error, and from our centre",
    "Hold at 50 / 80 / 90 / 95 / 99",
    "Worst pair",
    "Among errors over 5 mm",
    "Radius",
    "Good points that pass",
    "Passes that are wrong",
]
Judged = tuple[ErrorReport, np.ndarray]  # and the true positions


def judged(model: ResidualModel, example: Example) -> Judged:
    """The report that `match_pair` gives, with every point moved to the origin."""
    offsets, covariances, too_wide = model.regions(example.evidence, example.pair)
    (grade, reason), mm = model.grade(example.pair), example.pair.spacing
    status = np.where(too_wide | (grade == "unreliable"), UNRELIABLE_HERE, OK)
    origin, about = np.zeros_like(offsets), (grade, reason, "", model.method, model.radius)
    report = ErrorReport(origin, origin, offsets * mm, covariances * mm**2, status, *about)
    return report, example.offsets * mm


def scores(pairs: Sequence[Judged]) -> list[str]:
    """One cell for each of COLUMNS, over all points. All but the first are of those answered."""
    answered = np.concatenate([report.has_region() for report, _ in pairs])
    if not answered.any():
        return ["0", *"-" * (len(COLUMNS) - 1)]

    def pooled(values: list[np.ndarray]) -> np.ndarray:
        return np.concatenate(values)[answered]

    errors = pooled([np.linalg.norm(truth - r.points, axis=1) for r, truth in pairs])
    misses = pooled([np.linalg.norm(truth - r.centres, axis=1) for r, truth in pairs])
    held = {level: pooled([r.contains(truth, level) for r, truth in pairs]) for level in LEVELS}
    radii = pooled([r.radii().prod(axis=1) ** (1 / truth.shape[1]) for r, truth in pairs])
    passed = pooled([r.verdicts() == "pass" for r, _ in pairs])
    by_pair = [r.contains(truth)[r.has_region()] for r, truth in pairs]
    return [
        percent(answered),
        f"{errors.mean():.2f}, {misses.mean():.2f}",
        " / ".join(map(percent, held.values())),
        percent(min((inside for inside in by_pair if inside.size), key=np.mean)),
        percent(held[0.95][errors > LARGE]),
        f"{np.median(radii):.1f}",
        percent(passed[errors <= TOLERANCE]),
        percent(errors[passed] > TOLERANCE),
    ]


def percent(chosen: np.ndarray) -> str:
    return f"{100 * chosen.mean():.0f}" if chosen.size else "-"
