"""`sample_curves`: from an image and rough outlines to samples of the true contours."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import groupby
from numbers import Integral, Real

import numpy as np
import SimpleITK as sitk
from numpy.typing import ArrayLike

from .. import limits
from ..errors import InputError
from ..grids import VoxelGrid
from ..images import is_colour, require_image
from ..progress import Progress, part, silent
from . import planes
from .defaults import NAMED_MODELS, SAMPLES, SEED
from .inputs import constraints, information, outlines
from .inputs.outlines import Outline, Polygons
from .inputs.problem import ContourProblem
from .inputs.rings import Ring
from .inputs.sources import SOURCES
from .inputs.stack import Stack
from .learned.learned_sampler import sample_learned
from .learned.model import CurveModel, default_model
from .paper import paper_sampler
from .paper.histograms import HistogramModel
from .result import CurveResult
from .samples.borders import with_shared_borders
from .samples.contour import SampledContour
from .whole import complete

FEWEST_SAMPLES = 10
LUMINANCE_NOTE = "The image is in colour, so its luminance was used."


def sample_curves(
    image: sitk.Image,
    outline: Outline,
    pins: ArrayLike = (),
    samples: int = SAMPLES,
    seed: int = SEED,
    *,
    stretches: Polygons = (),
    model: str | CurveModel | HistogramModel = "default",
    roughness: float | None = None,
    source: str | None = None,
    axis: int | None = None,
    whole: bool = False,
    length_weight: float | None = None,
    start: CurveResult | None = None,
    progress: Progress = silent,
    preview: Callable[[CurveResult], None] | None = None,
) -> CurveResult:
    """Sample the closed curves that an outline stands for. Points are in millimetres, LPS.

    Args:
        image: 2D or 3D, grey or colour.
        outline: A label image; polygons, each shaped (n, d); or a dict from label values to
            polygons, or to masks, which may overlap.
        pins: Points shaped (n, d) that every sample passes through.
        samples: How many curves are returned for each contour.
        seed: The same seed gives the same result.
        stretches: Open polylines, each shaped (n, d), that every sample follows.
        model: "default", "paper" or a trained model.
        roughness: The outline's root mean square error in mm. None estimates it.
        source: Where the outline came from: "sketch", "careful" or "automatic". None infers it.
        axis: The index axis that slices are stacked along. None follows the outline.
        whole: Also sample the slices between and beyond the outlined ones.
        length_weight: The paper's alpha, per mm of curve. None is one per pixel.
        start: An earlier result for the paper's model to resume from.
        progress: Called with the fraction done and a message. It may raise `Cancelled`.
        preview: Called with provisional results, when one slice is sampled.
    """
    require_image(image)
    _check_settings(samples, seed, roughness, length_weight)
    if source not in (None, *SOURCES):
        raise InputError(
            f"The outline's source must be one of {', '.join(SOURCES)}, not {source!r}."
        )
    chosen = _choose_model(model)
    d = image.GetDimension()
    paths = [pin[None] for pin in outlines.checked_points(pins, d, "pins")]
    paths += [path for path in outlines.as_paths(stretches, d, "stretch points") if len(path)]
    sliced, notes = image, []
    if d == 3 and axis is None and (flats := [p for _, p in outlines.drawn_polygons(outline, d)]):
        found = planes.planes_of(flats, VoxelGrid.of(image))
        axis, notes = found.axis, found.notes
        if notes:
            outlined, grows = np.vstack([*flats, *paths]), not isinstance(chosen, CurveModel)
            margins = planes.search_margins(outlined, axis, whole, roughness, grows)
            sliced = planes.resampled(image, found, outlined, margins)
    stack, rings, outline_notes, exclusive = outlines.read_outline(sliced, outline, axis)
    notes += outline_notes + [LUMINANCE_NOTE] * is_colour(image)
    placed = constraints.place(stack, paths)

    def pose(rings: Sequence[Ring]) -> list[ContourProblem]:
        return _problems(stack, rings, placed, roughness, source)

    seen = {ring.index for ring in rings if not information.shows_nothing(stack, ring)}
    if blank := sorted({ring.index for ring in rings} - seen):
        notes.append(information.NOTE.format(", ".join(map(str, blank))))
    problems = pose(rings)
    if whole:
        learned = chosen if isinstance(chosen, CurveModel) else None
        problems = complete(stack, rings, pose, learned, part(progress, 0, 0.2))
        progress = part(progress, 0.2, 1)
    limits.require_at_most(samples * len(problems), limits.SAMPLED_CURVES, "sampled curves in all")
    indices = {problem.ring.index for problem in problems}
    for index, _ in placed:
        if index not in indices:
            raise InputError(f"A pin or stretch lies on slice {index}, which has no outline.")

    contours: list[SampledContour] = []

    def result(*latest: SampledContour) -> CurveResult:
        ordered = sorted([*contours, *latest], key=lambda c: (c.label, c.index, c.ring.depth))
        return CurveResult(stack, ordered, seed, notes, exclusive, image)

    show = (lambda contour: preview(result(contour))) if preview and len(indices) == 1 else None
    for number, problem in enumerate(problems):
        ring = problem.ring
        report = part(progress, number / len(problems), (number + 1) / len(problems))
        report(0, "Reading the image")
        rng = np.random.default_rng([seed, number])
        if isinstance(chosen, CurveModel):
            contour = sample_learned(problem, chosen, samples, rng, report, show)
        else:
            siblings = [q.ring for q in problems if q.ring.place == ring.place]
            costs = paper_sampler.cost_map(stack, siblings, chosen)
            contour = paper_sampler.sample_costs(
                problem, costs, length_weight, samples, rng, report, show, _earlier(start, ring)
            )
        contours.append(contour)
    if isinstance(chosen, CurveModel):
        slices = groupby(sorted(contours, key=lambda c: c.index), lambda c: c.index)
        contours = [contour for _, here in slices for contour in with_shared_borders(list(here))]
    return result()


def _check_settings(
    samples: object, seed: object, roughness: object, length_weight: object
) -> None:
    if not isinstance(samples, Integral) or int(samples) < FEWEST_SAMPLES:
        raise InputError(f"The sample count must be a whole number, at least {FEWEST_SAMPLES}.")
    limits.require_at_most(int(samples), limits.SAMPLES, "samples")
    if not isinstance(seed, Integral) or int(seed) < 0:
        raise InputError("The seed must be a whole number, zero or more.")
    for value, name in ((roughness, "roughness"), (length_weight, "length weight")):
        if value is not None and not (isinstance(value, Real) and 0 < float(value) < np.inf):
            raise InputError(f"The {name} must be a number above zero.")


def _choose_model(model: object) -> CurveModel | HistogramModel | None:
    """None stands for the paper's model with histograms from the outline."""
    if isinstance(model, CurveModel | HistogramModel):
        return model
    if model not in NAMED_MODELS:
        raise InputError(f'The model must be "default", "paper" or a curve model, not {model!r}.')
    return default_model() if model == "default" else None


def _problems(
    stack: Stack,
    rings: Sequence[Ring],
    placed: Sequence[tuple[int, np.ndarray]],
    roughness: float | None,
    source: str | None,
) -> list[ContourProblem]:
    problems = []
    for index, group in groupby(sorted(rings, key=lambda ring: ring.index), lambda r: r.index):
        here = list(group)
        assigned = constraints.assign(here, [path for at, path in placed if at == index])
        pinned = {ring.label for ring, paths in zip(here, assigned, strict=True) if paths}
        for ring, paths in zip(here, assigned, strict=True):
            sure = replace(ring, presence=1.0) if ring.label in pinned else ring
            beside = [other for other in here if other is not ring]
            stated = roughness if ring.outlined else None
            problems.append(
                ContourProblem(stack, sure, paths, stated, beside=beside, source=source)
            )
    return problems


def _earlier(start: CurveResult | None, ring: Ring) -> SampledContour | None:
    for contour in start.contours if start else ():
        if contour.ring.place == ring.place and np.array_equal(contour.ring.polygon, ring.polygon):
            return contour
    return None
