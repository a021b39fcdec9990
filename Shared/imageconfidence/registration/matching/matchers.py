"""Three independent coarse-to-fine measurements of the misalignment that a transform leaves.

A field u says that what the registered moving image shows at p lies at p + u(p) in the fixed one.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from ...parallel import in_threads
from ...progress import Progress, Tick, part
from ..pair import lattice
from ..pair.registered import RegisteredPair
from ..pair.voxels import interpolate
from . import descriptors
from .blocks import best_shifts, correlate_cells
from .smoothing import SmoothField, smooth_field

MATCHERS = ("edges", "contrast", "intensity")


class Level(NamedTuple):
    shrink: int
    block: int
    radius: int

    @property
    def cell(self) -> int:
        return self.shrink * self.block


SEARCH = {2: Level(4, 8, 11), 3: Level(4, 8, 8)}
LEVELS = {
    2: (Level(4, 6, 4), Level(2, 9, 3), Level(2, 6, 3), Level(1, 12, 3)),
    3: (Level(4, 4, 3), Level(2, 6, 3), Level(2, 4, 2), Level(1, 8, 2)),
}


@dataclass(frozen=True)
class Measurement:
    """One matcher's result at one level, in grid pixels, on that level's cells."""

    shifts: np.ndarray
    precisions: np.ndarray
    correlations: np.ndarray
    field: SmoothField


@dataclass(frozen=True)
class Track:
    """One matcher's way down. Its last two levels share their cells."""

    distinctness: float  # how far the best overall shift stands above the rest, in deviations
    coarse_correlation: float
    half: Measurement
    full: Measurement


class _Scale(NamedTuple):
    fixed: np.ndarray
    moving: np.ndarray
    valid: np.ndarray


def track_all(pair: RegisteredPair, progress: Progress) -> list[Track]:
    scales = {}
    for shrink in (4, 2, 1):
        progress(0, "Matching the images")
        images = [descriptors.soften(lattice.pool(v, shrink)) for v in (pair.fixed, pair.moving)]
        scales[shrink] = _Scale(images[0], images[1], lattice.pool(pair.valid, shrink) > 0.5)
    tasks = [partial(_track, matcher, scales) for matcher in MATCHERS]
    if pair.grid.dimension == 3:
        return in_threads(tasks, progress)
    # A slice's arrays are so small that threads would only wait for the interpreter.
    return [task(part(progress, index / 3, (index + 1) / 3)) for index, task in enumerate(tasks)]


def _track(matcher: str, scales: dict[int, _Scale], progress: Progress) -> Track:
    d, message = scales[1].fixed.ndim, f"Matching by {matcher}"
    templates: dict[int, np.ndarray] = {}

    def correlate(
        level: Level, field: np.ndarray, step: int, tick: Tick
    ) -> tuple[np.ndarray, np.ndarray]:
        fixed, moving, valid = scales[level.shrink]
        warped, valid = warp(fixed, valid, field, step, level.shrink, tick)
        if matcher == "intensity":
            template, target = descriptors.shared_intensity(moving, warped, valid, tick)
        else:
            edges = matcher == "edges"
            describe = descriptors.edge_orientation if edges else descriptors.local_contrast
            if level.shrink not in templates:
                templates[level.shrink] = describe(moving, tick)
            template, target = templates[level.shrink], describe(warped, tick)
        scores, share = correlate_cells(template, target, valid, level.block, level.radius, tick)
        # Contrast may be reversed in one place and not in another.
        return np.abs(scores) if matcher == "contrast" else scores, share

    field, step = np.zeros((d, *[1] * d), np.float32), 1
    scores, share = correlate(SEARCH[d], field, step, partial(progress, 0, message))
    shift, distinctness = _overall_shift(scores, share)
    field += SEARCH[d].shrink * shift.reshape(field.shape)
    measurements = []
    for level, done in zip(LEVELS[d], (0.1, 0.15, 0.3, 0.45), strict=True):
        tick = partial(progress, done, message)
        matches = best_shifts(*correlate(level, field, step, tick))
        shifts = lattice.resize(field, step, level.cell, matches.correlations.shape)
        shifts += level.shrink * matches.shifts
        precisions = matches.precisions / level.shrink**2
        smooth = smooth_field(shifts[None], precisions[None], tick)
        measurements.append(Measurement(shifts, precisions, matches.correlations, smooth))
        field, step = smooth.values, level.cell
    coarse = measurements[0].correlations
    return Track(
        distinctness, float(np.square(coarse).sum() / (coarse.sum() + 1e-9)), *measurements[-2:]
    )


def warp(
    fixed: np.ndarray, valid: np.ndarray, field: np.ndarray, step: int, shrink: int, tick: Tick
) -> tuple[np.ndarray, np.ndarray]:
    """A shrunk fixed image at p + u(p), and the part of `valid` where that is in view."""
    index = lattice.resize(field / shrink, step, shrink, fixed.shape)
    for axis, (along, size) in enumerate(zip(index, fixed.shape, strict=True)):
        along += np.arange(size, dtype=np.float32).reshape(-1, *[1] * (fixed.ndim - 1 - axis))
        valid = valid & (along > -0.5) & (along < size - 0.5)
    return interpolate(fixed, index, lambda *_: tick()), valid


def _overall_shift(scores: np.ndarray, share: np.ndarray) -> tuple[np.ndarray, float]:
    """The shift that suits all cells best, with a slight preference for none."""
    steps = np.indices(scores.shape[1:]) - scores.shape[1] // 2
    total = np.tensordot(share[share > 0], scores * np.abs(scores), 1)
    total = (total - np.median(total)) / (total.std() + 1e-12)
    distance = np.sqrt(np.square(steps).sum(axis=0))
    best = np.argmax(total * (1 - 0.02 * distance) - 1e-6 * distance)
    return lattice.rows(steps)[best], float(total.flat[best])
