"""Training examples, kept as small as bytes allow."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import ndimage

from fitting.solids.outlines import Outline, outline, overruled
from fitting.solids.scenes import Scene, scene
from imageconfidence.curves.solid.drawing import Drawing
from imageconfidence.curves.solid.lattice import nearest
from imageconfidence.curves.solid.view import View
from imageconfidence.images import bounding_box

CELLS = 48  # a larger lattice is cut to this along each axis
VOXELS = 3000
# To a complete mask. The networks learn from more, and findings get their odds from the usual.
USUAL_MISTAKES, TAUGHT_MISTAKES = 0.55, 1.3
OVERRULED_SHARE = 0.08
_FEWEST_VOXELS = 30
_FAR_SHARE = 0.04  # of the voxels away from any surface, against those near one


@dataclass(frozen=True)
class Example:
    channels: np.ndarray  # in 127ths, as are the next three
    inside: np.ndarray  # each cell's share
    mistaken: np.ndarray
    features: np.ndarray  # (voxel, feature)
    cells: np.ndarray  # where those voxels lie
    labels: np.ndarray
    weights: np.ndarray  # the volume that each stands for, in cubed radii
    cell_volume: float  # in the same
    is_rough: bool
    needs_clicks: bool  # nothing else shows the truth


def outlined(
    data: Path, rng: np.random.Generator, held_out: bool, without: tuple[str, ...]
) -> tuple[Scene, Outline]:
    while True:
        shown = scene(data, rng, held_out, without)
        if (
            _FEWEST_VOXELS <= shown.truth.sum() < shown.truth.size / 2
            and min(shown.truth.shape) > 2
        ):
            drawn = outline(shown, USUAL_MISTAKES if held_out else TAUGHT_MISTAKES, rng)
            if drawn.given.sum() > _FEWEST_VOXELS / 4:
                return shown, drawn


def view_of(shown: Scene, given: np.ndarray) -> View:
    box = bounding_box(given)
    drawing, corner = Drawing.of(given[box], shown.spacing), [side.start for side in box]
    return View(drawing, corner, given.shape, lambda box: shown.image[box].astype(np.float32))


def example(data: Path, without: tuple[str, ...], seed: int) -> Example:
    rng = np.random.default_rng(seed)
    shown, drawn = outlined(data, rng, False, without)
    if needs_clicks := rng.random() < OVERRULED_SHARE:
        shown, drawn = overruled(shown, drawn, rng)
    view = view_of(shown, drawn.given)
    truth, lattice = shown.truth[view.box], view.lattice
    others = None
    if shown.others is not None:  # a little off themselves, and they may hold what this one lacks
        others = np.roll(shown.others, rng.integers(-1, 2, 2), (1, 2))
        others |= drawn.meant & (view.drawing.is_complete and rng.random() < 0.3)
        others = (others & ~drawn.given)[view.box] & ~view.filled
    stated = drawn.roughness * rng.lognormal(0, 0.25) if rng.random() < 0.15 else None
    inside = lattice.averaged(truth)
    mistaken = lattice.averaged((view.given != drawn.meant[view.box]) & view.known)

    either, both = np.maximum(inside, view.occupancy), np.minimum(inside, view.occupancy)
    near = (ndimage.maximum_filter(either, 3) > 0.02) & (ndimage.minimum_filter(both, 3) < 0.98)
    voxels = rng.integers(view.shape, size=(15 * VOXELS, 3))
    cells = lattice.cells(voxels)
    owners, kept = nearest(cells, lattice.shape), np.minimum(lattice.shape, CELLS)
    first = rng.binomial(lattice.shape - kept, rng.beta(3, 3, 3))
    cut = tuple(map(slice, first, first + kept))
    chances = np.where(near[*owners.T], 1, _FAR_SHARE)
    chances *= ((owners >= first) & (owners < first + kept)).all(axis=1)
    chances = np.minimum(chances * VOXELS / chances.sum(), 1)
    chosen = np.flatnonzero(rng.random(len(voxels)) < chances)
    chosen = chosen[np.argsort(voxels[chosen, 0], kind="stable")]
    voxels, share = voxels[chosen], truth.size * view.spacing.prod() / len(chances)
    slices = np.split(voxels, np.flatnonzero(np.diff(voxels[:, 0])) + 1)
    features = np.hstack([view.features(each[0, 0], each[:, 1], each[:, 2]) for each in slices])
    scale = max(view.radius, shown.radius) ** 3
    on_cells = view.channels(others, stated)[:, *cut], inside[cut], mistaken[cut]
    return Example(
        *map(_in_bytes, (*on_cells, features.T)),
        (cells[chosen] - first).astype(np.float32),
        truth[tuple(voxels.T)],
        (share / chances[chosen] / scale).astype(np.float32),
        view.cell**3 / scale,
        drawn.is_rough,
        needs_clicks,
    )


def _in_bytes(values: np.ndarray) -> np.ndarray:
    return np.rint(127 * values).astype(np.int8)
