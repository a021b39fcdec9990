"""How much of what was learned to keep. A few cases also teach their own accidents."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...progress import Progress
from ..geometry import polygons
from ..learned.model import CurveModel
from ..learned.stages import Stage, run_stages
from .examples import TrainingExample

SHARES = (1.0, 0.75, 0.5, 0.25)


def part_way(start: CurveModel, adapted: CurveModel, share: float) -> CurveModel:
    def mix(before: np.ndarray, after: np.ndarray) -> np.ndarray:
        return before + share * (after - before)

    stages = tuple(
        Stage(
            {name: mix(old.weights[name], new.weights[name]) for name in old.weights},
            mix(old.log_variances, new.log_variances),
            mix(old.scale_weights, new.scale_weights),
        )
        for old, new in zip(start.stages, adapted.stages, strict=True)
    )
    return replace(adapted, stages=stages)


def errors(
    start: CurveModel, adapted: CurveModel, left_out: Sequence[TrainingExample], progress: Progress
) -> np.ndarray:
    """The summed boundary error, in radii, with each of SHARES kept."""
    models, total = [part_way(start, adapted, share) for share in SHARES], np.zeros(len(SHARES))
    for number, example in enumerate(left_out):
        progress(number / len(left_out), "Checking on what was left out")
        problem = example.unaided
        for k, model in enumerate(models):
            curve = run_stages(problem, model.stages, model.tuning)[-1].mean_curve
            total[k] += polygons.apart(curve, example.truth) / problem.ring.radius
    return total
