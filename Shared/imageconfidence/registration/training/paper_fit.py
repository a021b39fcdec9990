"""The paper's training phase: Gaussians of similar points, regressed on their similarity."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...errors import InputError
from ..paper import PaperModel, PaperSettings
from ..paper.features import MeasureConstants
from ..regions.ellipsoids import principal_axes

KERNEL_WIDTH = 0.25
KERNEL_PENALTY = 0.1
MOST_CENTRES = 500


def fit_paper(similarities: np.ndarray, errors: np.ndarray, settings: PaperSettings) -> PaperModel:
    """The training phase, from (n, measures) similarities and (n, d) errors in millimetres."""
    from sklearn.kernel_ridge import KernelRidge
    from sklearn.linear_model import LinearRegression

    count, d = errors.shape
    if count <= d + 1:
        raise InputError(f"The paper's method needs more than {d + 1} points with a known error.")
    bandwidths = similarities.var(axis=0) + 1e-30
    constants = MeasureConstants.usual(d)
    model = PaperModel(
        d, settings, constants, KERNEL_WIDTH, bandwidths, similarities[:0], np.empty(0), 0.0, count
    )
    scores = model.normalise(similarities)
    groups = _close_groups(scores, settings.closeness, smallest=d + 2)
    centres = np.array([scores[group].mean(axis=0) for group in groups])
    targets = np.array([_estimate(errors[group], settings.covariance) for group in groups])
    # A larger group gives a better estimate, so it counts for more.
    weights = np.array([len(group) for group in groups]) * len(groups) / count
    if settings.regression == "kernel":
        model, mean = replace(model, centres=centres), np.average(targets, axis=0, weights=weights)
        ridge = KernelRidge(KERNEL_PENALTY, kernel="rbf", gamma=1 / (2 * KERNEL_WIDTH**2))
        coefficients = np.vstack([mean, ridge.fit(centres, targets - mean, weights).dual_coef_])
    else:
        linear = LinearRegression(fit_intercept=False)
        coefficients = linear.fit(model.basis(centres), targets, weights).coef_.T
    variances = targets if settings.covariance == "isotropic" else targets[:, d : 2 * d]
    return replace(model, coefficients=coefficients, least_variance=float(variances.min()) + 1e-6)


def _close_groups(scores: np.ndarray, closeness: float, smallest: int) -> Sequence[np.ndarray]:
    """Disjoint sets, each within `closeness` of its first member, and large enough to estimate."""
    groups, left = [], np.arange(len(scores))
    while left.size:
        close = np.linalg.norm(scores[left] - scores[left[0]], axis=1) < closeness
        groups.append(left[close])
        left = left[~close]
    groups = sorted((group for group in groups if len(group) >= smallest), key=len, reverse=True)
    return groups[:MOST_CENTRES] or [np.arange(len(scores))]


def _estimate(errors: np.ndarray, covariance: str) -> np.ndarray:
    """A group's maximum-likelihood parameters."""
    if covariance == "isotropic":
        return np.array([np.mean(errors**2)])
    deviations, directions = (part[0] for part in principal_axes(np.cov(errors.T, ddof=0)[None]))
    # An eigenvector has no sign, so regress a matrix whose eigenvectors they are, in order.
    orientation = (directions * np.arange(len(directions))) @ directions.T
    return np.concatenate([errors.mean(axis=0), deviations**2, orientation.ravel()])
