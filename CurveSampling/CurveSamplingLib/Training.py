"""Learning an appearance model from finished segments."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import imageconfidence
from imageconfidence.errors import InputError
from imageconfidence.files.atomic import require_writable
from imageconfidence.progress import Progress, part
from ImageConfidenceLib import Node
from ImageConfidenceLib.Messages import tr as _
from ImageConfidenceLib.Nodes.Segments import readSegment, segmentName
from ImageConfidenceLib.Nodes.Voxels import Voxels, readImage
from ImageConfidenceLib.Worker import Job

TrainingCase = tuple[
    Node, Node, str
]  # a volume, a segmentation, and the ID of the finished segment


def trainingJob(
    cases: Sequence[TrainingCase], path: str | Path, overwrite: bool, **options: Any
) -> Job:
    """`options` are those of `train_curve_model`."""
    if not cases:
        raise InputError(_("Add at least one case."))
    require_writable(path, overwrite)
    read = [
        (readImage(volume), readSegment(node, segment), segmentName(node, segment))
        for volume, node, segment in cases
    ]

    def job(progress: Progress, preview: Any) -> Any:
        images = [_case(*case, part(progress, 0, 0.02)) for case in read]
        model = imageconfidence.train_curve_model(images, progress=progress, **options)
        progress(1.0, _("Saving"))
        model.save(path, overwrite=overwrite)
        return model

    return job


def _case(image: Voxels, segment: Voxels, name: str, progress: Progress) -> tuple[Any, Any]:
    grid = image.worldGrid()
    mask = segment.trimmed().on(grid, progress)
    if not mask.any():
        raise InputError(_("{name} is empty, or lies outside its volume.").format(name=name))
    return image.imageOn(grid, progress), grid.image(mask)
