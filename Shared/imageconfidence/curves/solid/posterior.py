"""The posterior over one whole structure: its sampled shapes, and its probable mistakes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from ...progress import silent
from ...threads import on_all_cores
from ..inputs import constraints
from ..inputs.constraints import Mark
from ..inputs.solids import Block, placed
from ..inputs.stack import Stack
from ..samples.level_sets import LevelSet
from ..samples.mistakes import LIKELY, Mistake
from . import scores as scoring
from .field import LIMIT, Field
from .model import SolidModel
from .reading import Reading
from .suspects import fix_of, kind_of, suspects
from .view import View

LISTED = 0.15  # the least probability of a finding


@dataclass(frozen=True)
class Structure:
    label: int
    given: Block
    marks: Sequence[Mark]
    is_rough: bool | None  # None leaves it to the image
    may_extend: bool  # to slices that have no outline

    def clicks(self, stack: Stack) -> list[np.ndarray]:
        """As voxels of the stack, by kind. A stretch counts as a row of pins."""
        found: list[list[np.ndarray]] = [[np.zeros((0, 3))] for _ in constraints.KINDS]
        for mark in self.marks:
            length = abs(np.diff(mark.points)).sum()
            points = constraints.control_points([mark.points], max(2 * stack.pixel, length / 60))
            voxels = stack.voxels_of(stack.to_world(points, mark.slice))
            found[constraints.KINDS.index(mark.kind)].append(voxels)
        return [np.unique(np.vstack(each).round(6), axis=0) for each in found]


def posterior(
    stack: Stack,
    model: SolidModel,
    structure: Structure,
    reading: Reading,
    logits: np.ndarray,
    field: Field,
) -> tuple[LevelSet, list[Mistake], bool]:
    """Also whether the drawing was taken for a sketch."""
    view, found = reading.view, []
    is_rough = reading.is_rough if structure.is_rough is None else structure.is_rough
    kept = view.given.copy()
    for suspect in [] if is_rough else suspects(reading):
        probability = float(special.expit(suspect.evidence @ model.mistake_odds))
        if probability >= LISTED and (fix := fix_of(suspect, reading, logits)):
            corner = view.corner + [side.start for side in fix.box]
            window = stack.window_of(corner, fix.voxels.shape)
            found.append(
                Mistake(
                    structure.label,
                    kind_of(suspect, fix, view),
                    stack.world_of(view.corner + fix.centre),
                    float(np.count_nonzero(fix.voxels) * view.spacing.prod()),
                    probability,
                    stack.to_image(fix.voxels.view(np.uint8), int(corner[0]), window, True),
                )
            )
            if probability >= LIKELY:
                kept[fix.box][fix.voxels] = suspect.adds
    scores = np.empty(view.shape, np.float32)

    def score(index: int) -> None:
        scores[index] = scoring.normal_scores(logits[index], model.sharpness)
        unclicked = reading.clicked_on(index) <= 0.5
        if not is_rough:  # a finished drawing changes only where a finding or the user says so
            scoring.keep(scores[index], kept[index], view.known[index] & unclicked)
        if not (structure.may_extend or view.given[index].any()):
            scores[index][unclicked] = -scoring.SETTLED

    _by_slice(score, view)
    inside, outside, pins = (points - view.corner for points in structure.clicks(stack))
    if len(pins):
        scoring.pin(scores, view, pins)
        field.pin(pins)
    for points, sign in ((inside, 1), (outside, -1)):
        for point in points:
            scoring.settle(scores, reading, point, sign)
    doubtful, middle = np.empty(view.shape, bool), np.empty(view.shape, np.float16)

    def store(index: int) -> None:
        doubtful[index], middle[index] = abs(scores[index]) <= LIMIT, scores[index]

    _by_slice(store, view)

    def levels(index: int, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        drawn = field(index, rows, columns)
        drawn += middle[index, rows, columns].astype(np.float32)[:, None]
        return drawn

    given, first = placed([structure.given], view.corner, view.shape), int(view.corner[0])
    planes = view.drawing.planes
    drawn_on = given.any(axis=(1, 2))
    if planes and planes[1].size + planes[2].size:
        drawn_on &= view.known.all(axis=(1, 2))
    return (
        LevelSet(
            structure.label,
            first,
            stack.window_of(view.corner, view.shape),
            middle,
            doubtful,
            levels,
            field.count,
            given,
            set((first + np.flatnonzero(drawn_on)).tolist()),
            [(m.slice, m.points) for m in structure.marks if m.kind == constraints.BOUNDARY],
            [field.noise(index) for index in range(len(middle))],
        ),
        found,
        is_rough,
    )


def _by_slice(step: Callable[[int], None], view: View) -> None:
    """A slice stays in the cache, and needs no temporary array as large as the box."""
    on_all_cores(step, range(view.shape[0]), silent, "")
