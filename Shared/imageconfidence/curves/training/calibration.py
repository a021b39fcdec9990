"""Measuring a model on examples it was not fitted to, and calibrating its bands there."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...progress import Progress, silent
from ..geometry import polygons, raster
from ..learned.learned_sampler import sample_extents
from ..learned.model import CurveModel, Validation
from .examples import TrainingExample

LEVELS = np.array([0.2, 0.4, 0.6, 0.8, 0.9, 0.95])
WIDENINGS = np.array([0.7, 0.85, 1.0, 1.2, 1.45, 1.8, 2.4])
_BAND = 3  # the level that is calibrated: the 10-90% band
_SAMPLES = 200


@dataclass(frozen=True)
class Trial:
    coverage: np.ndarray  # (WIDENINGS, LEVELS)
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
        problem = example.unaided
        parts = sample_extents(problem, model, _SAMPLES, rng)
        window, truth = example.answer.window, example.truth
        coverage = []
        for widening in WIDENINGS:
            share = np.zeros(window.shape)
            for part in parts:
                curves = window.to_pixels(part.probes + widening * (part.points - part.probes))
                share += raster.inside_share(curves, window.shape) * len(curves) / _SAMPLES
            on_boundary = raster.values_at(share, window.to_pixels(truth))
            coverage.append(np.mean(abs(on_boundary - 0.5)[:, None] < LEVELS / 2, axis=0))
        errors = (polygons.apart(c, truth) for c in (parts[0].probes, problem.ring.polygon))
        trials.append(Trial(np.array(coverage), *errors))
    return trials


def widening_for(trials: Sequence[Trial]) -> float:
    covered = np.mean([trial.coverage[:, _BAND] for trial in trials], axis=0)
    return float(np.interp(LEVELS[_BAND], np.maximum.accumulate(covered), WIDENINGS))


def validate(folds: Sequence[Sequence[Trial]], left_out: str) -> Validation:
    """Each fold is measured with the widening that the other folds chose."""
    observed = []
    for fold in folds:
        widening = widening_for([trial for other in folds if other is not fold for trial in other])
        observed += [[np.interp(widening, WIDENINGS, c) for c in t.coverage.T] for t in fold]
    mean = np.mean(observed, axis=0)
    trials = [trial for fold in folds for trial in fold]
    return Validation(
        coverage=float(mean[_BAND]),
        error=float(np.mean([trial.error for trial in trials])),
        outline_error=float(np.mean([trial.outline_error for trial in trials])),
        levels=LEVELS.tolist(),
        observed=mean.tolist(),
        left_out=left_out,
    )
