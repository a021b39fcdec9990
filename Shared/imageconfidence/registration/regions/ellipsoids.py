"""Ellipsoids: their axes, their reach, and the radius that goes with a confidence level."""

from numbers import Real

import numpy as np
from scipy import special

from ...errors import InputError


def require_level(level: float) -> None:
    if not isinstance(level, Real) or not 0 < level < 1:
        raise InputError(f"The confidence level must be between 0 and 1, as in 0.95, not {level}.")


def require_tolerance(tolerance: float) -> None:
    if not 0 < tolerance < np.inf:
        raise InputError(f"The tolerance must be a distance above zero, not {tolerance}.")


def gaussian_radius(level: float | np.ndarray, dimension: int) -> np.ndarray:
    """The Mahalanobis radius that holds `level` of a Gaussian."""
    return np.sqrt(2 * special.gammaincinv(dimension / 2, level))


def student_radius(level: float, dimension: int, freedom: float) -> float:
    """The same when the variance is an estimate with `freedom` degrees of freedom."""
    return float(np.sqrt(dimension * special.fdtri(dimension, freedom, level)))


def principal_axes(covariances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Deviations (n, d), largest first, and their directions as columns (n, d, d); NaN passes."""
    known = np.isfinite(covariances).all(axis=(1, 2))
    deviations = np.full(covariances.shape[:2], np.nan)
    directions = np.full(covariances.shape, np.nan)
    variances, vectors = np.linalg.eigh(covariances[known])
    vectors = vectors[..., ::-1]
    vectors[..., -1] *= np.sign(np.linalg.det(vectors))[:, None]
    deviations[known], directions[known] = np.sqrt(np.abs(variances[:, ::-1])), vectors
    return deviations, directions


def mahalanobis(vectors: np.ndarray, covariances: np.ndarray) -> np.ndarray:
    deviations, directions = principal_axes(covariances)
    return np.linalg.norm(np.einsum("ni,nij->nj", vectors, directions) / deviations, axis=1)


def reach(centres: np.ndarray, radii: np.ndarray, farthest: bool) -> np.ndarray:
    """The greatest or least distance from the origin to axis-aligned solid ellipsoids.

    Bisects the Lagrange multiplier t of the constraint, and returns the dual value.
    """
    squares, pull = radii**2, np.abs(radii * centres)
    pole = squares.max(axis=1) if farthest else np.zeros(len(radii))
    sign = 1 if farthest else -1
    near, far = np.zeros(len(radii)), np.linalg.norm(pull, axis=1) + 1e-9 * squares.max(axis=1)
    for _ in range(24):
        middle = (near + far) / 2
        gaps = (pole + sign * middle)[:, None] - squares
        beyond = np.square(pull / np.where(gaps == 0, 1e-100, gaps)).sum(axis=1) < 1
        near, far = np.where(beyond, near, middle), np.where(beyond, middle, far)
    t = (pole + sign * far)[:, None]
    gaps = np.where(t == squares, 1e-9 * t, t - squares)
    return np.sqrt(np.maximum(t[:, 0] + (centres**2 * t / gaps).sum(axis=1), 0))
