"""From noisy cell matches to a smooth displacement field, in time linear in the cells.

An affine fit is refined by precision-weighted Gaussian averages of what is left, from wide to
narrow. Each is taken only as far as it predicts cells that were left out of it, so a pair with a
smooth error gets a smooth field and a rough one gets the detail. Outliers get Student-t weights.
"""

from dataclasses import dataclass

import numpy as np

from . import lattice

WIDTHS = (4.0, 2.4, 1.5, 1.5, 1.0, 1.0, 0.7)  # in cells
DEGREES_OF_FREEDOM = 3.0
SHRINKAGE = 0.3  # the prior's precision, in typical cells
AFFINE_ROUNDS = 3


@dataclass(frozen=True)
class SmoothField:
    values: np.ndarray  # (d, *cells)
    precisions: np.ndarray  # (d, d, *cells), after outliers are weighted down
    misfit: np.ndarray  # (*cells): each cell's squared distance from its neighbours' prediction


def smooth_field(shifts: np.ndarray, precisions: np.ndarray) -> SmoothField:
    """Smooth one or more measurements per cell: (m, d, *cells) and (m, d, d, *cells)."""
    d = shifts.shape[1]
    strength = np.einsum("mii...->m...", precisions)
    if not strength.any():
        return SmoothField(np.zeros_like(shifts[0]), precisions[0], strength[0])
    typical = float(np.square(strength).sum() / strength.sum())
    voters = strength > 0.1 * typical

    def reweighted(field: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Summed robust precisions, those times the residuals, and the weighted misfit."""
        residuals = shifts - field
        pulls = np.einsum("mij...,mj...->mi...", precisions, residuals)
        misfit = np.abs(np.einsum("mi...,mi...->m...", pulls, residuals))
        ranked = np.sort(misfit[voters])
        scale = ranked[len(ranked) // 2] / (d - 0.65) + 1e-4 * typical
        weights = 1 / (1 + misfit / (DEGREES_OF_FREEDOM * scale))
        return (
            np.einsum("m...,mij...->ij...", weights, precisions),
            np.einsum("m...,mi...->i...", weights, pulls),
            misfit.sum(axis=0),
        )

    field = np.zeros_like(shifts[0])
    for _ in range(AFFINE_ROUNDS):
        field += _affine_fit(*reweighted(field)[:2])
    left_out = field.copy()
    prior = (SHRINKAGE * typical / d * np.eye(d, dtype=np.float32)).reshape(d, d, *[1] * d)
    for width in WIDTHS:
        weights, pulls, _ = reweighted(left_out)
        remaining = pulls - np.einsum("ij...,j...->i...", weights, field - left_out)
        total, pull = lattice.blur(weights, width, d) + prior, lattice.blur(remaining, width, d)
        by_others = _solve(total - weights, pull - remaining)
        reach = np.vdot(by_others, np.einsum("ij...,j...->i...", weights, by_others))
        step = np.clip(np.vdot(by_others, pulls) / (reach + 1e-20), 0, 1.2)
        field += step * _solve(total, pull)
        left_out += step * by_others
    weights, _, misfit = reweighted(left_out)
    return SmoothField(field, weights, misfit)


def _affine_fit(weights: np.ndarray, pulls: np.ndarray) -> np.ndarray:
    d, cells = len(pulls), pulls.shape[1:]
    position = lattice.rows(np.indices(cells, dtype=float))
    strength = np.einsum("ii...->...", weights).ravel()
    position -= strength @ position / strength.sum()
    basis = np.column_stack([np.ones(len(position)), position / max(cells)])
    pairs = (basis[:, :, None] * basis[:, None]).reshape(len(basis), -1)
    normal = (weights.reshape(d * d, -1) @ pairs).reshape(d, d, d + 1, d + 1)
    normal = normal.transpose(0, 2, 1, 3).reshape(d * (d + 1), -1)
    normal += 1e-3 * strength.sum() / d * np.eye(len(normal))
    solution = np.linalg.solve(normal, (pulls.reshape(d, -1) @ basis).ravel())
    return (solution.reshape(d, -1) @ basis.T).reshape(pulls.shape).astype(np.float32)


def _solve(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Gaussian elimination on every cell at once; the matrices are positive definite."""
    matrices, vectors, d = matrices.copy(), vectors.copy(), len(vectors)
    for row in range(d - 1):
        factors = matrices[row + 1 :, row] / matrices[row, row]
        matrices[row + 1 :] -= factors[:, None] * matrices[row]
        vectors[row + 1 :] -= factors * vectors[row]
    for row in reversed(range(d)):
        vectors[row] /= matrices[row, row]
        vectors[:row] -= matrices[:row, row] * vectors[row]
    return vectors
