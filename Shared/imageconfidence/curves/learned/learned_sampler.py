"""Sampling one contour under a learned model."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ...progress import Progress, part, silent
from ..geometry import crossings, polygons
from ..inputs.problem import ContourProblem
from ..mcmc import chains
from ..mcmc.diagnostics import assess
from ..samples.contour import SampledContour
from .curve_map import CurveMap
from .extents import extents
from .mixture import mixed
from .model import CurveModel
from .offset_chains import OffsetChains, OffsetPosterior
from .reading import Reading
from .stages import run_stages
from .surroundings import ExtentMap


def read(problem: ContourProblem, model: CurveModel, extent: ExtentMap) -> Reading:
    return Reading(problem, run_stages(problem, model.stages, model.tuning), extent)


def sample_learned(
    problem: ContourProblem,
    model: CurveModel,
    samples: int,
    rng: np.random.Generator,
    progress: Progress = silent,
    preview: Callable[[SampledContour], None] | None = None,
) -> SampledContour:
    parts = sample_extents(problem, model, samples, rng, progress, preview)
    return replace(mixed(parts, rng), ring=problem.ring)


def sample_extents(
    problem: ContourProblem,
    model: CurveModel,
    samples: int,
    rng: np.random.Generator,
    progress: Progress = silent,
    preview: Callable[[SampledContour], None] | None = None,
) -> list[SampledContour]:
    """The samples, shared out among the extents that the structure may have."""
    extent = ExtentMap(problem, model.extent_net)
    shares, problems = zip(*extents(problem, model, extent), strict=True)
    counts = np.diff(np.rint(samples * np.cumsum([0, *shares]))).astype(int)
    parts: list[SampledContour] = []
    for number, (each, count) in enumerate(zip(problems, counts.tolist(), strict=True)):
        report = part(progress, number / len(counts), (number + 1) / len(counts))
        if count:
            reading = read(each, model, extent)
            parts.append(_sample(reading, model, count, rng, report, None if parts else preview))
    return parts


def _sample(
    reading: Reading,
    model: CurveModel,
    samples: int,
    rng: np.random.Generator,
    progress: Progress,
    preview: Callable[[SampledContour], None] | None,
) -> SampledContour:
    problem, last_stage, given = reading.problem, reading.last, reading.last.input
    curve_map = CurveMap(reading, model.marginal_net, model.shared)
    posterior, splice = (
        OffsetPosterior(last_stage.prior, last_stage.costs, given.pins),
        curve_map.splice,
    )
    # The smooth field's conditional is its prior, so it is drawn afresh for each sample.
    field_seed = rng.integers(2**32)  # its own stream, so that previews do not change the result

    def contour(draws: chains.Draws) -> SampledContour:
        draws = chains.thinned(draws, samples)
        # Drawn on the columns, so that it does not depend on the modes' signs or order.
        shape = len(draws.states), given.columns.count
        white = np.random.default_rng(field_seed).standard_normal(shape, np.float32)
        noise = white @ curve_map.modes
        points = curve_map.points(posterior.with_pins(draws.states), noise)
        probes = points.mean(axis=0)
        positions = polygons.dot(points - probes, polygons.normals(probes)).astype(np.float32)
        curves = splice.apply(points[:samples]).astype(np.complex64)
        # Where paths run together at a tip, chords between them can form a sliver of a loop.
        crossings.untangle(curves, splice.fixed, splice.apply(reading.drawn))
        return SampledContour(
            problem.stack,
            problem.ring,
            curves,
            splice.fixed,
            splice.apply(probes)[splice.fixed],
            (draws.energies + np.square(noise).sum(axis=1) / 2)[:samples],
            probes,
            positions[:samples],
            chains.as_returned(draws, positions, samples),
            given.columns.roughness,
        )

    if not posterior.free.any():
        nothing = np.zeros((4 * samples, 0))
        state = assess(nothing[None], samples)
        return contour(chains.Draws(nothing, np.zeros(len(nothing)), nothing, state, samples))
    batch = OffsetChains(posterior, last_stage.approximation.sites, rng)
    batch.warm_up()
    show = (lambda draws: preview(contour(draws))) if preview else None
    return contour(chains.run(batch, samples, progress, show))
