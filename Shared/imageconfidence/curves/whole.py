"""Whole structures: questions for every slice, each informed by the slices around it."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ..progress import Progress, part
from .interpolation import Shapes
from .learned import evidence
from .learned.extents import extents
from .model import CurveModel
from .question import Question
from .rings import Ring
from .stack import Stack

_INHERITED = 0.9  # of the outlined slices' roughness, at least, on the slices between them

Ask = Callable[[Sequence[Ring]], list[Question]]


def complete(
    stack: Stack, rings: Sequence[Ring], ask: Ask, model: CurveModel | None, progress: Progress
) -> list[Question]:
    """Without a learned model, the outlines are interpolated as they are."""

    def everything(known: Sequence[Ring]) -> list[Question]:
        # Asked together, so that each pin goes to one ring of its slice.
        return ask([*rings, *(r for shapes in _shapes(stack, known) for r in shapes.missing())])

    if model is None:
        return everything(rings)
    drawn = ask(rings)
    if len({ring.label for ring in rings}) > 1:
        drawn = _split(everything(rings))[0]
    refined, roughness = _refine(drawn, model, part(progress, 0, 0.4))
    drawn, missing = _split(everything(refined))
    inferred = []
    for question in missing:
        # An inferred outline already follows edges, so it looks better than it is.
        ring = question.ring
        known = [
            (r.index, mm) for r, mm in zip(refined, roughness, strict=True) if r.label == ring.label
        ]
        indices, values = np.transpose(known)
        weights = 1 / (indices - ring.index) ** 2 * values**2
        least = _INHERITED * float(np.average(values, weights=weights))
        inferred.append(replace(question, least_roughness=least))
    refined += _refine(inferred, model, part(progress, 0.4, 1))[0]
    shapes = {shape.label: shape for shape in _shapes(stack, refined)}
    return [
        replace(question, neighbours=shapes[question.ring.label].expected(question.ring.index))
        for question in drawn + inferred
    ]


def _split(questions: Sequence[Question]) -> tuple[list[Question], list[Question]]:
    """Those that the user outlined, and the rest."""
    drawn = [question for question in questions if question.ring.outlined]
    return drawn, [question for question in questions if not question.ring.outlined]


def _refine(
    questions: Sequence[Question], model: CurveModel, progress: Progress
) -> tuple[list[Ring], list[float]]:
    rings, roughness = [], []
    for number, question in enumerate(questions):
        progress(number / len(questions), "Joining the slices")
        _, likeliest = extents(question, model)[0]
        reading = evidence.read(likeliest, model.stages)
        rings.append(replace(question.ring, polygon=reading.mean_curve))
        roughness.append(reading.view.columns.roughness)
    return rings, roughness


def _shapes(stack: Stack, rings: Sequence[Ring]) -> list[Shapes]:
    grouped: dict[int, dict[int, list[Ring]]] = {}
    for ring in rings:
        grouped.setdefault(ring.label, {}).setdefault(ring.index, []).append(ring)
    return [Shapes(stack, slices) for slices in grouped.values()]
