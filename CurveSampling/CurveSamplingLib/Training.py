"""Learning an appearance model from finished segments."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import SimpleITK as sitk

from imageconfidence import InputError, train_curve_model
from imageconfidence.curves.models import Model
from imageconfidence.files.atomic import require_writable
from imageconfidence.progress import Progress, part
from ImageConfidenceLib import Node
from ImageConfidenceLib.Messages import tr as _
from ImageConfidenceLib.Nodes.Segments import readSegment, segmentName
from ImageConfidenceLib.Nodes.Voxels import Voxels, readImage
from ImageConfidenceLib.Packages import ensureScikitLearn
from ImageConfidenceLib.Worker import Job, Preview

TrainingCase = tuple[
    Node, Node, str
]  # a volume, a segmentation, and the ID of the finished segment


def trainingJob(
    cases: Sequence[TrainingCase], path: str | Path, overwrite: bool, **options: Any
) -> Job[Model]:
    """`options` are those of `train_curve_model`."""
    if not cases:
        raise InputError(_("Add at least one case."))
    require_writable(path, overwrite)
    read = [
        (readImage(volume), readSegment(node, segment), segmentName(node, segment))
        for volume, node, segment in cases
    ]

    if options.get("kind") != "paper":
        ensureScikitLearn()

    def job(progress: Progress, preview: Preview | None) -> Model:
        images = [_case(*case, part(progress, 0, 0.02)) for case in read]
        model = train_curve_model(images, progress=progress, **options)
        progress(1.0, _("Saving"))
        model.save(path, overwrite=overwrite)
        return model

    return job


def _case(
    image: Voxels, segment: Voxels, name: str, progress: Progress
) -> tuple[sitk.Image, sitk.Image]:
    grid = image.worldGrid()
    mask = segment.trimmed().on(grid, progress)
    if not mask.any():
        raise InputError(_("{name} is empty, or lies outside its volume.").format(name=name))
    return image.imageOn(grid, progress), grid.image(mask)
