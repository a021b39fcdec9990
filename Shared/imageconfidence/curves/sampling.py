"""`sample_curves`: from an image and rough outlines to samples of the true contours."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import groupby
from numbers import Integral, Real
from typing import Any

import numpy as np
import SimpleITK as sitk

from .. import limits
from ..errors import InputError
from ..images import is_colour, require_image
from ..progress import Progress, part, silent
from .inputs import constraints, outlines
from .inputs.outlines import Outline
from .inputs.problem import ContourProblem
from .inputs.rings import Ring
from .inputs.stack import Stack
from .learned.learned_sampler import sample_learned
from .learned.model import CurveModel, default_model
from .paper import paper_sampler
from .paper.histograms import HistogramModel
from .result import CurveResult
from .samples.contour import SampledContour
from .whole import complete

FEWEST_SAMPLES = 10


def sample_curves(
    image: sitk.Image,
    outline: Outline,
    pins: Any = (),
    samples: int = 1000,
    seed: int = 0,
    *,
    stretches: Any = (),
    model: str | CurveModel | HistogramModel = "default",
    roughness: float | None = None,
    axis: int | None = None,
    whole: bool = False,
    length_weight: float | None = None,
    start: CurveResult | None = None,
    progress: Progress = silent,
    preview: Callable[[CurveResult], None] | None = None,
) -> CurveResult:
    """Sample the closed curves that an outline stands for. See docs/curves-api.md."""
    require_image(image)
    _check_settings(samples, seed, roughness, length_weight)
    chosen = _choose_model(model)
    stack, rings, notes = outlines.read_outline(image, outline, axis)
    if is_colour(image):
        notes.append("The image is in colour, so its luminance was used.")
    paths = [pin[None] for pin in outlines.checked_points(pins, stack.dimension, "pins")]
    paths += [p for p in outlines.as_paths(stretches, stack.dimension, "stretch points") if len(p)]
    placed = constraints.place(stack, paths)

    def pose(rings: Sequence[Ring]) -> list[ContourProblem]:
        return _problems(stack, rings, placed, roughness)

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
        return CurveResult(stack, ordered, seed, notes)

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
    return result()


def _check_settings(samples: Any, seed: Any, roughness: Any, length_weight: Any) -> None:
    if not isinstance(samples, Integral) or int(samples) < FEWEST_SAMPLES:
        raise InputError(f"The sample count must be a whole number, at least {FEWEST_SAMPLES}.")
    limits.require_at_most(int(samples), limits.SAMPLES, "samples")
    if not isinstance(seed, Integral) or int(seed) < 0:
        raise InputError("The seed must be a whole number, zero or more.")
    for value, name in ((roughness, "roughness"), (length_weight, "length weight")):
        if value is not None and not (isinstance(value, Real) and 0 < float(value) < np.inf):
            raise InputError(f"The {name} must be a number above zero.")


def _choose_model(model: Any) -> CurveModel | HistogramModel | None:
    """None stands for the paper's model with histograms from the outline."""
    if isinstance(model, CurveModel | HistogramModel):
        return model
    if model not in ("default", "paper"):
        raise InputError(f'The model must be "default", "paper" or a curve model, not {model!r}.')
    return default_model() if model == "default" else None


def _problems(
    stack: Stack,
    rings: Sequence[Ring],
    placed: Sequence[tuple[int, np.ndarray]],
    roughness: float | None,
) -> list[ContourProblem]:
    problems = []
    for index, group in groupby(sorted(rings, key=lambda ring: ring.index), lambda r: r.index):
        here = list(group)
        assigned = constraints.assign(here, [path for at, path in placed if at == index])
        pinned = {ring.label for ring, paths in zip(here, assigned, strict=True) if paths}
        for ring, paths in zip(here, assigned, strict=True):
            sure = replace(ring, presence=1.0) if ring.label in pinned else ring
            beside = [other.polygon for other in here if other is not ring and other.depth == 0]
            stated = roughness if ring.outlined else None
            problems.append(ContourProblem(stack, sure, paths, stated, beside=beside))
    return problems


def _earlier(start: CurveResult | None, ring: Ring) -> SampledContour | None:
    for contour in start.contours if start else ():
        if contour.ring.place == ring.place and np.array_equal(contour.ring.polygon, ring.polygon):
            return contour
    return None
