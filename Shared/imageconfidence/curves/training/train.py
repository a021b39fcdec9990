"""`train_curve_model`: learning from the user's own finished cases."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import SimpleITK as sitk

from ... import limits
from ...errors import InputError
from ...folds import folds_of
from ...images import require_image
from ...progress import Progress, part, silent
from ..defaults import SEED, TRAINING_OUTLINES
from ..inputs.label_images import labelled_block
from ..learned.model import CurveModel, default_model
from ..paper.histograms import HistogramModel
from . import calibration, examples, extent_fit, marginal_fit, shrinkage, stage_fit
from .examples import FinishedSlice, TrainingExample

FEWEST_SLICES = 4
FEWEST_OUTLINES = 20
_FOLDS = 3
_CHECKED = 60  # outlines of each fold
_EPOCHS = 5
_RATE = 0.005
_EXTENT_EPOCHS = 6
_EXTENT_RATE = 0.002
_MARGINAL_EPOCHS = 6
_MARGINAL_RATE = 0.001
_RESCALED_ON = 600  # examples


def train_curve_model(
    cases: Sequence[tuple[sitk.Image, sitk.Image]],
    kind: str = "learned",
    *,
    axis: int | None = None,
    outlines: int = TRAINING_OUTLINES,
    start: CurveModel | None = None,
    seed: int = SEED,
    progress: Progress = silent,
) -> CurveModel | HistogramModel:
    """Learn from pairs of an image and its finished label image.

    Args:
        cases: One is enough if it has four finished slices.
        kind: "learned", or "paper" for the paper's two histograms.
        axis: The index axis that slices are stacked along. None follows the labels.
        outlines: How many rough outlines to simulate and learn from.
        start: The model to continue from. None is the default one.
        seed: The same seed gives the same model.
        progress: Called with the fraction done and a message. It may raise `Cancelled`.
    """
    if kind not in ("learned", "paper"):
        raise InputError(f'The kind of model must be "learned" or "paper", not {kind!r}.')
    if not cases:
        raise InputError("Training needs at least one segmented case.")
    if outlines < FEWEST_OUTLINES:
        raise InputError(f"Training needs at least {FEWEST_OUTLINES} simulated outlines.")
    limits.require_at_most(outlines, limits.TRAINING_OUTLINES, "simulated outlines")
    finished = []
    for number, (image, label) in enumerate(cases, 1):
        progress(0, f"Reading case {number}")
        require_image(image)
        finished.append(examples.finished_slices(image, label, axis))
        if not finished[-1]:
            raise InputError(f"Case {number} has no contour of {examples.SMALLEST} pixels or more.")
    if kind == "paper":
        return _learn_histograms(cases, finished)

    groups, left_out = _groups(finished)
    first = start or default_model()
    rng = np.random.default_rng(seed)
    fold_of = folds_of(range(len(groups)), _FOLDS)
    folds: list[list[TrainingExample]] = [[] for _ in np.unique(fold_of)]
    for number in range(max(outlines, len(groups))):
        progress(0.05 * number / max(outlines, len(groups)), "Simulating rough outlines")
        group = number % len(groups)
        folds[fold_of[group]].append(examples.draw(groups[group], rng))
    return _fit_and_check(first, folds, left_out, seed, part(progress, 0.05, 1))


def _fit_and_check(
    start: CurveModel,
    folds: list[list[TrainingExample]],
    left_out: str,
    seed: int,
    progress: Progress,
) -> CurveModel:
    def during(first: float, last: float, number: int) -> Progress:
        return part(part(progress, first, last), number / len(folds), (number + 1) / len(folds))

    models, errors = [], np.zeros(len(shrinkage.SHARES))
    for number, fold in enumerate(folds):
        rest = [example for other in folds if other is not fold for example in other]
        report = during(0, 0.55, number)
        models.append(_adapt(start, rest, seed, part(report, 0, 0.8)))
        errors += shrinkage.errors(start, models[-1], fold[:_CHECKED], part(report, 0.8, 1))
    share = shrinkage.SHARES[errors.argmin()]
    models = [shrinkage.part_way(start, model, share) for model in models]
    # The marginal net learns how far to trust the rest on cases that the rest has not seen.
    lessons: list[list[marginal_fit.MarginalLesson]] = [[] for _ in folds]
    for number, (fold, model) in enumerate(zip(folds, models, strict=True)):
        for count, example in enumerate(fold):
            during(0.55, 0.7, number)(count / len(fold), "Learning how far to trust it")
            lessons[number].append(marginal_fit.lesson(example, model))

    def calibrated(model: CurveModel, without: int, report: Progress) -> CurveModel:
        rest = [each for k, own in enumerate(lessons) if k != without for each in own]
        net = marginal_fit.fit_marginal_net(
            rest,
            start.marginal_net,
            epochs=_MARGINAL_EPOCHS,
            rate=_MARGINAL_RATE,
            seed=seed,
            progress=report,
        )
        return replace(
            model,
            marginal_net=marginal_fit.rescaled(net, rest[:: len(rest) // _RESCALED_ON + 1], 0.8),
        )

    trials = []
    for number, (fold, model) in enumerate(zip(folds, models, strict=True)):
        report = during(0.7, 0.8, number)
        model = calibrated(model, number, part(report, 0, 0.1))
        trials += calibration.try_out(model, fold[:_CHECKED], seed, part(report, 0.1, 1))
    everything = [example for fold in folds for example in fold]
    model = shrinkage.part_way(
        start, _adapt(start, everything, seed, part(progress, 0.8, 0.99)), share
    )
    model = calibrated(model, -1, part(progress, 0.99, 1))
    return replace(model, validation=calibration.validate(trials, left_out))


def _adapt(
    start: CurveModel, drawn: Sequence[TrainingExample], seed: int, progress: Progress
) -> CurveModel:
    grids = []
    for number, example in enumerate(drawn):
        progress(0.05 * number / len(drawn), "Reading the examples")
        grids.append(extent_fit.lesson(example))
    first, second = part(progress, 0.05, 0.3), part(progress, 0.3, 1)
    extent_net = extent_fit.fit_extent_net(
        grids, start.extent_net, epochs=_EXTENT_EPOCHS, rate=_EXTENT_RATE, seed=seed, progress=first
    )
    stages = stage_fit.fit_stages(
        drawn,
        start.tuning,
        start.stages,
        epochs=_EPOCHS,
        rate=_RATE,
        use_placement=True,
        seed=seed,
        progress=second,
    )
    return replace(start, extent_net=extent_net, stages=stages, validation=None)


def _groups(finished: list[list[FinishedSlice]]) -> tuple[list[list[FinishedSlice]], str]:
    """What is left out together: a case or, with only one, a block of adjacent slices."""
    if len(finished) > 1:
        return finished, "cases"
    indices = sorted({answer.index for answer in finished[0]})
    if len(indices) < FEWEST_SLICES:
        raise InputError(
            f"Learning from one case needs {FEWEST_SLICES} finished slices; it has {len(indices)}."
        )
    blocks = np.array_split(indices, _FOLDS)
    return [[answer for answer in finished[0] if answer.index in b] for b in blocks], "slices"


def _learn_histograms(
    cases: Sequence[tuple[sitk.Image, sitk.Image]], finished: list[list[FinishedSlice]]
) -> HistogramModel:
    inside, outside = [], []
    for (image, label), answers in zip(cases, finished, strict=True):
        stack = answers[0].stack
        labels, corner = labelled_block(image, label)
        first, window = stack.locate_block(labels, corner)
        for index in {answer.index for answer in answers}:
            mask = np.zeros(stack.whole.shape, bool)
            mask[window.box] = stack.arrange(labels)[index - first] != 0
            pixels = stack.read(index, stack.whole)
            inside.append(pixels[mask])
            outside.append(pixels[~mask])
    return HistogramModel.learn(np.concatenate(inside), np.concatenate(outside))
