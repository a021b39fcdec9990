"""The Gaussian prior on offsets: a pull towards the outline that is smooth and does not shrink."""

import numpy as np

from ..geometry import polygons
from .columns import Columns

INITIAL_VARIANCES = (0.1, 0.1, 0.5, 0.15, 0.1, 0.02)
_JITTER = 1e-3


def kernels(columns: Columns) -> np.ndarray:
    """The kinds of error an outline has, as correlation matrices shaped (kind, column, column)."""
    base = columns.base
    apart = abs(base[:, None] - base).astype(np.float32)
    normals = polygons.normals(base)
    return np.stack(
        [
            np.ones_like(apart),  # too large or too small all round
            polygons.dot(normals[:, None], normals)
            * _gaussian(apart / (2 * columns.radius)),  # shifted
            _gaussian(apart / columns.radius),
            _gaussian(2 * apart / columns.radius),
            _matern(apart / (2.0 * columns.roughness)),
            _matern(apart / (0.7 * columns.roughness)),
        ],
        dtype=np.float32,
    )


def covariance(kinds: np.ndarray, log_variances: np.ndarray) -> np.ndarray:
    total = np.tensordot(np.exp(log_variances), kinds, 1).astype(float)
    return total + _JITTER * np.eye(len(total))


def _gaussian(distance: np.ndarray) -> np.ndarray:
    return np.exp(-np.minimum(distance**2, 30))  # capped, as denormal numbers are slow


def _matern(distance: np.ndarray) -> np.ndarray:
    return (1 + np.minimum(distance, 30)) * np.exp(-np.minimum(distance, 30))
