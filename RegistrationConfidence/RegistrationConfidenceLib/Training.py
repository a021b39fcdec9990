"""Training a model for a site's own images and registration method."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import SimpleITK as sitk

from imageconfidence import InputError
from imageconfidence.files.atomic import require_writable
from imageconfidence.progress import Progress, part
from imageconfidence.registration.models import save_model
from imageconfidence.registration.training import (
    LandmarkPair,
    Training,
    train_by_simulation,
    train_from_landmarks,
)
from ImageConfidenceLib import Node
from ImageConfidenceLib.Messages import tr as _
from ImageConfidenceLib.Outputs.Plots import Plot, reliabilityPlot
from ImageConfidenceLib.Packages import ensureScikitLearn
from ImageConfidenceLib.Worker import Job, Preview

from .Matching import ScenePair, readPair
from .Registration import PairedLandmarks, Registration, asTransform


class TrainingPair(NamedTuple):
    fixed: Node
    moving: Node
    transform: Node = None  # None if the volumes are aligned as they are shown
    landmarks: tuple[Node, Node] | None = None
    landmarksPlaced: str = "automatic"


def trainingJob(
    cases: Sequence[TrainingPair],
    path: str | Path,
    overwrite: bool,
    byLandmarks: bool,
    **options: Any,
) -> Job[Training]:
    """`options` are those of `train_from_landmarks` or `train_by_simulation`."""
    cases = [TrainingPair(*case) for case in cases]
    if not cases:
        raise InputError(_("Add at least one pair."))
    require_writable(path, overwrite)
    pairs = [readPair(*case[:3]) for case in cases]
    landmarks = [_landmarks(case) for case in cases if byLandmarks]
    ensureScikitLearn()

    def job(progress: Progress, preview: Preview | None) -> Training:
        reading = part(progress, 0, 0.02)
        if byLandmarks:
            given = [
                LandmarkPair(
                    pair.fixed.image(reading),
                    pair.moving.image(reading),
                    asTransform(pair.toMoving),
                    points.fixed,
                    points.moving,
                )
                for pair, points in zip(pairs, landmarks, strict=True)
            ]
            training = train_from_landmarks(given, progress=progress, **options)
        else:
            aligned = [_aligned(pair, reading) for pair in pairs]
            training = train_by_simulation(aligned, progress=progress, **options)
        progress(1.0, _("Saving"))
        save_model(training.model, path, overwrite)
        return training

    return job


def coveragePlot(training: Training) -> Plot:
    keys = ("confidence_percent", "coverage_percent")
    levels, observed = (np.array([row[key] for row in training.rows]) / 100 for key in keys)
    return reliabilityPlot(levels, observed)


def _landmarks(case: TrainingPair) -> PairedLandmarks:
    fixed, moving = case.landmarks or (None, None)
    return Registration(case.transform).landmarks(fixed, moving, case.moving, case.landmarksPlaced)


def _aligned(pair: ScenePair, progress: Progress) -> tuple[sitk.Image, sitk.Image]:
    grid = pair.fixed.worldGrid()
    moving = pair.moving.through(pair.toMoving.inverted()).on(grid, progress)
    if np.isnan(moving).all():
        raise InputError(_("Under {name} the volumes do not overlap.").format(name=pair.name))
    return pair.fixed.image(progress), grid.image(np.nan_to_num(moving, nan=np.nanmin(moving)))
