"""From a request to sampled curves. Touches no node, so it can run on a worker thread."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import SimpleITK as sitk

from imageconfidence import CurveResult, InputError, load_curve_model, sample_curves
from imageconfidence.curves.defaults import NAMED_MODELS
from imageconfidence.curves.planes import fitted_plane, numbered_image, slice_axis, slice_thickness
from imageconfidence.curves.sampling import LUMINANCE_NOTE, grows
from imageconfidence.progress import Progress, part
from ImageConfidenceLib.Messages import tr as _

from .Marks import INSIDE, OUTSIDE, PIN, STRETCH, byLabel
from .Request import Request, Structure
from .SamplingBlock import SamplingBlock, chooseBlock, hull


@dataclass(frozen=True)
class Sampled:
    request: Request  # cut down to what was sampled; a structure's label is its place, from 1
    block: SamplingBlock
    result: CurveResult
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
    if settings.scope == "automatic":
        settings = replace(settings, scope="whole" if _isSolid(request) else "outlined")
    block = chooseBlock(replace(request, settings=settings), grows(model))
    masks = _masks(request, block, part(progress, 0, 0.02)) if request.structures[0].mask else {}
    notes, values = list(block.notes), request.voxels.on(block.grid, part(progress, 0.02, 0.05))
    if request.voxels.isColour and values.ndim == 3:
        notes.append(LUMINANCE_NOTE)
    image, axis = None, block.axis
    if axis is None and masks:
        image = block.grid.image(values)
        axis = slice_axis(image, masks)
    axis = 2 if axis is None else axis
    if image is None or block.first[axis]:
        image = numbered_image(values, block.grid, axis, block.first[axis])
    names = [structure.name for structure in request.structures]
    result = sample_curves(
        image,
        masks or {label: s.curves for label, s in enumerate(request.structures, 1)},
        byLabel(request.marks, PIN, names),
        settings.samples,
        settings.seed,
        stretches=byLabel(request.marks, STRETCH, names),
        inside=byLabel(request.marks, INSIDE, names),
        outside=byLabel(request.marks, OUTSIDE, names),
        model=model,
        roughness=settings.roughness,
        source=settings.source,
        axis=axis,
        whole={"whole": True, "current": False}.get(settings.scope),
        length_weight=settings.lengthWeight,
        start=start,
        progress=part(progress, 0.05, 1),
        preview=(lambda early: preview(early.bands(cropped=True))) if preview else None,
    )
    return Sampled(request, block, result, notes)


def _isSolid(request: Request) -> bool:
    """Whether any structure is drawn on more than one slice."""
    reach = request.voxels.worldGrid().spacing.min() / 2
    for structure in request.structures:
        if structure.mask and min(structure.mask.array.shape) > 1:
            return True
        if structure.curves:
            origin, normal = fitted_plane(structure.curves[0])
            heights = [((curve - origin) @ normal) for curve in structure.curves]
            if any(abs(each).max() > reach + abs(heights[0]).max() for each in heights):
                return True
    return False


def _trimmed(structure: Structure) -> Structure:
    return replace(structure, mask=structure.mask.trimmed()) if structure.mask else structure


def _onCurrentSlice(request: Request) -> Request:
    assert request.plane is not None
    origin, normal = request.plane
    reach = slice_thickness(request.voxels.worldGrid(), normal) / 2

    def isOn(points: np.ndarray) -> bool:
        return bool(np.abs((points - origin) @ normal).max() <= reach)

    structures = [replace(s, curves=tuple(filter(isOn, s.curves))) for s in request.structures]
    structures = [s for s in structures if s.curves or s.mask]
    if not structures:
        raise InputError(_("No outline lies on the current slice."))
    marks = [m for m in request.marks if m.kind in (PIN, STRETCH) and isOn(m.points)]
    return replace(request, structures=structures, marks=marks)


def _masks(request: Request, block: SamplingBlock, progress: Progress) -> dict[int, sitk.Image]:
    """The segments that are not empty, each on a box of its own."""
    masks, isCurrent = {}, request.settings.scope == "current"
    for label, structure in enumerate(request.structures, 1):
        assert structure.mask is not None
        if structure.mask.array.size == 0:
            continue
        if structure.mask.isRegular and not isCurrent:
            masks[label] = structure.mask.image()  # on its own grid, as from a file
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
