"""Splitting samples into modes."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

_SMALLEST_SHARE = 0.03
_VALLEY = 0.25  # of the lower of the two peaks
_BINS = 60
_MOST = 6


@dataclass(frozen=True)
class Cluster:
    members: np.ndarray
    share: float


def find_clusters(
    positions: np.ndarray, resolution: float, groups: np.ndarray | None = None
) -> list[Cluster]:
    """Cut wherever the samples' density along a principal direction has a deep valley.

    `positions` is (sample, place), in mm. Groups closer than `resolution` are not told apart.
    Samples with different `groups` are apart from the start.
    """
    total = len(positions)
    smallest = max(10, _SMALLEST_SHARE * total)
    groups = np.zeros(total) if groups is None else groups
    waiting = [np.flatnonzero(groups == group) for group in np.unique(groups)]
    found: list[np.ndarray] = []
    while waiting:
        members = waiting.pop(0)
        room = len(found) + len(waiting) + 2 <= _MOST
        side = _split(positions[members], smallest, resolution) if room else None
        if side is None:
            found.append(members)
        else:
            waiting += [members[side], members[~side]]
    return [Cluster(members, len(members) / total) for members in sorted(found, key=len)[::-1]]


def _split(positions: np.ndarray, smallest: float, resolution: float) -> np.ndarray | None:
    centred = positions - positions.mean(axis=0)
    for direction in np.linalg.eigh(centred.T @ centred)[1].T[:-3:-1]:
        scores = centred @ direction * abs(direction).max()  # mm, where the shift is largest
        if np.ptp(scores) < resolution:
            continue
        counts, edges = np.histogram(scores, _BINS)
        blur = max(2.0, resolution / (edges[1] - edges[0]) / 2)
        density = ndimage.gaussian_filter1d(counts.astype(float), blur, mode="constant")
        peaks = np.minimum(
            np.maximum.accumulate(density), np.maximum.accumulate(density[::-1])[::-1]
        )
        below = np.cumsum(counts)
        depth = np.where(np.minimum(below, len(scores) - below) >= smallest, density / peaks, 1)
        if depth.min() < _VALLEY:
            return scores < edges[depth.argmin() + 1]
    return None
