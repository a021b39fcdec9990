"""Whole structures: problems for every slice, each informed by the slices around it."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ..progress import Progress, part
from .inputs.interpolation import Shapes
from .inputs.problem import ContourProblem
from .inputs.rings import Ring
from .inputs.stack import Stack
from .learned.curve_map import CurveMap
from .learned.extents import extents
from .learned.learned_sampler import read
from .learned.model import CurveModel
from .learned.surroundings import ExtentMap

Pose = Callable[[Sequence[Ring]], list[ContourProblem]]


def complete(
    stack: Stack, rings: Sequence[Ring], pose: Pose, model: CurveModel | None, progress: Progress
) -> list[ContourProblem]:
    """Without a learned model, the outlines are interpolated as they are."""

    def everything(known: Sequence[Ring]) -> list[ContourProblem]:
        # Asked together, so that each pin goes to one ring of its slice.
        return pose([*rings, *(r for shapes in _shapes(stack, known) for r in shapes.missing())])

    if model is None:
        return everything(rings)
    drawn = pose(rings)
    if len({ring.label for ring in rings}) > 1:
        drawn = _split(everything(rings))[0]
    refined, roughness = _refine(drawn, model, part(progress, 0, 0.4))
    drawn, missing = _split(everything(refined))
    inferred = []
    for problem in missing:
        # An inferred outline already follows edges, so it looks better than it is.
        ring = problem.ring
        known = [
            (r.index, mm) for r, mm in zip(refined, roughness, strict=True) if r.label == ring.label
        ]
        indices, values = np.transpose(known)
        weights = 1 / (indices - ring.index) ** 2 * values**2
        least = model.tuning.inherited_roughness * float(np.average(values, weights=weights))
        inferred.append(replace(problem, least_roughness=least, source="sketch"))
    refined += _refine(inferred, model, part(progress, 0.4, 1))[0]
    shapes = {shape.label: shape for shape in _shapes(stack, refined)}
    return [
        replace(problem, neighbours=shapes[problem.ring.label].expected(problem.ring.index))
        for problem in drawn + inferred
    ]


def _split(problems: Sequence[ContourProblem]) -> tuple[list[ContourProblem], list[ContourProblem]]:
    """Those that the user outlined, and the rest."""
    drawn = [problem for problem in problems if problem.ring.outlined]
    return drawn, [problem for problem in problems if not problem.ring.outlined]


def _refine(
    problems: Sequence[ContourProblem], model: CurveModel, progress: Progress
) -> tuple[list[Ring], list[float]]:
    rings, roughness = [], []
    for number, problem in enumerate(problems):
        progress(number / len(problems), "Joining the slices")
        extent = ExtentMap(problem, model.extent_net)
        reading = read(extents(problem, model, extent)[0][1], model, extent)
        curve_map = CurveMap(reading, model.marginal_net, model.shared)
        rings.append(replace(problem.ring, polygon=curve_map.splice.apply(curve_map.median)))
        roughness.append(reading.last.input.columns.roughness)
    return rings, roughness


def _shapes(stack: Stack, rings: Sequence[Ring]) -> list[Shapes]:
    grouped: dict[int, dict[int, list[Ring]]] = {}
    for ring in rings:
        grouped.setdefault(ring.label, {}).setdefault(ring.index, []).append(ring)
    return [Shapes(stack, slices) for slices in grouped.values()]
