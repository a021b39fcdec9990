"""Sampling one contour under a learned model."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ...progress import Progress, part, silent
from .. import chains, crossings, polygons
from ..contour import SampledContour, spread_over
from ..diagnostics import assess
from ..model import CurveModel
from ..question import Question
from . import caution
from .evidence import read
from .extents import extents
from .mixture import mixed
from .offset_chains import OffsetChains, OffsetPosterior


def sample_learned(
    question: Question,
    model: CurveModel,
    samples: int,
    rng: np.random.Generator,
    progress: Progress = silent,
    preview: Callable[[SampledContour], None] | None = None,
) -> SampledContour:
    parts = sample_extents(question, model, samples, rng, progress, preview)
    return replace(mixed(parts, rng), ring=question.ring)


def sample_extents(
    question: Question,
    model: CurveModel,
    samples: int,
    rng: np.random.Generator,
    progress: Progress = silent,
    preview: Callable[[SampledContour], None] | None = None,
) -> list[SampledContour]:
    """The samples, shared out among the extents that the structure may have."""
    shares, questions = zip(*extents(question, model), strict=True)
    counts = np.diff(np.rint(samples * np.cumsum([0, *shares]))).astype(int)
    parts: list[SampledContour] = []
    for number, (each, count) in enumerate(zip(questions, counts.tolist(), strict=True)):
        report = part(progress, number / len(counts), (number + 1) / len(counts))
        if count:
            parts.append(_sample(each, model, count, rng, report, None if parts else preview))
    return parts


def _sample(
    question: Question,
    model: CurveModel,
    samples: int,
    rng: np.random.Generator,
    progress: Progress,
    preview: Callable[[SampledContour], None] | None,
) -> SampledContour:
    reading = read(question, model.stages)
    view, widening = reading.view, model.widening * reading.widening
    if model.cautious:
        widening *= caution.widening(question, reading)
    hedging = rng.integers(2**32)  # a stream of its own, so that previews do not change the result
    posterior = OffsetPosterior(reading.prior, reading.costs, view.pins)

    def contour(draws: chains.Draws) -> SampledContour:
        centre, chosen = draws.states.mean(axis=0), spread_over(len(draws.states), samples)
        widened = centre + widening * (draws.states[chosen] - centre)
        if model.cautious and posterior.free.any():
            moved = centre - posterior.prior_mean()
            pixel = question.stack.pixel / view.columns.roughness
            back = caution.hedge(moved, draws.states, pixel, np.random.default_rng(hedging))
            widened -= back[chosen] * posterior.give()
        points = view.columns.points(posterior.with_pins(widened))
        probes = points.mean(axis=0)
        curves = view.splice.apply(points).astype(np.complex64)
        # Where columns run together at a tip, chords between them can form a sliver of a loop.
        crossings.untangle(curves, view.splice.fixed, view.splice.apply(view.columns.base))
        return SampledContour(
            question.stack,
            question.ring,
            curves,
            view.splice.fixed,
            view.splice.apply(probes)[view.splice.fixed],
            draws.energies[chosen],
            probes,
            polygons.dot(points - probes, polygons.normals(probes)).astype(np.float32),
            draws.convergence,
            view.columns.roughness,
        )

    if not posterior.free.any():
        nothing = np.zeros((samples, 0))
        return contour(
            chains.Draws(nothing, np.zeros(samples), nothing, assess(nothing[None], samples))
        )
    batch = OffsetChains(posterior, reading.approximation.sites, rng)
    batch.warm_up()
    show = (lambda draws: preview(contour(draws))) if preview else None
    return contour(chains.run(batch, samples, progress, show))
