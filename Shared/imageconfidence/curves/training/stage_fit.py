"""Fitting a model's stages to a proper score of the posterior's own probability map."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...progress import Progress, part, silent
from ..geometry import polygons
from ..learned import network, prior
from ..learned.columns import CORE
from ..learned.expectation_propagation import ExpectationPropagation, Sites
from ..learned.extents import REACHES
from ..learned.features import PLACEMENT
from ..learned.network import Weights
from ..learned.stages import (
    SCALE_FEATURES,
    SIZE_FEATURES,
    Stage,
    StageInput,
    StagePosterior,
    column_weight,
)
from ..learned.tuning import Tuning
from .descent import descend
from .examples import TrainingExample

STAGES = 2
TAIL_WEIGHT = 0.08  # small is the log score, large the Brier score
# The size features are the telling ones.
_PENALTIES = np.where(np.arange(SCALE_FEATURES) < SIZE_FEATURES, 0.1, 15.0)
_ROUGHNESS_MARGIN = 0.05  # log scale: guessing too smooth costs more than guessing too rough


class StageLesson:
    """An example as one stage sees it, with the truth on its cells."""

    def __init__(self, example: TrainingExample, given: StageInput) -> None:
        self.input = given
        answer, columns = example.answer, given.columns
        self.truth = np.clip(4 * answer.holds(columns.cells) - 1.5, 0, 1)
        self.areas = np.minimum(columns.cell_areas()[:, CORE], 2) / columns.count
        self.sites = Sites.start(given.pins)
        self.rounds = 4

    def gradient(self, parameters: Weights) -> Weights:
        given, weight = self.input, column_weight(self.input.columns)
        evaluation = network.CostPass(parameters, given.features)
        covariance = prior.covariance(given.kernels, parameters["log_variances"])
        fit = ExpectationPropagation(covariance, evaluation.costs * weight, self.sites, self.rounds)
        self.rounds = 2  # the sites are kept from one visit to the next
        inside = fit.inside()
        by_inside = self.areas * (inside - self.truth) / (inside * (1 - inside) + TAIL_WEIGHT)
        by_cost, by_prior = fit.gradient(by_inside)
        gradient = evaluation.gradient(by_cost * weight)
        by_kernel = given.kernels.reshape(len(given.kernels), -1) @ by_prior.ravel()
        gradient["log_variances"] = by_kernel * np.exp(parameters["log_variances"])
        return gradient


def fit_stages(
    examples: Sequence[TrainingExample],
    tuning: Tuning,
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
    posteriors: list[StagePosterior | None] = [None] * len(examples)
    count = len(start) if start else STAGES
    for number in range(count):
        report = part(progress, number / count, (number + 1) / count)
        lessons = []
        for k, example in enumerate(examples):
            report(0.25 * k / len(examples), "Reading the examples")
            lessons.append(StageLesson(example, StageInput(example.problem, tuning, posteriors[k])))
            posteriors[k] = None
        if start:
            stage = start[number]
        elif stages:
            stage = replace(stages[-1], scale_weights=np.zeros(SCALE_FEATURES))
        else:
            variances = np.log(prior.INITIAL_VARIANCES)
            stage = Stage(network.initial_weights(rng), variances, np.zeros(SCALE_FEATURES))
        learning = part(report, 0.25, 0.9)
        stage = _descend(lessons, stage, epochs, rate, use_placement, rng, learning)
        if number + 1 < count:
            read = []
            for k, lesson in enumerate(lessons):
                report(0.9 + 0.1 * k / len(lessons), "Learning how rough outlines are")
                read.append(StagePosterior(lesson.input, stage))
            change = _roughness_change(stage, examples, read)
            stage = replace(stage, scale_weights=stage.scale_weights + change)
            for k, posterior in enumerate(read):
                posterior.stage, posteriors[k] = stage, posterior
            del read
        del lessons
        stages.append(stage)
    return tuple(stages)


def _within_reach(example: TrainingExample) -> bool:
    """Whether the truth is this outline's to find, and not that of a longer extent."""
    outline = example.problem.ring.polygon
    radius = polygons.radius(outline)
    return polygons.distance_to(outline, example.truth[::2]).max() < 1.2 * REACHES[0] * radius


def _descend(
    lessons: Sequence[StageLesson],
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
    stage: Stage, examples: Sequence[TrainingExample], posteriors: Sequence[StagePosterior]
) -> np.ndarray:
    """Ridge regression for the true roughness, shrunk towards the stage's present weights."""
    from sklearn.linear_model import Ridge

    pairs = [
        (
            posterior.scale_features,
            np.log(example.true_roughness / posterior.input.columns.roughness),
        )
        for example, posterior in zip(examples, posteriors, strict=True)
        if example.problem.roughness is None
    ]
    scale_features, target = (np.array(values) for values in zip(*pairs, strict=True))
    residual = target + _ROUGHNESS_MARGIN - scale_features @ stage.scale_weights
    units = np.sqrt(_PENALTIES)  # in which one penalty serves all
    return Ridge(1.0, fit_intercept=False).fit(scale_features / units, residual).coef_ / units
