"""What the matchers found, as candidate centres and features that a model can weigh."""

from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np

from ...progress import Progress, Tick, part, silent
from ..pair import lattice
from ..pair.registered import RegisteredPair
from .likeness import likeness, structure
from .matchers import LEVELS, Measurement, Track, track_all
from .smoothing import smooth_field

CANDIDATES = 6  # each matcher, all three fused, fused at half resolution, and no offset
FUSED, FUSED_HALF = 3, 4
PAIR_FEATURES = 36
FEATURES = PAIR_FEATURES + 34
EDGE_CORRELATION = 0  # which feature is the pair's mean correlation of edge orientations
FIELD_STEP = 4
NEGLIGIBLE = 0.05  # pixels; keeps logarithms of distances finite


@dataclass(frozen=True)
class PointEvidence:
    """The evidence at n points of one pair, in grid pixels."""

    candidates: np.ndarray  # (n, CANDIDATES, d)
    features: np.ndarray  # (n, FEATURES), the pair's own first
    looseness: np.ndarray  # (n, d, d), of trace one: the directions that the images leave open


@dataclass(frozen=True)
class Evidence:
    cell: int
    candidates: np.ndarray  # (CANDIDATES - 1, d, *nodes) on the lattice of FIELD_STEP
    local: np.ndarray  # (features, *cells)
    precision: np.ndarray  # (d, d, *cells)
    overall: np.ndarray  # (PAIR_FEATURES,)
    disagreements: np.ndarray  # median distance between each two matchers, ascending

    def at(self, pixels: np.ndarray) -> PointEvidence:
        n, d = pixels.shape
        fields = self.candidates.reshape(-1, *self.candidates.shape[2:])
        candidates = np.zeros((n, CANDIDATES, d))
        candidates[:, :-1] = lattice.sample(fields, FIELD_STEP, pixels).reshape(
            n, CANDIDATES - 1, d
        )
        gaps = _log(_gaps(np.moveaxis(candidates, 0, -1))).T
        overall = np.broadcast_to(self.overall, (n, PAIR_FEATURES))
        features = np.hstack([overall, lattice.sample(self.local, self.cell, pixels), gaps])
        precision = self.precision.reshape(d * d, *self.precision.shape[2:])
        precision = lattice.sample(precision, self.cell, pixels).reshape(n, d, d)
        looseness = np.linalg.inv(unit_trace(precision) + 0.05 * np.eye(d))
        return PointEvidence(candidates, features, unit_trace(looseness))


def unit_trace(matrices: np.ndarray) -> np.ndarray:
    return matrices / (np.einsum("nii->n", matrices)[:, None, None] + 1e-30)


def gather_evidence(pair: RegisteredPair, progress: Progress = silent) -> Evidence:
    tracks = track_all(pair, part(progress, 0, 0.95))
    return _combine(tracks, pair, partial(progress, 0.95, "Combining the matches"))


def _combine(tracks: list[Track], pair: RegisteredPair, tick: Tick) -> Evidence:
    shape = pair.grid.shape
    d, cell = len(shape), LEVELS[len(shape)][-1].cell
    fused = [_fuse([t.full for t in tracks], tick), _fuse([t.half for t in tracks], tick)]
    measurements = [track.full for track in tracks] + fused
    fields = np.stack([measurement.field.values for measurement in measurements])
    gaps = _gaps(np.concatenate([fields, np.zeros_like(fields[:1])]))
    weight = structure(pair, cell) + np.float32(1e-6)

    def nearby(values: np.ndarray, width: float = 1.0) -> np.ndarray:
        return lattice.blur(values, width, d) / lattice.blur(np.ones_like(weight), width, d)

    def typical(values: np.ndarray, share: float = 0.5) -> float:
        order = np.argsort(values, axis=None)
        passed = np.cumsum(weight.ravel()[order])
        return float(values.ravel()[order[np.searchsorted(passed, share * passed[-1])]])

    local, overall = [], []
    for measurement in measurements:
        strength = np.einsum("ii...->...", measurement.precisions) + 1e-9
        kept = np.einsum("ii...->...", measurement.field.precisions)
        misfit = np.sqrt(measurement.field.misfit / strength)
        local += [
            np.log(nearby(kept, 0.8) + 1e-4),
            nearby(measurement.correlations, 0.8),
            nearby(_log(misfit) * (weight + 0.05)) / nearby(weight + 0.05),
        ]
        overall += [np.average(measurement.correlations, weights=weight), _log(typical(misfit))]
    best, precision = fields[FUSED], measurements[FUSED].field.precisions
    roughness = np.linalg.norm(best - nearby(best), axis=0)
    strength = np.einsum("ii...->...", precision)
    local += [np.log(nearby(strength, 2.5) + 1e-4), nearby(weight, 0.7), nearby(weight, 2.0)]
    local += [_log(nearby(values, 1.5)) for values in (gaps[:3].mean(axis=0), *gaps[-3:-1])]
    bending = measurements[FUSED].field.bending
    local += [_log(nearby(roughness)), _log(nearby(bending, 1.5))]
    local += [np.log(nearby(strength, 0.4) + 1e-4), nearby(measurements[FUSED].correlations, 2.5)]
    disagreements = np.sort([typical(gap) for gap in gaps[:3]])
    overall += [*_log(disagreements), *(_log(typical(gap)) for gap in gaps[3:])]
    overall += [_log(typical(gaps[:3].min(axis=0), 0.85)), _log(typical(roughness))]
    overall += [np.log(track.distinctness + 1) for track in tracks]
    overall += [
        typical(measurements[FUSED_HALF].correlations, 0.2),
        np.log(min(weight.sum(), 150) + 1),
    ]
    overall += [track.coarse_correlation for track in tracks]
    overall += [_log(typical(bending)), _log(typical(roughness, 0.9))]
    overall += likeness(pair, fields[FUSED_HALF], cell, tick)
    candidates = lattice.resize(fields, cell, FIELD_STEP, lattice.lattice_shape(shape, FIELD_STEP))
    return Evidence(
        cell, candidates, np.stack(local), nearby(precision), np.array(overall), disagreements
    )


def _fuse(measurements: list[Measurement], tick: Tick) -> Measurement:
    shifts = np.stack([measurement.shifts for measurement in measurements])
    precisions = np.stack([measurement.precisions for measurement in measurements])
    correlations = np.mean([measurement.correlations for measurement in measurements], axis=0)
    field = smooth_field(shifts, precisions, tick)
    return Measurement(field.values, precisions.sum(axis=0), correlations, field)


def _gaps(candidates: np.ndarray) -> np.ndarray:
    """Distances between the three matchers, then from the fused field to each other candidate."""
    others = [(FUSED, other) for other in (0, 1, 2, FUSED_HALF, CANDIDATES - 1)]
    pairs = [*combinations(range(3), 2), *others, (FUSED_HALF, CANDIDATES - 1)]
    return np.stack([np.linalg.norm(candidates[a] - candidates[b], axis=0) for a, b in pairs])


def _log(distance: np.ndarray | float) -> np.ndarray:
    return np.log(distance + NEGLIGIBLE)
