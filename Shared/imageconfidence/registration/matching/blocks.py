"""Block matching: the correlation of every cell with its surroundings in the other image."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from ...progress import Tick
from ..pair import lattice

VALUES_PER_BATCH = 600_000
PULL_TO_ZERO = 0.002  # correlation per squared step; settles ties along a straight edge


@dataclass(frozen=True)
class CellMatches:
    """The best shift of each cell, in its level's pixels, with channels first."""

    shifts: np.ndarray  # (d, *cells)
    precisions: np.ndarray  # (d, d, *cells), up to a common factor
    correlations: np.ndarray  # (*cells)


def correlate_cells(
    template: np.ndarray,
    target: np.ndarray,
    valid: np.ndarray,
    block: int,
    radius: int,
    tick: Tick,
) -> tuple[np.ndarray, np.ndarray]:
    """Normalised correlations shaped (n, *shifts), and the share of each cell that was used.

    The n cells are those whose share is above zero.
    """
    d, window = valid.ndim, block + 2 * radius
    cells = lattice.lattice_shape(valid.shape, block)
    spare = [count * block - size for count, size in zip(cells, valid.shape, strict=True)]

    def tiles(values: np.ndarray, reach: int) -> np.ndarray:
        padded = np.pad(values, [(0, 0)] + [(reach, reach + extra) for extra in spare])
        views = sliding_window_view(padded, (block + 2 * reach,) * d, tuple(range(1, d + 1)))
        tick()
        return np.moveaxis(views[(slice(None), *[slice(None, None, block)] * d)], 0, d)

    weights = tiles(valid[None].astype(np.float32), 0)
    blocks, windows = tiles(template * valid, 0), tiles(target, radius)
    share = weights.mean(axis=tuple(range(d, 2 * d + 1)))
    energy = lattice.pool(np.einsum("c...,c...->...", template, template) * valid, block)
    share[(share < min(0.25, 0.5 * share.max())) | (energy <= 1e-3 * energy.mean())] = 0
    chosen = np.argwhere(share > 0)
    # Keeps a nearly empty window from correlating by its rounding noise.
    floor = 1e-3 * block**d * float(np.vdot(target, target)) / valid.size + 1e-12
    size = (fft.next_fast_len(window, real=True),) * d
    axes, shifts = tuple(range(-d, 0)), (..., *[slice(2 * radius + 1)] * d)
    box = np.arange(window) - np.arange(2 * radius + 1)[:, None]
    box = ((box >= 0) & (box < block)).astype(np.float32)
    scores = np.empty((len(chosen), *[2 * radius + 1] * d), np.float32)
    batch = max(VALUES_PER_BATCH // (len(target) * window**d), 1)
    for start in range(0, len(chosen), batch):
        tick()
        where = tuple(chosen[start : start + batch].T)
        own, around, weight = blocks[where], windows[where], weights[where][:, 0]
        spectrum = fft.rfftn(around, size, axes) * fft.rfftn(own, size, axes).conj()
        products = fft.irfftn(spectrum.sum(axis=1), size, axes)[shifts]
        squares = np.einsum("nc...,nc...->n...", around, around)
        energies = lattice.along_axes(squares, [box] * d)
        partial = np.flatnonzero(share[where] < 1)
        if partial.size:
            spectrum = fft.rfftn(squares[partial], size, axes)
            spectrum *= fft.rfftn(weight[partial], size, axes).conj()
            energies[partial] = np.abs(fft.irfftn(spectrum, size, axes)[shifts])
        own_energy = np.square(own).reshape(len(own), -1).sum(axis=1).reshape(-1, *[1] * d)
        scores[start : start + batch] = products / np.sqrt((energies + floor) * own_energy + 1e-30)
    return scores, share


def best_shifts(scores: np.ndarray, share: np.ndarray) -> CellMatches:
    """Each cell's peak to a fraction of a pixel; its curvature and height give the precision."""
    d, width = share.ndim, scores.shape[1]
    steps = lattice.rows(np.indices((width,) * d)) - width // 2
    flat = scores.reshape(len(scores), width**d)
    pull = PULL_TO_ZERO * np.square(steps).sum(axis=1) * (3 / (width // 2)) ** 2
    best = np.argmax(flat - pull.astype(np.float32), axis=1)
    height = np.clip(flat[np.arange(len(flat)), best], 0, 1)
    centre = np.clip(steps[best], 1 - width // 2, width // 2 - 1)
    neighbours, slope_of, curvature_of = _stencil(d)
    strides = width ** np.arange(d - 1, -1, -1)
    index = ((centre + width // 2) @ strides)[:, None] + neighbours @ strides
    around = np.take_along_axis(flat, index, axis=1)
    sharpness, directions = np.linalg.eigh(-(around @ curvature_of).reshape(-1, d, d))
    sharpness = np.maximum(sharpness, 0)
    slope = np.einsum("nij,ni->nj", directions, around @ slope_of)
    move = np.clip(slope / (sharpness + 0.02 * sharpness[:, -1:] + 1e-6), -1, 1)
    found = centre + np.einsum("nij,nj->ni", directions, move)

    trust = share[share > 0] * height**2 / (1.3 - height**2)
    trust *= np.where((centre != steps[best]).any(axis=1), 0.2, 1)
    sharpness = np.maximum(sharpness - 0.03 * sharpness[:, -1:], 0) * trust[:, None]
    precision = np.einsum("nik,nk,njk->ijn", directions, sharpness, directions)

    def on_lattice(values: np.ndarray) -> np.ndarray:
        full = np.zeros((*values.shape[:-1], *share.shape), np.float32)
        full[..., share > 0] = values
        return full

    return CellMatches(on_lattice(found.T), on_lattice(precision), on_lattice(height))


@lru_cache
def _stencil(d: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The 3^d neighbours, and the central differences on them for slope and curvature."""
    steps = lattice.rows(np.indices((3,) * d)) - 1
    moved = np.abs(steps).sum(axis=1)
    slope = steps * (moved == 1)[:, None] / 2
    curvature = np.einsum("ni,nj->nij", steps, steps) * (moved == 2)[:, None, None] / 4
    for axis in range(d):
        curvature[:, axis, axis] = np.abs(steps[:, axis]) * (moved == 1) - 2 * (moved == 0)
    return steps, slope, curvature.reshape(len(steps), -1)
