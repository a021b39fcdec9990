"""Measuring a model on examples that it was not fitted to."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...progress import Progress, silent
from ..geometry import polygons, raster
from ..learned.learned_sampler import sample_learned
from ..learned.model import CurveModel, Validation
from .examples import TrainingExample

LEVELS = np.array([0.2, 0.4, 0.6, 0.8, 0.9, 0.95])
_BAND = 3  # the level that is reported first: the 10-90% band
_SAMPLES = 200


@dataclass(frozen=True)
class Trial:
    coverage: np.ndarray  # (LEVELS,)
    error: float
    outline_error: float


def try_out(
    model: CurveModel, examples: Sequence[TrainingExample], seed: int, progress: Progress = silent
) -> list[Trial]:
    """Run the real sampler on each example."""
    rng = np.random.default_rng(seed)
    trials = []
    for number, example in enumerate(examples):
        progress(number / len(examples), "Checking on what was left out")
        problem, window, truth = example.unaided, example.answer.window, example.truth
        curves = sample_learned(problem, model, _SAMPLES, rng).points
        share = raster.inside_share(window.to_pixels(curves), window.shape)
        on_boundary = raster.values_at(share, window.to_pixels(truth))
        coverage = np.mean(abs(on_boundary - 0.5)[:, None] < LEVELS / 2, axis=0)
        likeliest = example.answer.boundary(share >= min(0.5, share.max()))
        errors = (polygons.apart(curve, truth) for curve in (likeliest, problem.ring.polygon))
        trials.append(Trial(coverage, *errors))
    return trials


def validate(trials: Sequence[Trial], left_out: str) -> Validation:
    observed = np.mean([trial.coverage for trial in trials], axis=0)
    return Validation(
        coverage=float(observed[_BAND]),
        error=float(np.mean([trial.error for trial in trials])),
        outline_error=float(np.mean([trial.outline_error for trial in trials])),
        levels=LEVELS.tolist(),
        observed=observed.tolist(),
        left_out=left_out,
    )
