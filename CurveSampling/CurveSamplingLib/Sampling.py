"""From a request to sampled curves. Touches no node, so it can run on a worker thread."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import SimpleITK as sitk

from imageconfidence import CurveResult, InputError, load_curve_model, sample_curves
from imageconfidence.progress import Progress, part
from ImageConfidenceLib.Messages import tr as _
from ImageConfidenceLib.Nodes.Voxels import Voxels

from .Bands import bandsOf
from .Outlines import masksAsOutline, withoutSmallLoops
from .Request import NAMED_MODELS, Request, Structure
from .SamplingBlock import SamplingBlock, chooseBlock, hull, sliceThickness


@dataclass(frozen=True)
class Sampled:
    request: Request  # cut down to what was sampled; a structure's label is its place, from 1
    block: SamplingBlock
    result: CurveResult
    areApart: bool  # segments that share no voxel, and should not once accepted
    notes: list[str]


def sample(
    request: Request,
    progress: Progress,
    preview: Callable[[sitk.Image], None] | None = None,
    start: CurveResult | None = None,
) -> Sampled:
    """`preview` receives provisional bands. `start` is an earlier result to resume from."""
    settings = request.settings
    model = settings.model if settings.model in NAMED_MODELS else load_curve_model(settings.model)
    request = replace(request, structures=[_trimmed(s) for s in request.structures])
    if settings.scope == "current":
        request = _onCurrentSlice(request)
    block = chooseBlock(request)
    notes, axis, areApart = list(block.notes), block.axis, False
    structures = dict(enumerate(request.structures, 1))
    if request.structures[0].mask:
        masks = _masks(request, block, part(progress, 0, 0.02))
        outline, axis, areApart = masksAsOutline(masks, axis)
        note = _("{name} is empty here, so it has no region.")
        notes += [note.format(name=s.name) for n, s in structures.items() if n not in masks]
    else:
        outline = {n: list(map(withoutSmallLoops, s.curves)) for n, s in structures.items()}
    assert axis is not None
    image = _image(request.voxels, block, axis, part(progress, 0.02, 0.05))
    if request.voxels.isColour and image.GetNumberOfComponentsPerPixel() == 1:
        notes.append(_("The image is in colour, so its luminance was used."))
    result = sample_curves(
        image,
        outline,
        request.pins,
        settings.samples,
        settings.seed,
        stretches=request.stretches,
        model=model,
        roughness=settings.roughness,
        axis=axis,
        whole=settings.scope == "whole",
        length_weight=settings.lengthWeight,
        start=start,
        progress=part(progress, 0.05, 1),
        preview=(lambda early: preview(bandsOf(early))) if preview else None,
    )
    return Sampled(request, block, result, areApart, notes)


def _image(voxels: Voxels, block: SamplingBlock, axis: int, progress: Progress) -> sitk.Image:
    """The block, padded back to the volume's first slice so that slices keep their numbers."""
    values, before = voxels.on(block.grid, progress), block.first * (np.arange(3) == axis)
    widths = [(count, 0) for count in (*before[::-1], 0)][: values.ndim]
    return block.grid.box(-before, np.array(block.grid.size)).image(np.pad(values, widths))


def _trimmed(structure: Structure) -> Structure:
    return replace(structure, mask=structure.mask.trimmed()) if structure.mask else structure


def _onCurrentSlice(request: Request) -> Request:
    assert request.plane is not None
    origin, normal = request.plane
    reach = sliceThickness(request.voxels.worldGrid(), normal) / 2

    def isOn(points: np.ndarray) -> bool:
        return bool(np.abs((points - origin) @ normal).max() <= reach)

    structures = [replace(s, curves=tuple(filter(isOn, s.curves))) for s in request.structures]
    structures = [s for s in structures if s.curves or s.mask]
    if not structures:
        raise InputError(_("No outline lies on the current slice."))
    pins = np.reshape(list(filter(isOn, request.pins)), (-1, 3))
    stretches = list(filter(isOn, request.stretches))
    return replace(request, structures=structures, pins=pins, stretches=stretches)


def _masks(request: Request, block: SamplingBlock, progress: Progress) -> dict[int, sitk.Image]:
    """The segments that are not empty, each on a box of the block's grid."""
    masks, isCurrent = {}, request.settings.scope == "current"
    for label, structure in enumerate(request.structures, 1):
        assert structure.mask is not None
        if structure.mask.array.size == 0:
            continue
        around = hull(structure.mask)
        bulge = 0.25 * np.ptp(around, axis=0).max() if structure.mask.warp.steps else 0
        first, stop = block.grid.span(around, bulge + structure.mask.storedGrid.spacing.max())
        if isCurrent:
            assert block.axis is not None
            index = round(block.grid.indices(block.flats[0].mean(axis=0))[block.axis])
            first[block.axis], stop[block.axis] = index, index + 1
        box = block.grid.box(first, stop)
        if min(box.size) > 0 and (values := structure.mask.on(box, progress)).any():
            masks[label] = box.image(values)
    if not masks:
        text = _("{name} covers no voxel of {volume}.")
        if isCurrent:
            text = _("{name} is empty on the current slice.")
        raise InputError(text.format(name=request.structures[0].name, volume=request.volumeName))
    return masks
