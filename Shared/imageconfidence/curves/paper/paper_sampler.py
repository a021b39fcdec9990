"""Sampling one contour under the paper's model: warm-up from any simple curve, then the run."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from ...errors import InputError
from ...progress import Progress, part, silent
from ..geometry import crossings, polygons
from ..inputs import constraints
from ..inputs.problem import ContourProblem
from ..inputs.rings import Ring, fill
from ..inputs.stack import Stack
from ..mcmc import chains
from ..samples.contour import SampledContour
from .histograms import HistogramModel
from .pixel_posterior import PixelPosterior, RegionCost
from .polygon_chains import SMALLEST_AREA, PolygonChains
from .polygon_moves import all_moves

CHAINS = 48
_EDGE = 2.5  # pixels
_VERTICES = (24, 160)
_COOLING = (0.15, 0.15, 0.2, 0.25, 0.35, 0.5, 0.7)
_MOST_ROUNDS = 40
_SWEEPS_PER_ROUND = 30


def cost_map(stack: Stack, rings: Sequence[Ring], model: HistogramModel | None) -> np.ndarray:
    """For one structure's rings on a slice; without a model, histograms come from the rings."""
    pixels = stack.read(rings[0].index, stack.whole)
    if model is None:
        inside = fill(rings, stack.whole)
        model = HistogramModel.learn(pixels[inside], pixels[~inside])
    return model.costs(pixels)


def sample_costs(
    problem: ContourProblem,
    costs: np.ndarray,
    length_weight: float | None,
    samples: int,
    rng: np.random.Generator,
    progress: Progress = silent,
    preview: Callable[[SampledContour], None] | None = None,
    earlier: SampledContour | None = None,
) -> SampledContour:
    stack, pixel = problem.stack, problem.stack.pixel
    batch, fixed, exact = warm_up(
        problem, costs, length_weight, rng, part(progress, 0, 0.3), earlier
    )

    def contour(draws: chains.Draws) -> SampledContour:
        draws = chains.thinned(draws, samples)
        curves = draws.states[:samples]
        return SampledContour(
            stack,
            problem.ring,
            curves * np.float32(pixel),
            fixed,
            exact,
            _fit_energy(batch, curves.T),
            batch.probes * pixel,
            draws.positions[:samples] * pixel,
            chains.as_returned(draws, draws.positions, samples),
        )

    show = (lambda draws: preview(contour(draws))) if preview else None
    return contour(chains.run(batch, samples, part(progress, 0.3, 1), show))


def warm_up(
    problem: ContourProblem,
    costs: np.ndarray,
    length_weight: float | None,
    rng: np.random.Generator,
    progress: Progress = silent,
    earlier: SampledContour | None = None,
) -> tuple[PolygonChains, np.ndarray, np.ndarray]:
    """Cool the chains from the outline, respacing their vertices, until their energy is level.

    Returns the chains, which vertices are fixed, and those vertices in millimetres.
    """
    stack, pixel = problem.stack, problem.stack.pixel
    square = (stack.spacing[0] / pixel, stack.spacing[1] / pixel)
    region = RegionCost(-costs if problem.ring.is_hole else costs, square)
    weight = 1.0 if length_weight is None else length_weight * pixel
    outline = earlier.points[earlier.energies.argmin()] if earlier else problem.ring.polygon
    start, fixed = _through_constraints(outline.astype(complex), problem.paths, pixel)
    exact = start[fixed]
    curves = np.tile(start / pixel, (CHAINS, 1))
    cooling = () if earlier else _COOLING
    steps: dict[tuple[type, int], float] = {}
    history: list[np.ndarray] = []

    def build(coldness: float) -> PolygonChains:
        # The length prior is eased more than the image, so that a hot curve grows.
        posterior = PixelPosterior(region, weight * coldness**0.5, fixed)
        posterior.coldness = np.float32(coldness)
        built = PolygonChains(posterior, all_moves(fixed, weight), curves.T, rng)
        for k, move in enumerate(built.moves):
            move.step.value = steps.get((type(move), k), move.step.value)
        return built

    for number in range(_MOST_ROUNDS):
        curves, fixed = _respace(curves, fixed)
        batch = build(cooling[number] if number < len(cooling) else 1.0)
        if number < len(cooling):  # a hot seed would otherwise shrink away before it found anything
            batch.smallest_area = 0.8 * float(polygons.area(start)) / pixel**2
        for sweep in range(_SWEEPS_PER_ROUND):
            progress((number + sweep / _SWEEPS_PER_ROUND) / (number + 6), "Warming up")
            batch.sweep(adapt=True)
        steps = {(type(move), k): move.step.value for k, move in enumerate(batch.moves)}
        curves = batch.curves.T
        if number >= len(cooling):
            history.append(_fit_energy(batch, batch.curves))
            if len(history) > 1 and _is_level(history[-1] - history[-2]):
                break
    return build(1.0), fixed, exact


def _fit_energy(batch: PolygonChains, curves: np.ndarray) -> np.ndarray:
    assert isinstance(batch.posterior, PixelPosterior)
    return batch.posterior.fit_terms(curves).sum(axis=0)


def _is_level(change: np.ndarray) -> bool:
    return bool(change.mean() > -change.std() / np.sqrt(len(change)))


def _through_constraints(
    outline: np.ndarray, paths: Sequence[np.ndarray], pixel: float
) -> tuple[np.ndarray, np.ndarray]:
    if paths:
        outline = constraints.bend_through(outline, constraints.control_points(paths, 3 * pixel))
    outline = polygons.resample(outline, _vertex_count(float(polygons.length(outline)) / pixel))
    places = [polygons.nearest_on(outline, path)[1] for path in paths]
    splice = constraints.Splice(len(outline), paths, places)
    start, fixed = splice.apply(outline), splice.fixed
    if not crossings.are_simple(start[None])[0]:
        raise InputError(
            "No simple curve near the outline passes through these pins and stretches."
        )
    first = int(fixed.argmax())
    return np.roll(start, -first), np.roll(fixed, -first)


def _vertex_count(length: float) -> int:
    return 2 * round(np.clip(length / _EDGE, *_VERTICES) / 2)


def _respace(curves: np.ndarray, fixed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Even spacing between fixed vertices, the first vertex being one, and an even total."""
    closed = np.concatenate([curves, curves[:, :1]], axis=1)
    cuts = [*(np.flatnonzero(fixed) if fixed.any() else [0]), len(fixed)]
    pieces = [closed[:, first : last + 1] for first, last in pairwise(cuts)]
    lengths = np.array([abs(np.diff(piece)).sum(axis=1).mean() for piece in pieces])
    shares = np.rint(lengths / lengths.sum() * _vertex_count(lengths.sum())).astype(int)
    loose = np.array([piece.shape[1] > 2 for piece in pieces])
    counts = np.where(loose, np.maximum(shares, 2), 1)
    counts[(lengths * loose).argmax() if loose.any() else -1] += counts.sum() % 2
    respaced = [
        [polygons.resample_path(path, count + 1)[:-1] for path in piece]
        for piece, count in zip(pieces, counts, strict=True)
    ]
    result = np.concatenate(respaced, axis=1)
    # Cutting a corner can make a narrow neck cross, and a chain that found nothing collapses.
    sound = crossings.are_simple(result) & (polygons.area(result) > 4 * SMALLEST_AREA)
    if sound.any():
        result[~sound] = np.resize(result[sound], result[~sound].shape)
    starts = np.isin(np.arange(counts.sum()), np.cumsum(counts) - counts)
    return result, starts & fixed.any()
