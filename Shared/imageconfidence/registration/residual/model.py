"""The default predictor: centre each region on the measured misalignment, and size it."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from ...files.models import checked_array, checked_dimension
from ...progress import Progress
from ..matching.evidence import (
    CANDIDATES,
    EDGE_CORRELATION,
    FEATURES,
    NEGLIGIBLE,
    PAIR_FEATURES,
    Evidence,
    PointEvidence,
    gather_evidence,
    unit_trace,
)
from ..pair.registered import RegisteredPair
from ..regions.ellipsoids import gaussian_radius

LEVELS = np.array([0.05, 0.25, 0.5, 0.7, 0.8, 0.85, 0.9, 0.95, 0.975, 0.99, 0.998])
STRONG_WITHIN = 1.2  # pixels between any two matchers
FEATURE_LIMIT = 4.0  # deviations; nothing is extrapolated further from the training data
WIDEST_REGION = 30.0  # pixels of 95% radius; the largest offset that the model was fitted on
MOST_TOO_WIDE = 0.1  # of the anatomy, in a pair that still gets a percentage
GRADING_POINTS = 400


@dataclass(frozen=True)
class ResidualModel:
    """Linear models on standardised features; the last row of each is its intercept."""

    dimension: int
    means: np.ndarray  # (FEATURES,)
    deviations: np.ndarray
    gates: np.ndarray  # (FEATURES + 1, CANDIDATES): log weight of each candidate centre
    scale: np.ndarray  # (FEATURES + 2,): log size, with the candidates' spread first
    failure: np.ndarray  # (PAIR_FEATURES + 1,): log odds that the pair cannot be measured
    radii: np.ndarray  # (2, LEVELS): Mahalanobis radii for strong and for weak pairs
    allowance: np.ndarray  # for real anatomy: a factor on the size, and voxels added in quadrature
    summary: str = ""

    method = "residual"

    def predictor(self, pair: RegisteredPair, progress: Progress) -> "ResidualPredictor":
        return ResidualPredictor(self, gather_evidence(pair, progress), pair)

    def design(self, features: np.ndarray) -> np.ndarray:
        """Standardised features and a column of ones. The pair's features may come alone."""
        count = features.shape[1]
        scaled = (features - self.means[:count]) / self.deviations[:count]
        scaled = np.clip(scaled, -FEATURE_LIMIT, FEATURE_LIMIT)
        return np.column_stack([scaled, np.ones(len(scaled))])

    def centres(self, evidence: PointEvidence) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Offsets, region shapes of determinant one, and the design matrix of their size."""
        design, d = self.design(evidence.features), self.dimension
        weights = special.softmax(design @ self.gates, axis=1)
        offsets = np.einsum("nc,nci->ni", weights, evidence.candidates)
        apart = evidence.candidates - offsets[:, None]
        spread = (apart * weights[..., None]).swapaxes(1, 2) @ apart + NEGLIGIBLE**2 * np.eye(d)
        shapes = evidence.looseness + 0.7 * unit_trace(spread) + 0.6 * np.eye(d) / d
        shapes /= np.linalg.det(shapes)[:, None, None] ** (1 / d)
        return offsets, shapes, np.column_stack([np.log(np.einsum("nii->n", spread)) / 2, design])

    def regions(self, evidence: PointEvidence, grain: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Offsets and covariances in pixels. `grain` is the pair's graininess."""
        offsets, shapes, design = self.centres(evidence)
        factor, voxels = self.allowance
        size = factor * np.exp(design @ self.scale)
        # Matchers can agree and still be wrong, the more so the less alike the matched edges are.
        unlikeness = np.sqrt(np.maximum(1 - evidence.features[:, EDGE_CORRELATION], 0.05) / 0.1)
        floor = voxels**2 * unlikeness[:, None, None] * grain
        return offsets, shapes * size[:, None, None] ** 2 + floor

    def grade(self, body: PointEvidence, disagreements: np.ndarray, grain: np.ndarray) -> str:
        """The pair's grade, from the evidence at points spread over its anatomy."""
        grade = "strong" if disagreements[-1] <= STRONG_WITHIN else "weak"
        if (
            not len(body.features)
            or self.design(body.features[:1, :PAIR_FEATURES])[0] @ self.failure > 0
            or self.too_wide(self.regions(body, grain)[1], grade).mean() > MOST_TOO_WIDE
        ):
            return "unreliable"
        return grade

    def too_wide(self, covariances: np.ndarray, grade: str) -> np.ndarray:
        size = np.linalg.det(covariances) ** (0.5 / self.dimension)
        return size * self.radius(0.95, grade) > WIDEST_REGION

    def radius(self, level: float, grade: str) -> float:
        """Interpolates the fitted radii against a Gaussian's, and keeps their ratio outside."""
        known, wanted = (gaussian_radius(at, self.dimension) for at in (LEVELS, level))
        within = np.clip(wanted, known[0], known[-1])
        return float(np.interp(within, known, self.radii[int(grade != "strong")]) * wanted / within)

    @classmethod
    def from_json(cls, content: dict) -> "ResidualModel":
        radii = checked_array(content["radii"], (2, len(LEVELS)), positive=True)
        if np.any(np.diff(radii) < 0):
            raise ValueError
        return cls(
            checked_dimension(content["dimension"]),
            checked_array(content["means"], (FEATURES,)),
            checked_array(content["deviations"], (FEATURES,), positive=True),
            checked_array(content["gates"], (FEATURES + 1, CANDIDATES)),
            checked_array(content["scale"], (FEATURES + 2,)),
            checked_array(content["failure"], (PAIR_FEATURES + 1,)),
            radii,
            checked_array(content["allowance"], (2,), positive=True),
            str(content["summary"]),
        )


class ResidualPredictor:
    """A model bound to one matched pair. It works in that pair's grid pixels."""

    def __init__(self, model: ResidualModel, evidence: Evidence, pair: RegisteredPair) -> None:
        self._model, self._evidence, self._grain = model, evidence, pair.graininess()
        body = pair.grid.to_pixels(pair.body_points(GRADING_POINTS, np.random.default_rng(0)))
        self.grade = model.grade(evidence.at(body), evidence.disagreements, self._grain)
        closest, _, farthest = evidence.disagreements * pair.grid.spacing
        self.reason = {
            "strong": f"Three independent matchers typically agree within {farthest:.2g} mm.",
            "weak": f"Three independent matchers typically differ by {closest:.2g} to "
            f"{farthest:.2g} mm, so the regions are wider and less certain.",
            "unreliable": "The images do not match well enough to measure the error: the "
            "registration may have failed, the subjects may differ, or the images share too "
            "little detail.",
        }[self.grade]

    def predict(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        offsets, covariances = self._model.regions(self._evidence.at(pixels), self._grain)
        return offsets, covariances, self._model.too_wide(covariances, self.grade)

    def radius(self, level: float) -> float:
        return self._model.radius(level, self.grade)
