"""Fitting the residual model to pairs whose true errors are known."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize, special

from ...folds import folds_of
from ...progress import Progress, silent
from ..matching.evidence import CANDIDATES, FEATURES, PAIR_FEATURES, PointEvidence
from ..regions.ellipsoids import gaussian_radius, mahalanobis
from ..residual.model import LEVELS, STRONG_WITHIN, ResidualModel

# Penalties are in pairs: how many pairs' worth of evidence holds a coefficient at its start.
GATE_PENALTY = 0.5
SCALE_PENALTY = 1.0
FAILURE_PENALTY = 1.0
SIZE_QUANTILE = 0.85
PAIRS_FOR_OWN_RADII = 30
NO_ALLOWANCE = np.array([1.0, 1e-3])


@dataclass(frozen=True)
class Example:
    """One registered pair with true offsets at some points, in grid pixels."""

    evidence: PointEvidence
    offsets: np.ndarray
    disagreements: np.ndarray
    grain: np.ndarray
    spacing: float

    @property
    def overall(self) -> np.ndarray:
        return self.evidence.features[0, :PAIR_FEATURES]

    def grade(self, model: ResidualModel) -> str:
        return model.grade(self.evidence, self.disagreements, self.grain)

    def scores(self, model: ResidualModel) -> np.ndarray:
        """The Mahalanobis distance of the truth from each region's centre."""
        offsets, covariances = model.regions(self.evidence, self.grain)
        return mahalanobis(self.offsets - offsets, covariances)


def untrained(examples: Sequence[Example]) -> ResidualModel:
    """A start that knows only the scale of each feature."""
    features = np.vstack([example.evidence.features for example in examples])
    d = examples[0].offsets.shape[1]
    return ResidualModel(
        dimension=d,
        means=features.mean(axis=0),
        deviations=features.std(axis=0) + 1e-3,
        gates=np.zeros((FEATURES + 1, CANDIDATES)),
        scale=np.zeros(FEATURES + 2),
        failure=np.zeros(PAIR_FEATURES + 1),
        radii=np.tile(gaussian_radius(LEVELS, d), (2, 1)),
        allowance=NO_ALLOWANCE,
    )


def fit_failure(
    start: ResidualModel, examples: Sequence[Example], failed: np.ndarray, weights: np.ndarray
) -> ResidualModel:
    """Logistic regression for the pairs that should be called unreliable, shrunk to `start`."""
    design = start.design(np.array([example.overall for example in examples]))
    coefficients = np.zeros(design.shape[1])
    for _ in range(40):
        chance = special.expit(design @ coefficients)
        slope = design.T @ (weights * (failed - chance))
        slope -= FAILURE_PENALTY * (coefficients - start.failure)
        curvature = weights * chance * (1 - chance)
        coefficients += 0.5 * _ridge_solve(design, curvature, FAILURE_PENALTY, slope)
    return replace(start, failure=coefficients)


def fit_regions(
    start: ResidualModel,
    examples: Sequence[Example],
    groups: Sequence[int] | None = None,
    progress: Progress = silent,
) -> ResidualModel:
    """Centres and sizes, shrunk towards `start`, with radii from groups left out of the fit.

    A group is a subject; by default each pair is its own.
    """
    start = replace(start, allowance=NO_ALLOWANCE)
    folds = folds_of(range(len(examples)) if groups is None else groups)
    scores = [np.empty(0)] * len(examples)
    for fold in np.unique(folds):
        others = [examples[index] for index in np.flatnonzero(folds != fold).tolist()]
        model = _fit(start, others, progress) if others else start
        for index in np.flatnonzero(folds == fold).tolist():
            scores[index] = examples[index].scores(model)
    model = _fit(start, examples, progress)
    # Rescale so that a Gaussian with the reported covariance has the same 95% region.
    unit = _quantiles(scores)[LEVELS == 0.95][0] / gaussian_radius(0.95, start.dimension)
    scores = [score / unit for score in scores]
    strong = np.array([example.disagreements[-1] <= STRONG_WITHIN for example in examples])
    radii = np.tile(_quantiles(scores), (2, 1))
    if min(strong.sum(), (~strong).sum()) >= PAIRS_FOR_OWN_RADII:
        for row, chosen in enumerate((strong, ~strong)):
            radii[row] = _quantiles([scores[index] for index in np.flatnonzero(chosen)])
    scale = model.scale + np.log(unit) * np.eye(len(model.scale))[-1]
    return replace(model, scale=scale, radii=radii)


