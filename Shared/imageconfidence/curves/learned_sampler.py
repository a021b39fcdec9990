"""Sampling one contour under a learned model."""

from collections.abc import Callable

import numpy as np

from ..progress import Progress, silent
from . import caution, chains, crossings, polygons
from .contour import SampledContour, spread_over
from .diagnostics import assess
from .evidence import Question, read
from .model import CurveModel
from .offset_chains import OffsetChains, OffsetPosterior


def sample_learned(
    question: Question,
    model: CurveModel,
    samples: int,
    rng: np.random.Generator,
    progress: Progress = silent,
    preview: Callable[[SampledContour], None] | None = None,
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
        if model.cautious:
            moved = centre - posterior.prior_mean()
            widened -= caution.hedge(moved, draws.states, np.random.default_rng(hedging))[chosen]
        points = view.columns.points(posterior.with_pins(widened))
        probes = points.mean(axis=0)
        curves = view.splice.apply(points).astype(np.complex64)
        # Where columns run together at a tip, chords between them can form a sliver of a loop.
        crossings.untangle(curves, view.splice.fixed)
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
