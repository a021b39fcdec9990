"""Sampling one contour under a learned model."""

from collections.abc import Callable

import numpy as np

from ..progress import Progress, silent
from . import chains, polygons
from .contour import SampledContour, spread_over
from .diagnostics import assess
from .evidence import Question, Reading
from .offset_chains import OffsetChains, OffsetPosterior


def sample_reading(
    question: Question,
    reading: Reading,
    widening: float,
    samples: int,
    rng: np.random.Generator,
    progress: Progress = silent,
    preview: Callable[[SampledContour], None] | None = None,
) -> SampledContour:
    view = reading.view
    posterior = OffsetPosterior(reading.prior, reading.costs, view.pins)

    def contour(draws: chains.Draws) -> SampledContour:
        centre = draws.states.mean(axis=0)

        def vertices(chosen: np.ndarray) -> np.ndarray:
            widened = centre + widening * (draws.states[chosen] - centre)
            return view.columns.points(posterior.with_pins(widened))

        chosen = _simple_draws(len(draws.states), samples, lambda k: view.splice.apply(vertices(k)))
        points = vertices(chosen)
        probes = points.mean(axis=0)
        return SampledContour(
            question.stack,
            question.ring,
            view.splice.apply(points).astype(np.complex64),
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


def _simple_draws(total: int, count: int, curves: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Draws spread over the run, with spare ones in place of those whose curves cross themselves."""
    chosen = spread_over(total, count)
    crossed = np.flatnonzero(~polygons.are_simple(curves(chosen).astype(np.complex64)))
    spare = np.setdiff1d(np.arange(total), chosen)
    spare = spare[spread_over(len(spare), 3 * len(crossed))]
    spare = spare[polygons.are_simple(curves(spare).astype(np.complex64))][: len(crossed)]
    chosen[crossed[: len(spare)]] = spare
    return chosen
