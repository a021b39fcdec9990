"""The places where a registration is beyond its tolerance."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from .error_field import ErrorField
from .pair.registered import RegisteredPair
from .tables import Row, number


@dataclass(frozen=True)
class Finding:
    """A connected part of the anatomy whose likeliest error is over the tolerance."""

    position: np.ndarray  # (d,) in fixed space, mm, LPS: where the error is surely largest
    offset: np.ndarray  # (d,) mm: from there to where that anatomy truly lies
    error: float  # mm, there
    volume: float  # mm³, or mm² on a slice
    size: float  # mm across a ball, or a disc, as large

    def __str__(self) -> str:
        place = ", ".join(f"{value:.0f}" for value in self.position)
        return (
            f"Off by {self.error:.1f} mm at ({place}) LPS, in a region {self.size:.0f} mm across."
        )


def find(pair: RegisteredPair, errors: ErrorField, tolerance: float, level: float) -> list[Finding]:
    """Worst first. A region counts only if some of it fails at this level of confidence."""
    report, d = errors.report, pair.grid.dimension
    known = errors.known(level)
    body = pair.body_on(errors.step, known.shape)
    over = errors.on_lattice(np.linalg.norm(report.offsets, axis=1) > tolerance)
    regions, _ = ndimage.label(over & body & known, np.ones((3,) * d))
    regions, least = regions.ravel(), np.nan_to_num(report.least_errors(level))
    volumes = np.bincount(regions) * (errors.step * pair.grid.spacing) ** d
    failing = np.unique(regions[(least > tolerance) & (regions > 0)])
    if not failing.size:
        return []
    rows = np.ravel(ndimage.maximum_position(least, regions, failing))
    sizes, likely = (2 * d * volumes / np.pi) ** (1 / d), report.errors
    found = [
        Finding(
            report.points[row], report.offsets[row], likely[row], volumes[region], sizes[region]
        )
        for region, row in zip(failing, rows, strict=True)
    ]
    return sorted(found, key=lambda finding: -finding.error)


def finding_rows(findings: Sequence[Finding]) -> list[Row]:
    """For a table or a CSV file."""
    return [
        {
            "finding": rank,
            "error_mm": number(finding.error),
            "size_mm": number(finding.size),
            **{f"{axis}_lps": number(v) for axis, v in zip("xyz", finding.position, strict=False)},
        }
        for rank, finding in enumerate(findings, start=1)
    ]


def findings_summary(findings: Sequence[Finding], tolerance: float) -> list[str]:
    """A sentence, if there are any."""
    if not findings:
        return []
    count = "One region is" if len(findings) == 1 else f"{len(findings)} regions are"
    worst = findings[0]
    return [
        f"{count} off by more than {tolerance:g} mm. The worst is {worst.size:.0f} mm across, "
        f"and off by up to {worst.error:.1f} mm."
    ]
