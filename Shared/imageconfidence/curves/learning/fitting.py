"""Fitting a model's stages to a proper score of the posterior's own probability map."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from ...progress import Progress, part, silent
from .. import polygons
from ..learned import network, prior
from ..learned.approximation import Approximation, Sites
from ..learned.columns import CORE, OFFSETS, STEP
from ..learned.evidence import CLUES, Reading, Stage, View, column_weight
from ..learned.extents import REACHES
from ..learned.features import PLACEMENT
from ..learned.network import Weights
from .descent import descend
from .examples import Example

STAGES = 2
_TAIL_WEIGHT = 0.08  # small is the log score, large the Brier score
_RIDGE = np.diag([0.1] * 6 + [15.0] * (CLUES - 6))  # the first clues are the telling ones
_COVERAGE = 0.83  # a band that is just right on the examples is a little narrow on new cases
_ROUGHNESS_MARGIN = 0.05  # log scale: guessing too smooth costs more than guessing too rough


class _Lesson:
    """An example as one stage sees it, with the truth on its cells."""

    def __init__(self, example: Example, view: View) -> None:
        self.view = view
        answer, columns = example.answer, view.columns
        self.truth = np.clip(4 * answer.holds(columns.cells) - 1.5, 0, 1)
        self.areas = np.minimum(columns.cell_areas()[:, CORE], 2) / columns.count
        self.sites = Sites.start(view.pins)
        self.rounds = 4
        self._pixel = answer.stack.pixel / columns.roughness

    def gradient(self, parameters: Weights) -> Weights:
        view, weight = self.view, column_weight(self.view.columns)
        evaluation = network.Pass(parameters, view.features)
        covariance = prior.covariance(view.kernels, parameters["log_variances"])
        fit = Approximation(covariance, evaluation.costs * weight, self.sites, self.rounds)
        self.rounds = 2  # the sites are kept from one visit to the next
        inside = fit.inside()
        by_inside = self.areas * (inside - self.truth) / (inside * (1 - inside) + _TAIL_WEIGHT)
        by_cost, by_prior = fit.gradient(by_inside)
        gradient = evaluation.gradient(by_cost * weight)
        by_kernel = view.kernels.reshape(len(view.kernels), -1) @ by_prior.ravel()
        gradient["log_variances"] = by_kernel * np.exp(parameters["log_variances"])
        return gradient

    def needed_widening(self, reading: Reading) -> np.ndarray:
        """On a log scale, for each free column's truth to be in the band, to within its pixel."""
        fit = reading.approximation
        true_offsets = OFFSETS[0] + STEP * (self.truth.sum(axis=1) - 0.5)
        spread = (true_offsets - fit.mean) / special.ndtri(0.9)
        needed = np.maximum(spread**2 - (0.35 * self._pixel) ** 2, 1e-6) / fit.spread**2
        return np.where(self.sites.pinned, np.nan, np.log(needed) / 2)


def fit_stages(
    examples: Sequence[Example],
    start: Sequence[Stage] | None = None,
    *,
    epochs: int,
    rate: float,
    use_placement: bool,
    seed: int = 0,
    progress: Progress = silent,
) -> tuple[Stage, ...]:
    """Fit from nothing, or adapt `start`. With `use_placement`, anatomy may differ by direction."""
    rng = np.random.default_rng(seed)
    examples = [example for example in examples if _within_reach(example)]
    stages: list[Stage] = []
    readings: list[Reading | None] = [None] * len(examples)
    count = len(start) if start else STAGES
    for number in range(count):
        report = part(progress, number / count, (number + 1) / count)
        lessons = []
        for k, example in enumerate(examples):
            report(0.25 * k / len(examples), "Reading the examples")
            lessons.append(_Lesson(example, View(example.question, readings[k])))
            readings[k] = None
        if start:
            stage = start[number]
        elif stages:
            stage = replace(stages[-1], scale_weights=np.zeros(CLUES))
        else:
            variances = np.log(prior.INITIAL_VARIANCES)
            stage = Stage(network.initial_weights(rng), variances, np.zeros(CLUES))
        learning = part(report, 0.25, 0.9)
        stage = _descend(lessons, stage, epochs, rate, use_placement, rng, learning)
        read = []
        for k, lesson in enumerate(lessons):
            report(0.9 + 0.1 * k / len(lessons), "Learning how far to trust it")
            read.append(Reading(lesson.view, stage))
        if number + 1 < count:
            change = _roughness_change(stage, examples, read)
        else:
            change = _widening_change(stage, lessons, read)
        stage = replace(stage, scale_weights=stage.scale_weights + change)
        for k, reading in enumerate(read):
            reading.stage, readings[k] = stage, reading
        del read, lessons
        stages.append(stage)
    return tuple(stages)


def _within_reach(example: Example) -> bool:
    """Whether the truth is this outline's to find, and not that of a longer extent."""
    outline = example.question.ring.polygon
    radius = polygons.radius(outline)
    return polygons.distance_to(outline, example.truth[::2]).max() < 1.2 * REACHES[0] * radius


def _descend(
    lessons: Sequence[_Lesson],
    stage: Stage,
    epochs: int,
    rate: float,
    use_placement: bool,
    rng: np.random.Generator,
    progress: Progress,
) -> Stage:
    def gradient(parameters: Weights, batch: np.ndarray) -> Weights:
        gradients = [lessons[k].gradient(parameters) for k in batch]
        # One hopeless example must not steer the whole batch.
        sizes = np.array([np.linalg.norm(each["first"]) for each in gradients]) + 1e-12
        shares = np.minimum(1, 6 * np.median(sizes) / sizes) / len(batch)
        mean = {name: np.tensordot(shares, [g[name] for g in gradients], 1) for name in parameters}
        mean["first"][:, -PLACEMENT:] *= use_placement
        return mean

    start = {**stage.weights, "log_variances": stage.log_variances}
    parameters = descend(start, gradient, len(lessons), epochs, rate, rng, progress)
    log_variances = parameters.pop("log_variances")
    return replace(stage, weights=parameters, log_variances=log_variances)


def _roughness_change(
    stage: Stage, examples: Sequence[Example], readings: Sequence[Reading]
) -> np.ndarray:
    """Ridge regression for the true roughness, shrunk towards the stage's present weights."""
    pairs = [
        (reading.clues, np.log(example.true_roughness / reading.view.columns.roughness))
        for example, reading in zip(examples, readings, strict=True)
        if example.question.roughness is None
    ]
    clues, target = (np.array(values) for values in zip(*pairs, strict=True))
    residual = target + _ROUGHNESS_MARGIN - clues @ stage.scale_weights
    return np.linalg.solve(clues.T @ clues + _RIDGE, clues.T @ residual)


def _widening_change(
    stage: Stage, lessons: Sequence[_Lesson], readings: Sequence[Reading]
) -> np.ndarray:
    """Quantile regression for the widening that makes the 10-90% band hold the truth."""
    clues = np.array([reading.clues for reading in readings])
    needed = np.array([x.needed_widening(r) for x, r in zip(lessons, readings, strict=True)])
    curvature, change = 0.5 * clues.T @ clues + _RIDGE, np.zeros(CLUES)
    for _ in range(30):
        given = clues @ (stage.scale_weights + change)
        covered = np.nanmean(special.expit((given[:, None] - needed) / 0.05), axis=1)
        shortfall = np.nan_to_num(_COVERAGE - covered)
        change += np.linalg.solve(curvature, clues.T @ shortfall - _RIDGE @ change)
    return change
