"""Sampling one contour under a learned model."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ...progress import Progress, part, silent
from ..geometry import crossings, polygons
from ..inputs.problem import ContourProblem
from ..mcmc import chains
from ..mcmc.diagnostics import assess
from ..samples.contour import SampledContour, spread_over
from .extents import extents
from .mixture import mixed
from .model import CurveModel
from .offset_chains import OffsetChains, OffsetPosterior
from .stages import run_stages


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
    shares, problems = zip(*extents(problem, model), strict=True)
    counts = np.diff(np.rint(samples * np.cumsum([0, *shares]))).astype(int)
    parts: list[SampledContour] = []
    for number, (each, count) in enumerate(zip(problems, counts.tolist(), strict=True)):
        report = part(progress, number / len(counts), (number + 1) / len(counts))
        if count:
            parts.append(_sample(each, model, count, rng, report, None if parts else preview))
    return parts


def _sample(
    problem: ContourProblem,
    model: CurveModel,
    samples: int,
    rng: np.random.Generator,
    progress: Progress,
    preview: Callable[[SampledContour], None] | None,
) -> SampledContour:
    last_stage = run_stages(problem, model.stages, model.tuning)
    given, widening = last_stage.input, model.widening * last_stage.widening
    if model.caution:
        widening *= model.caution.widening(problem, last_stage)
    hedging = rng.integers(2**32)  # a stream of its own, so that previews do not change the result
    posterior = OffsetPosterior(last_stage.prior, last_stage.costs, given.pins)

    def contour(draws: chains.Draws) -> SampledContour:
        centre, chosen = draws.states.mean(axis=0), spread_over(len(draws.states), samples)
        widened = centre + widening * (draws.states[chosen] - centre)
        if model.caution and posterior.free.any():
            moved = centre - posterior.prior_mean()
            pixel = problem.stack.pixel / given.columns.roughness
            back = model.caution.drawn_back(
                moved, draws.states, pixel, np.random.default_rng(hedging)
            )
            widened -= back[chosen] * posterior.give()
        points = given.columns.points(posterior.with_pins(widened))
        probes = points.mean(axis=0)
        curves = given.splice.apply(points).astype(np.complex64)
        # Where columns run together at a tip, chords between them can form a sliver of a loop.
        crossings.untangle(curves, given.splice.fixed, given.splice.apply(given.columns.base))
        return SampledContour(
            problem.stack,
            problem.ring,
            curves,
            given.splice.fixed,
            given.splice.apply(probes)[given.splice.fixed],
            draws.energies[chosen],
            probes,
            polygons.dot(points - probes, polygons.normals(probes)).astype(np.float32),
            draws.convergence,
            given.columns.roughness,
        )

    if not posterior.free.any():
        nothing = np.zeros((samples, 0))
        return contour(
            chains.Draws(nothing, np.zeros(samples), nothing, assess(nothing[None], samples))
        )
    batch = OffsetChains(posterior, last_stage.approximation.sites, rng)
    batch.warm_up()
    show = (lambda draws: preview(contour(draws))) if preview else None
    return contour(chains.run(batch, samples, progress, show))