def _quantiles(scores: list[np.ndarray]) -> np.ndarray:
    """Conformal quantiles. Past the largest score they grow as a Gaussian's would."""
    pooled = np.sort(np.concatenate(scores)) + 1e-9
    ranks = np.ceil((len(pooled) + 1) * LEVELS).astype(int)
    highest = gaussian_radius(len(pooled) / (len(pooled) + 1), 2)
    beyond = np.maximum(gaussian_radius(LEVELS, 2) / highest, 1)
    return pooled[np.minimum(ranks, len(pooled)) - 1] * beyond


def _fit(start: ResidualModel, examples: Sequence[Example], progress: Progress) -> ResidualModel:
    parts = [vars(example.evidence).values() for example in examples]
    evidence = PointEvidence(*(np.concatenate(part) for part in zip(*parts, strict=True)))
    truth = np.vstack([example.offsets for example in examples])
    counts = [len(example.offsets) for example in examples]
    weights = 1 / np.repeat(counts, counts)
    model = replace(start, gates=_fit_gates(start, evidence, truth, weights, progress))
    offsets, shapes, design = model.centres(evidence)
    target = np.log(mahalanobis(truth - offsets, shapes) + 1e-3) - design @ start.scale
    return replace(model, scale=start.scale + _fit_quantile(design, target, weights, progress))


def _fit_gates(
    start: ResidualModel,
    evidence: PointEvidence,
    truth: np.ndarray,
    weights: np.ndarray,
    progress: Progress,
) -> np.ndarray:
    """Softmax weights on the candidates that minimise the mean log error of their blend."""
    design = start.design(evidence.features).astype(np.float32)
    errors = np.ascontiguousarray((evidence.candidates - truth[:, None]).T, np.float32)

    def loss(change: np.ndarray) -> tuple[float, np.ndarray]:
        progress(0.5, "Fitting the model")
        gates = (start.gates + change.reshape(start.gates.shape)).astype(np.float32)
        shares = special.softmax(gates.T @ design.T, axis=0)
        blend = (errors * shares).sum(axis=1)
        squared = np.square(blend).sum(axis=0) + 0.01
        along = ((errors - blend[:, None]) * blend[:, None]).sum(axis=0)
        slope = (shares * along * (weights / squared).astype(np.float32)) @ design
        value = weights @ np.log(squared) / 2 + GATE_PENALTY * change @ change / 2
        return value, slope.T.ravel() + GATE_PENALTY * change

    zero = np.zeros(start.gates.size)
    found = optimize.minimize(loss, zero, jac=True, method="L-BFGS-B", options={"maxiter": 50})
    return start.gates + found.x.reshape(start.gates.shape)


def _fit_quantile(
    design: np.ndarray, target: np.ndarray, weights: np.ndarray, progress: Progress
) -> np.ndarray:
    """Ridge quantile regression, by reweighted least squares: coverage is about the upper tail."""
    coefficients = np.zeros(design.shape[1])
    coefficients[-1] = level = np.quantile(target, SIZE_QUANTILE)
    for _ in range(15):
        progress(0.5, "Fitting the model")
        spread = weights / (2 * np.maximum(np.abs(target - design @ coefficients), 0.1))
        pull = design.T @ (spread * (target - level) + weights * (SIZE_QUANTILE - 0.5))
        coefficients = _ridge_solve(design, spread, SCALE_PENALTY, pull)
        coefficients[-1] += level
    return coefficients


def _ridge_solve(
    design: np.ndarray, weights: np.ndarray, penalty: float, right: np.ndarray
) -> np.ndarray:
    return np.linalg.solve((design.T * weights) @ design + penalty * np.eye(len(right)), right)
