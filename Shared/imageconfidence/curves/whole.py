"""Whole structures: from masks and the user's marks to samples of their shapes in 3D."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import blake2b
from itertools import chain

import numpy as np

from .. import limits
from ..errors import InputError
from ..progress import Progress, part
from ..threads import on_all_cores
from .defaults import WHOLE_SAMPLES
from .inputs.constraints import INSIDE, OUTSIDE, Mark
from .inputs.information import is_blank
from .inputs.solids import Block, Solids
from .inputs.stack import Stack
from .request import Settings
from .samples.level_sets import LevelSet
from .samples.mistakes import Mistake
from .solid import model as solid_model
from .solid.field import Field
from .solid.lattice import radius_of
from .solid.posterior import Structure, posterior
from .solid.reading import Reading, read, with_clicks
from .solid.scores import logits_on


@dataclass(frozen=True)
class Solved:
    """One structure's samples, with what a later click need not work out again."""

    inputs: bytes  # a digest of all that `unclicked` rests on
    marks: bytes
    unclicked: Reading
    logits: np.ndarray  # before any click
    shape: LevelSet
    findings: list[Mistake]
    is_rough: bool

    @property
    def is_checked(self) -> bool:
        """Whether it was given complete and finished, and so was searched for mistakes."""
        return self.unclicked.view.drawing.is_complete and not self.is_rough

    @cached_property
    def shows_nothing(self) -> bool:
        view = self.unclicked.view
        return all(is_blank(view.grey[k]) for k in np.flatnonzero(view.given.any(axis=(1, 2))))


@dataclass(frozen=True)
class _Started:
    structure: Structure
    inputs: bytes
    marks: bytes
    before: Solved | None  # with the same inputs
    unclicked: Reading
    reading: Reading

    @property
    def is_done(self) -> bool:
        return self.before is not None and self.before.marks == self.marks


def solve(
    solids: Solids,
    marks: Sequence[Mark],
    settings: Settings,
    earlier: Sequence[Solved],
    progress: Progress,
) -> list[Solved]:
    """The result is the same with or without the `earlier` ones."""
    stack, model = solids.stack, solid_model.default_model()
    samples, seed, roughness = settings.samples or WHOLE_SAMPLES, settings.seed, settings.roughness
    is_rough, may_extend = settings.is_rough, settings.whole
    limits.require_at_most(samples, limits.WHOLE_SAMPLES, "samples of a whole structure")
    owned, known = _owned(solids, marks), {each.shape.label: each for each in earlier}
    masks = _digest(stack.world_of(np.zeros(3)), stack.steps, roughness, *_flat(solids.masks))

    def start(label: int) -> _Started:
        structure = Structure(label, solids.masks[label], owned[label], is_rough, may_extend)
        key = _digest(samples, seed, is_rough, may_extend, *chain(*structure.marks))
        clicks, before = structure.clicks(stack), known.get(label)
        far = _far(np.vstack(clicks), structure.given, stack)
        if before and before.inputs == _inputs(masks, far, stack, before.unclicked):
            inputs, plain = before.inputs, before.unclicked
        else:
            others = [b for k, b in solids.masks.items() if k != label and solids.exclusive]
            before, plain = None, read(stack, model, structure.given, others, roughness, far)
            inputs = _inputs(masks, far, stack, plain)
        begun = _Started(structure, inputs, key, before, plain, plain)
        if structure.marks and not begun.is_done:
            return replace(begun, reading=with_clicks(plain, model, clicks))
        return begun

    started = on_all_cores(start, list(owned), part(progress, 0, 0.55), "Reading the image")
    logits = _logits(started, model, part(progress, 0.55, 0.85))

    def finish(place: int) -> Solved:
        each, (unclicked, clicked) = started[place], logits[place]
        if each.before and each.is_done:
            return each.before
        # Seeded by place, as Slicer and a file may number the same segments differently.
        field = Field(each.reading.view.lattice, model.shares, samples, seed, place)
        found = posterior(stack, model, each.structure, each.reading, clicked, field)
        return Solved(each.inputs, each.marks, each.unclicked, unclicked, *found)

    return on_all_cores(finish, range(len(started)), part(progress, 0.85, 1), "Finding mistakes")


