"""Two matches of a pair: from the moving image to the fixed one, and back.

The first sees only the affine part of the user's transform, so it does not inherit a smeared or
folded warp. The second starts from the whole transform. Halfway, each takes over what the other
found wherever that fits better. Where they still differ, the images do not settle the matter.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import special

from ...progress import Progress, Tick, part
from ...threads import in_threads
from ..pair import lattice
from ..pair.registered import TRANSFORM_STEP, RegisteredPair
from .descriptors import Descriptor
from .fields import Field
from .pooled import RigidResidual, pool_rigid
from .scans import Scan
from .stages import SCHEDULES, Matcher, Measurement, Stage
from .starts import Start, find_start

NEIGHBOUR = 8  # pixels
UNRELATED = 40  # pixels from the transform at which the scanner's own alignment says nothing
ALIKE = 0.55  # the signed channels' similarity from which the unsigned ones add nothing
UNANIMOUS = 0.7  # the polarity that this needs as well
DECISIVE = 0.02  # the gain in similarity that favours one field over another


@dataclass(frozen=True)
class Track:
    """One direction's measurements."""

    coarse: Measurement
    half: Measurement
    full: Measurement
    last: Measurement
    structure: np.ndarray  # per cell of `last`, as are the next
    seen: np.ndarray  # the share of the cell that has data in both images


@dataclass(frozen=True)
class Correspondence:
    start: Start
    forward: Track  # from the unwarped moving image to the fixed one
    backward: Track
    pooled: RigidResidual  # from the registered moving image to the fixed one, as is the next
    regional: Measurement
    likeness: float  # of the signed channels once matched: near 1 within a modality


def correspond(pair: RegisteredPair, progress: Progress) -> Correspondence:
    d, tick = pair.grid.dimension, partial(progress, 0, "Searching for the best start")
    schedule, everywhere = SCHEDULES[d], np.ones(pair.grid.shape, bool)
    fixed = Scan.of(pair.fixed, pair.fixed_measured, pair.inside_mask)
    tick()
    near = everywhere
    if pair.near_mask is not None:
        near = lattice.resize_linear(pair.near_mask, TRANSFORM_STEP, 1, near.shape) > 0.01
    moving = Scan.of(pair.unwarped, pair.unwarped_measured, near)
    given = Field(pair.warp, TRANSFORM_STEP)
    registered = moving.warped(given, tick) if pair.warp.any() else moving
    start = find_start(registered, fixed, tick)
    descriptor = Descriptor(start.polarity)
    there, back = Matcher(moving, fixed, descriptor), Matcher(fixed, moving, descriptor)

    def coarse_forward(report: Progress) -> list[Measurement]:
        stages = schedule.wide, schedule.coarse, schedule.half
        return _descend(there, stages, Field.uniform(start.shift), report)[1:]

    def coarse_backward(report: Progress) -> list[Measurement]:
        shifted = given.holding(given.at(given.pixels - start.shift) - start.shift)
        found = _descend(back, (schedule.coarse, schedule.half), shifted, report)
        unmoved = given.holding(pair.affine.pixels(pair.grid.to_world(given.pixels)) - given.pixels)
        if np.abs(unmoved.values - shifted.values).mean() * d < UNRELATED:
            found += _descend(back, [schedule.half], unmoved, part(report, 1, 1))
        return found

    ahead, behind = _both([coarse_forward, coarse_backward], d, part(progress, 0.15, 0.4))
    tick = partial(progress, 0.4, "Comparing the two directions")
    halves = [found.field for found in (ahead[1], *behind[1:])]
    signed = Matcher(fixed, moving, Descriptor(np.copysign(1, start.polarity), unsigned=False))
    weights = signed.structure(schedule.half, tick) * _seen(back, halves[1], tick)
    weights *= pair.body_on(schedule.half.cell, weights.shape)
    fit = signed.fit(schedule.half, halves[1], tick)
    likeness = float((fit * weights).sum() / (np.square(weights).sum() + 1e-6))
    fine = signed.descriptor if likeness > ALIKE and abs(start.polarity) > UNANIMOUS else descriptor
    pooled, regional = _stiff_matches(Matcher(registered, fixed, descriptor), start.shift, tick)

    def finish(matcher: Matcher, so_far: list[Measurement], report: Progress) -> Track:
        tick, own = partial(report, 0, "Comparing the two directions"), so_far[1].field
        alike, opposite = (halves[:1], halves[1:]) if matcher is there else (halves[1:], halves[:1])
        # A neighbour's displacement may be the right one: cells this large blur a sliding surface.
        nearby = [own.moved(NEIGHBOUR * step) for step in (*np.eye(d), *-np.eye(d))]
        rivals = [*alike, *(other.inverse(own) for other in opposite), *nearby]
        fused = _best_of(matcher, schedule.half, rivals, tick)
        matcher = Matcher(matcher.template, matcher.target, fine)
        full, last = _descend(matcher, (schedule.full, schedule.last), fused, report)
        tick = partial(report, 1, "Matching the images")
        structure = matcher.structure(schedule.last, tick)
        return Track(so_far[0], so_far[1], full, last, structure, _seen(matcher, last.field, tick))

    tasks = [partial(finish, there, ahead), partial(finish, back, behind)]
    forward, backward = _both(tasks, d, part(progress, 0.45, 1))
    return Correspondence(start, forward, backward, pooled, regional, likeness)


def _stiff_matches(
    matcher: Matcher, shift: np.ndarray, tick: Tick
) -> tuple[RigidResidual, Measurement]:
    stage, start = SCHEDULES[len(shift)].regional, Field.uniform(shift)
    scores = matcher.scores(stage, start, tick)
    rigid = pool_rigid(scores, matcher.structure(stage, tick), stage, shift, tick)
    return rigid, matcher.measure(stage, start, scores, tick)


def _both[Outcome](
    tasks: Sequence[Callable[[Progress], Outcome]], dimension: int, progress: Progress
) -> list[Outcome]:
    if dimension == 3:
        return in_threads(tasks, progress)
    # A slice's arrays are so small that threads would only wait for the interpreter.
    return [task(part(progress, index / 2, (index + 1) / 2)) for index, task in enumerate(tasks)]


def _descend(
    matcher: Matcher, stages: Sequence[Stage], field: Field, progress: Progress
) -> list[Measurement]:
    found = []
    for index, stage in enumerate(stages):
        tick = partial(progress, index / len(stages), "Matching the images")
        found.append(matcher.run(stage, field, tick))
        field = found[-1].field
    return found


def _best_of(matcher: Matcher, stage: Stage, fields: list[Field], tick: Tick) -> Field:
    """Cell by cell, the field that fits best."""
    d = len(fields[0].values)
    fits = np.stack([matcher.fit(stage, field, tick) for field in fields])
    shares = special.softmax(lattice.smooth(fits, 0.7, d) / np.float32(DECISIVE), axis=0)
    blend = np.einsum("k...,ki...->i...", shares, [field.values for field in fields])
    return Field(blend, stage.cell)


def _seen(matcher: Matcher, field: Field, tick: Tick) -> np.ndarray:
    there = matcher.target.shrunk(2).warped(field, tick).known
    return lattice.pool(there & matcher.template.shrunk(2).known, field.cell // 2)
