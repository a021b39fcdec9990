"""How alike two images are as wholes, and where they show anything at all."""

import numpy as np

from ...progress import Tick
from ..pair import lattice
from ..pair.direction import mutual_information
from ..pair.registered import RegisteredPair
from . import descriptors
from .matchers import warp


def structure(pair: RegisteredPair, cell: int) -> np.ndarray:
    """How much each cell counts, from 0 to 1: it must be in view and show something."""
    valid, shown = lattice.pool(pair.valid, 2), []
    for image in (pair.fixed, pair.moving):
        edges = lattice.pool(_edges(_halved(image)) * valid, cell // 2)
        busy = np.square(edges).sum() / (edges.sum() + 1e-12)
        shown.append(np.clip(edges / (0.3 * busy + 1e-12) - 0.5, 0, 1))
    if pair.near_mask is None:
        return (shown[0] + shown[1]) / 2
    # A mask's outline cuts many cells down to slivers, too small to have been matched.
    inside = lattice.pool(valid, cell // 2)
    return (shown[0] + shown[1]) / 2 * (inside >= 0.6 * inside.max())


def likeness(pair: RegisteredPair, field: np.ndarray, cell: int, tick: Tick) -> list[float]:
    """Five measures of agreement once the measured misalignment is taken out.

    Together they tell another modality (edges agree, intensities do not) from another subject.
    """
    # A mask around one tissue leaves too narrow a range of intensities; its surroundings may not.
    regions = [pair.valid] if pair.near_mask is None else [pair.valid, pair.overlap]
    return max(_likeness_in(region, pair, field, cell, tick) for region in regions)


def _likeness_in(
    region: np.ndarray, pair: RegisteredPair, field: np.ndarray, cell: int, tick: Tick
) -> list[float]:
    moving, overlap = _halved(pair.moving), lattice.pool(region, 2) > 0.5
    fixed, valid = warp(_halved(pair.fixed), overlap, field, cell, 2, tick)
    if valid.sum() < 2:
        return [0.0] * 5

    def correlation(first: np.ndarray, second: np.ndarray) -> float:
        first, second = (values[valid] - values[valid].mean() for values in (first, second))
        return float(first @ second / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-12))

    return [
        float(np.log(mutual_information(fixed[valid], moving[valid]) + 0.05)),
        abs(correlation(fixed, moving)),
        abs(correlation(descriptors.detail(fixed), descriptors.detail(moving))),
        correlation(np.sqrt(_edges(fixed)), np.sqrt(_edges(moving))),
        float(valid.sum() / overlap.sum()),
    ]


def _halved(image: np.ndarray) -> np.ndarray:
    return descriptors.soften(lattice.pool(image, 2))


def _edges(image: np.ndarray) -> np.ndarray:
    return np.linalg.norm(lattice.gradients(image), axis=0)