def _logits(
    started: Sequence[_Started], model: solid_model.SolidModel, progress: Progress
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each structure's, before and after its clicks. Slices are shared out among the cores."""
    pairs, jobs = [], []
    for each in started:
        shape, clicked = each.reading.view.shape, each.reading.clicked_slices
        plain = each.before.logits if each.before else np.empty(shape, np.float16)
        pairs.append((plain, plain.copy() if clicked else plain))
        indices = clicked if each.before else range(shape[0])
        jobs += [(each, *pairs[-1], index, index in clicked) for index in indices]

    def fill(job: tuple[_Started, np.ndarray, np.ndarray, int, bool]) -> None:
        each, plain, after, index, is_clicked = job
        if not each.before:
            plain[index] = after[index] = logits_on(each.unclicked, model, index)
        if is_clicked:
            after[index] = logits_on(each.reading, model, index, plain[index])

    on_all_cores(fill, jobs, progress, "Reading the slices")
    return pairs


def _owned(solids: Solids, marks: Sequence[Mark]) -> dict[int, list[Mark]]:
    owned: dict[int, list[Mark]] = {label: [] for label in solids.masks}
    stack = solids.stack
    for mark in marks:
        if mark.label not in (None, *owned):
            raise InputError(f"A point belongs to structure {mark.label}, which has no outline.")
        voxel = stack.voxels_of(stack.to_world(mark.points, mark.slice)).mean(axis=0)
        label = mark.label or (
            min(owned, key=lambda k: _distance(solids.masks[k], voxel, stack))
            if len(owned) > 1
            else next(iter(owned))
        )
        owned[label].append(mark)
        if mark.kind == INSIDE and solids.exclusive:
            for other, block in solids.masks.items():
                if other != label and _holds(block, voxel):
                    owned[other].append(mark._replace(kind=OUTSIDE))
    return owned


def _holds(block: Block, voxel: np.ndarray) -> bool:
    place = voxel.round().astype(int) - block[1]
    return bool(((place >= 0) & (place < block[0].shape)).all() and block[0][*place])


def _distance(block: Block, voxel: np.ndarray, stack: Stack) -> float:
    """Squared, to the nearest voxel."""
    mask, corner = block
    z, y, x = (
        ((np.arange(count) + first - at) * step) ** 2
        for count, first, at, step in zip(mask.shape, corner, voxel, stack.steps, strict=True)
    )
    squares = y[:, None] + x
    return float(np.min(z + [np.min(squares, where=plane, initial=np.inf) for plane in mask]))


def _far(clicks: np.ndarray, given: Block, stack: Stack) -> np.ndarray:
    """Those that may need a larger box. A near one must not move it, or all would change."""
    mask, corner = given
    radius = radius_of(np.count_nonzero(mask) * stack.steps.prod())
    past = np.maximum(np.subtract(corner, clicks), clicks - corner - mask.shape + 1)
    return clicks[(past > np.maximum(0.6 * radius / stack.steps, 1)).any(axis=1)]


def _inputs(masks: bytes, far: np.ndarray, stack: Stack, reading: Reading) -> bytes:
    return _digest(masks, far, stack.size, stack.axis, stack.checksum(reading.view.box))


def _flat(masks: dict[int, Block]) -> list[object]:
    return [
        each
        for k, (mask, first) in masks.items()
        for each in (k, mask.shape, np.packbits(mask), first)
    ]


def _digest(*parts: object) -> bytes:
    texts = (
        each.tobytes() if isinstance(each, np.ndarray) else repr(each).encode() for each in parts
    )
    return blake2b(b"|".join(texts)).digest()
