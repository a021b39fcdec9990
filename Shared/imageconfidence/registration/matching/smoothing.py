"""From noisy cell matches to a smooth displacement field, in time about linear in the cells.

The field is an affine map plus a Matérn Gaussian process. The prior is diagonal in a cosine basis,
so conjugate gradients need no covariance matrix. Its amplitude and the noise are fitted to the pair
by MacKay's updates, and outliers get Student-t weights.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ...progress import Tick
from ..pair import lattice

LENGTH = 6.0  # cells
SMOOTHNESS = 2.5
MARGIN = 2  # cells, between the data and the cosines' flat ends
DEGREES_OF_FREEDOM = 3.0
AMPLITUDE_GAIN = 2.0  # a few truncated rounds stop short of the fixed point
AFFINE_ROUNDS = 3
ROUNDS = 4
ITERATIONS = 20


@dataclass(frozen=True)
class SmoothField:
    values: np.ndarray  # (d, *cells)
    precisions: np.ndarray  # (d, d, *cells), after outliers are weighted down
    misfit: np.ndarray  # (*cells): squared distance of the matches from the field, by precision
    bending: np.ndarray  # (*cells): distance of the field from its affine part


def smooth_field(shifts: np.ndarray, precisions: np.ndarray, tick: Tick) -> SmoothField:
    """Smooth one or more measurements per cell: (m, d, *cells) and (m, d, d, *cells)."""
    count, d = shifts.shape[:2]
    strength = np.einsum("mii...->m...", precisions)
    if strength.sum() < 1e-9:
        return SmoothField(shifts.mean(axis=0), precisions[0], strength[0], strength[0])
    typical = _typical(strength)
    voters = strength > 0.1 * typical

    def reweighted(field: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
        """Summed robust precisions, those times the residuals, the misfit, and its scale."""
        residuals = shifts - field
        pulls = np.einsum("mij...,mj...->mi...", precisions, residuals)
        misfit = np.abs(np.einsum("mi...,mi...->m...", pulls, residuals))
        ranked = np.sort(misfit[voters])
        scale = float(ranked[len(ranked) // 2]) / (d - 0.65) + 1e-4 * typical
        weights = 1 / (1 + misfit / (DEGREES_OF_FREEDOM * scale))
        summed = np.einsum("m...,mij...->ij...", weights, precisions)
        return summed, np.einsum("m...,mi...->i...", weights, pulls), misfit.sum(axis=0), scale

    affine = np.zeros_like(shifts[0])
    for _ in range(AFFINE_ROUNDS):
        affine += _affine_fit(*reweighted(affine)[:2])
    to_cells, spectrum = _prior(affine.shape[1:])
    to_waves = [matrix.T for matrix in to_cells]
    weights, pulls, misfit, scale = reweighted(affine)
    waves, amplitude, noise = np.zeros((d, *spectrum.shape), "f4"), scale * d / typical, scale / 2
    for _ in range(ROUNDS):
        tick()
        held = np.einsum("ii...->...", weights) / d
        level, average = _typical(held), float(held.sum()) / spectrum.size
        stiffness = noise / (amplitude * spectrum)

        def normal(v: np.ndarray, w: np.ndarray = weights, k: np.ndarray = stiffness) -> np.ndarray:
            weighted = np.einsum("ij...,j...->i...", w, lattice.along_axes(v, to_cells))
            return lattice.along_axes(weighted, to_waves) + k * v

        right = lattice.along_axes(pulls, to_waves) - stiffness * waves
        waves += _conjugate_gradients(normal, right, 1 / (stiffness + average))
        bend = lattice.along_axes(waves, to_cells)
        leverage = float(np.mean(level / (level + stiffness)))
        freedom = d * leverage * spectrum.size * average / level
        amplitude = AMPLITUDE_GAIN * float(np.sum(waves**2 / spectrum)) / freedom + 1e-6
        weights, pulls, misfit, scale = reweighted(affine + bend)
        noise = scale / max(1 - leverage / count, 0.3)
    return SmoothField(affine + bend, weights, misfit, np.linalg.norm(bend, axis=0))


def _typical(values: np.ndarray) -> float:
    """The mean, weighted by the values themselves, so that empty cells do not count."""
    return float(np.square(values, dtype=float).sum() / values.sum())


@lru_cache(maxsize=32)
def _prior(cells: tuple[int, ...]) -> tuple[list[np.ndarray], np.ndarray]:
    """Orthonormal cosines along each axis, and each wave's share of the variance."""
    bases, frequencies = [], []
    for count in cells:
        size = count + 2 * MARGIN
        frequency = np.pi * np.arange(size) / size
        cosines = np.cos((np.arange(count)[:, None] + MARGIN + 0.5) * frequency)
        bases.append((cosines * np.sqrt(np.where(frequency, 2, 1) / size)).astype(np.float32))
        frequencies.append(frequency)
    squared = np.square(np.meshgrid(*frequencies, indexing="ij")).sum(axis=0)
    spectrum = (1 + squared * LENGTH**2 / (2 * SMOOTHNESS)) ** -(SMOOTHNESS + len(cells) / 2)
    return bases, (spectrum / spectrum.mean()).astype(np.float32)


def _conjugate_gradients(
    apply: Callable[[np.ndarray], np.ndarray], residual: np.ndarray, preconditioner: np.ndarray
) -> np.ndarray:
    solution, direction = np.zeros_like(residual), preconditioner * residual
    size = first = np.vdot(residual, direction)
    for _ in range(ITERATIONS):
        if size <= 1e-4 * first + 1e-25:
            break
        image = apply(direction)
        step = size / (np.vdot(direction, image) + 1e-30)
        solution += step * direction
        residual = residual - step * image
        scaled = preconditioner * residual
        size, previous = np.vdot(residual, scaled), size
        direction = scaled + size / previous * direction
    return solution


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
