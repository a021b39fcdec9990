"""The method of Allison, Watanabe and Avasarala: regress the error's Gaussian on similarity."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement

import numpy as np
from scipy.spatial.distance import cdist

from ...errors import InputError
from ...files.models import Content, checked_array, checked_dimension
from ...progress import Progress
from ..pair.registered import RegisteredPair
from ..regions.ellipsoids import gaussian_radius, student_radius
from .features import MEASURES, MeasureConstants, Similarities

REGRESSIONS = ("linear", "polynomial", "kernel")
COVARIANCES = ("isotropic", "full")


@dataclass(frozen=True)
class PaperSettings:
    """The defaults are those of the paper's Table 1."""

    measures: tuple[str, ...] = ("patch", "centroid")
    regression: str = "linear"
    covariance: str = "isotropic"
    closeness: float = 0.05  # epsilon: normalised similarities this near are grouped

    def __post_init__(self) -> None:
        choices: list[tuple[str, str, Sequence[str]]] = [
            *(("similarity measure", measure, MEASURES) for measure in self.measures),
            ("regression", self.regression, REGRESSIONS),
            ("covariance", self.covariance, COVARIANCES),
        ]
        for what, choice, allowed in choices:
            if choice not in allowed:
                raise InputError(f"The {what} must be one of {', '.join(allowed)}, not {choice}.")
        if not self.measures:
            raise InputError("The paper's method needs at least one similarity measure.")
        if not self.closeness > 0:
            raise InputError("The closeness of grouped similarities must be above zero.")


@dataclass(frozen=True)
class PaperModel:
    """Errors are in millimetres along the working grid's axes."""

    dimension: int
    settings: PaperSettings
    constants: MeasureConstants
    kernel_width: float  # in normalised similarity
    bandwidths: np.ndarray  # per measure
    centres: np.ndarray  # of the kernels; none unless the regression is "kernel"
    coefficients: np.ndarray  # (basis functions, Gaussian parameters)
    least_variance: float
    observations: int
    summary: str = ""

    method = "paper"

    def predictor(self, pair: RegisteredPair, progress: Progress) -> "PaperPredictor":
        similarities = Similarities(pair, self.settings.measures, progress, self.constants)
        return PaperPredictor(self, similarities, pair)

    def normalise(self, similarities: np.ndarray) -> np.ndarray:
        return np.exp(-(similarities**2) / (2 * self.bandwidths))

    def basis(self, scores: np.ndarray) -> np.ndarray:
        ones = np.ones((len(scores), 1))
        if self.settings.regression == "kernel":
            distances = cdist(scores, self.centres, "sqeuclidean")
            return np.hstack([ones, np.exp(-distances / (2 * self.kernel_width**2))])
        terms = np.hstack([ones, scores])
        if self.settings.regression == "linear":
            return terms
        pairs = combinations_with_replacement(terms.T, 2)
        return np.column_stack([first * second for first, second in pairs])

    def regions(self, similarities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and covariance of the error."""
        values, d = self.basis(self.normalise(similarities)) @ self.coefficients, self.dimension
        if self.settings.covariance == "isotropic":
            variances = np.maximum(values, self.least_variance)
            return np.zeros((len(values), d)), variances[..., None] * np.eye(d)
        variances = np.maximum(-np.sort(-values[:, d : 2 * d]), self.least_variance)
        _, directions = np.linalg.eigh(values[:, 2 * d :].reshape(-1, d, d))
        return values[:, :d], (directions * variances[:, None]) @ directions.swapaxes(1, 2)

    def radius(self, level: float) -> float:
        d = self.dimension
        if self.settings.covariance == "full":
            return float(gaussian_radius(level, d))
        return student_radius(level, d, self.observations - d)

    @classmethod
    def from_json(cls, content: Content) -> "PaperModel":
        stored = content["settings"]
        try:
            settings = PaperSettings(**{**stored, "measures": tuple(stored["measures"])})
        except InputError as error:
            raise ValueError from error
        d, count = checked_dimension(content["dimension"]), len(settings.measures)
        centres = np.reshape(content["centres"], (-1, count))
        patch, harris_k, harris_sigma = checked_array(
            [content["constants"][name] for name in ("patch", "harris_k", "harris_sigma")],
            (3,),
            positive=True,
            largest=100,
        ).tolist()
        model = cls(
            d,
            settings,
            MeasureConstants(math.ceil(patch), harris_k, harris_sigma),
            float(checked_array(content["kernel_width"], (), positive=True)),
            checked_array(content["bandwidths"], (count,), positive=True),
            checked_array(centres, centres.shape),
            np.empty(0),
            float(checked_array(content["least_variance"], (), positive=True)),
            int(checked_array(content["observations"] - d, (), positive=True)) + d,
            str(content["summary"]),
        )
        parameters = 1 if settings.covariance == "isotropic" else d * (d + 2)
        shape = (model.basis(np.zeros((1, count))).shape[1], parameters)
        return replace(model, coefficients=checked_array(content["coefficients"], shape))


def paper_from_version_1(content: Content) -> Content:
    harris_k = {2: 0.04, 3: 0.005}[content["dimension"]]
    constants = {"patch": 11, "harris_k": harris_k, "harris_sigma": 1.5}
    return {**content, "constants": constants, "kernel_width": 0.25}


class PaperPredictor:
    grade = "weak"
    reason = (
        "The paper's method does not measure the alignment: its regions hold only for "
        "registrations like those it was trained on."
    )

    def __init__(self, model: PaperModel, similarities: Similarities, pair: RegisteredPair) -> None:
        self._model, self._similarities, self._spacing = model, similarities, pair.grid.spacing

    def predict(self, pixels: np.ndarray, mapped: np.ndarray) -> tuple[np.ndarray, ...]:
        means, covariances = self._model.regions(self._similarities.at(pixels))
        return means / self._spacing, covariances / self._spacing**2, np.zeros(len(pixels), bool)

    def radius(self, level: float) -> float:
        return self._model.radius(level)
