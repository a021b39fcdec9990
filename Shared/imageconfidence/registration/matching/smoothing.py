"""A field through the cells' peaks, of least total variation, so that it can bend and also tear."""

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from ...progress import Tick
from ..pair import lattice
from .beliefs import edges_between

STIFFNESS = np.float32(0.015)  # in units of similarity, per pixel between neighbours
ACROSS_EDGE = np.float32(0.05)  # the share of it that is left between two organs
ELASTIC_BELOW = np.float32(0.15)  # pixels between neighbours
OUTLIER = np.float32(0.1)  # loss of similarity at which a peak counts half
REWEIGHTINGS, ITERATIONS = 3, 12


def smooth_field(
    targets: np.ndarray, sharpness: np.ndarray, start: np.ndarray, means: np.ndarray, tick: Tick
) -> np.ndarray:
    """`targets` and `start` are (d, *cells), `sharpness` (d, d, *cells), `means` intensities."""
    d = len(targets)
    # A turn or a stretch of the whole costs nothing.
    trend = _affine_part(start, np.einsum("ii...->...", sharpness))
    targets, field = targets - trend, start - trend
    links = [STIFFNESS * (1 - (1 - ACROSS_EDGE) * edges_between(means, axis)) for axis in range(d)]
    for _ in range(REWEIGHTINGS):
        springs = [
            link / np.hypot(np.linalg.norm(np.diff(field, axis=axis + 1), axis=0), ELASTIC_BELOW)
            for axis, link in enumerate(links)
        ]
        miss = field - targets
        pull = sharpness / (1 + (miss * _times(sharpness, miss)).sum(axis=0) / OUTLIER)
        field = _balanced(targets, pull, springs, field, tick)
    return field + trend


def _balanced(
    targets: np.ndarray, pull: np.ndarray, springs: list[np.ndarray], start: np.ndarray, tick: Tick
) -> np.ndarray:
    ends = [
        tuple((*[slice(None)] * (axis + 1), end) for end in (slice(1, None), slice(-1)))
        for axis in range(len(springs))
    ]
    diagonal = np.einsum("ii...->i...", pull).copy()
    for (upper, lower), spring in zip(ends, springs, strict=True):
        diagonal[upper] += spring
        diagonal[lower] += spring

    def forces(flat: np.ndarray) -> np.ndarray:
        tick()
        field = flat.reshape(start.shape)
        total = _times(pull, field)
        for (upper, lower), spring in zip(ends, springs, strict=True):
            tension = (field[upper] - field[lower]) * spring
            total[upper] += tension
            total[lower] -= tension
        return total.ravel()

    system, jacobi = (
        LinearOperator((start.size,) * 2, apply, dtype=np.float32)
        for apply in (forces, lambda flat: flat / diagonal.ravel())
    )
    right = _times(pull, targets).ravel()
    solved, _ = cg(system, right, start.ravel(), rtol=1e-5, maxiter=ITERATIONS, M=jacobi)
    return solved.reshape(start.shape)


def _times(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return np.einsum("ij...,j...->i...", matrices, vectors)


def _affine_part(field: np.ndarray, weights: np.ndarray) -> np.ndarray:
    design = lattice.rows(np.concatenate([np.ones((1, *weights.shape)), np.indices(weights.shape)]))
    weighted = design.T * weights.ravel()
    terms = np.linalg.lstsq(weighted @ design, weighted @ lattice.rows(field))[0]
    return (design @ terms).T.reshape(field.shape).astype(np.float32)
