"""The default predictor: centre each region on the measured misalignment, and size it."""

from dataclasses import asdict, dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from ...files.models import Content, checked_array, checked_dimension
from ...progress import Progress
from ..matching.evidence import (
    PAIR_FEATURES,
    Evidence,
    PairEvidence,
    PointEvidence,
    gather_evidence,
)
from ..pair.registered import RegisteredPair
from ..regions.ellipsoids import gaussian_radius
from .failure import FailureNetwork
from .grading import WIDEST_REGION, Grade, grade_of
from .network import RegionNetwork

LEVELS = np.array([0.05, 0.25, 0.5, 0.7, 0.8, 0.85, 0.9, 0.95, 0.975, 0.99, 0.998])
REGIMES = ("local", "pooled")
LOCAL_FROM = 0.3  # the typical similarity from which single cells can be matched


def regime_of(pair: PairEvidence) -> str:
    """Whether the images share enough detail for local matches alone to measure the error."""
    return "local" if _similarity(pair) > LOCAL_FROM else "pooled"


def _similarity(pair: PairEvidence) -> float:
    return pair.features[PAIR_FEATURES.index("typical_similarity")]


class Allowance(NamedTuple):
    """For what no simulation shows."""

    factor: float = 1.0  # on every region's size
    pixels: float = 0.0  # the deviation with which two real scans fix a point
    unlike: float = 0.0  # more of that, in pixels, for images whose details are wholly unlike
    millimetres: float = 0.0  # the same for a site's own landmarks

    def added_to(self, covariances: np.ndarray, pair: PairEvidence) -> np.ndarray:
        likeness = np.clip(pair.features[PAIR_FEATURES.index("likeness")], 0, 1)
        # Between two modalities the details differ by nature, and the cells disagree on their sign.
        shortfall = (1 - likeness) * np.sqrt(pair.start.agreement)
        # The pooled network has learned from real scans of two modalities how unlike those are.
        is_local = min(_similarity(pair) / LOCAL_FROM, 1) ** 2
        unlike = self.unlike * shortfall**2 * is_local
        variance = self.pixels**2 + unlike**2 + (self.millimetres / pair.spacing) ** 2
        return self.factor**2 * covariances + variance * np.eye(covariances.shape[1])


@dataclass(frozen=True)
class ResidualModel:
    dimension: int
    networks: dict[str, RegionNetwork]  # for each of REGIMES
    failure: FailureNetwork
    radii: np.ndarray  # (LEVELS,): Mahalanobis radii
    allowance: Allowance
    summary: str = ""

    method = "residual"

    def predictor(self, pair: RegisteredPair, progress: Progress) -> "ResidualPredictor":
        return ResidualPredictor(self, gather_evidence(pair, progress))

    def regions(self, evidence: PointEvidence, pair: PairEvidence) -> tuple[np.ndarray, ...]:
        """Offsets and covariances in pixels, and whether a region is too wide to mean anything."""
        offsets, covariances = self.networks[regime_of(pair)].regions(evidence)
        covariances = self.allowance.added_to(covariances, pair)
        size = np.linalg.det(covariances) ** (0.5 / self.dimension) * self.radius(0.95)
        return offsets, covariances, ~(size <= WIDEST_REGION * pair.extent)

    def with_radii(self, radii: np.ndarray) -> Self:
        """Rescaled so that a Gaussian with the reported covariance has the same 95% region."""
        unit = np.interp(0.95, LEVELS, radii) / gaussian_radius(0.95, self.dimension)
        factor, *lengths = self.allowance
        return replace(
            self,
            networks={name: network.scaled(unit) for name, network in self.networks.items()},
            radii=radii / unit,
            allowance=Allowance(factor, *(float(length * unit) for length in lengths)),
        )

    def grade(self, pair: PairEvidence) -> Grade:
        return grade_of(pair, self.failure.log_odds(pair) > 0, self.regions(pair.body, pair)[2])

    def radius(self, level: float) -> float:
        """Interpolates the fitted radii against a Gaussian's, and keeps their ratio outside."""
        known, wanted = (gaussian_radius(at, self.dimension) for at in (LEVELS, level))
        within = np.clip(wanted, known[0], known[-1])
        return float(np.interp(within, known, self.radii) * wanted / within)

    def to_json(self) -> Content:
        return asdict(self) | {"levels": LEVELS.tolist(), "allowance": self.allowance._asdict()}

    @classmethod
    def from_json(cls, content: Content) -> Self:
        radii = checked_array(content["radii"], LEVELS.shape, positive=True)
        allowance = checked_array([content["allowance"][name] for name in Allowance._fields], (4,))
        if content["levels"] != LEVELS.tolist() or np.any(np.diff(radii) < 0) or allowance[0] <= 0:
            raise ValueError
        return cls(
            checked_dimension(content["dimension"]),
            {name: RegionNetwork.from_json(content["networks"][name]) for name in REGIMES},
            FailureNetwork.from_json(content["failure"]),
            radii,
            Allowance(*allowance.tolist()),
            str(content["summary"]),
        )


class ResidualPredictor:
    """A model bound to one matched pair. It works in that pair's grid pixels."""

    def __init__(self, model: ResidualModel, evidence: Evidence) -> None:
        self._model, self._evidence = model, evidence
        self.grade, self.reason = model.grade(evidence.pair)

    def predict(self, pixels: np.ndarray, mapped: np.ndarray) -> tuple[np.ndarray, ...]:
        return self._model.regions(self._evidence.at(pixels, mapped), self._evidence.pair)

    def radius(self, level: float) -> float:
        return self._model.radius(level)
