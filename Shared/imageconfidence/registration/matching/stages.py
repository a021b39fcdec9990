"""One step of the coarse-to-fine match, and the steps that each dimension takes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...progress import Tick
from ..pair import lattice
from .beliefs import beliefs
from .descriptors import Channels, Descriptor, energy_of
from .fields import Field
from .peaks import peaks
from .scans import Scan
from .similarity import FLAT, offsets, similarities
from .smoothing import smooth_field

STAYING = np.float32(0.002)  # similarity that a step must gain; it breaks ties towards no change
GOOD_FIT = np.float32(0.5)  # the similarity of a group of cells from which they are fully trusted


class Stage(NamedTuple):
    shrink: int
    block: int  # shrunk pixels across a cell
    radius: int  # shrunk pixels that it searches
    weight: float  # log likelihood per unit of similarity; without any, it only refines
    strain: float = 1.2  # steps by which neighbours' displacements typically differ
    pooling: float = 0.5  # cells over which similarities are averaged

    @property
    def cell(self) -> int:
        return self.shrink * self.block


class Schedule(NamedTuple):
    wide: Stage
    coarse: Stage
    half: Stage
    full: Stage
    last: Stage
    regional: Stage  # apart from the rest: a stiff match for images with little in common


SCHEDULES = {
    2: Schedule(
        wide=Stage(6, 5, 7, 12, strain=0.5),
        coarse=Stage(3, 5, 7, 15, strain=1.0),
        half=Stage(2, 4, 4, 12),
        full=Stage(1, 6, 3, 10),
        last=Stage(1, 6, 1, 0, pooling=0.35),
        regional=Stage(2, 6, 5, 30, strain=0.4, pooling=1.5),
    ),
    3: Schedule(
        wide=Stage(5, 3, 4, 15, strain=0.5),
        coarse=Stage(3, 3, 5, 15, strain=1.0),
        half=Stage(2, 3, 2, 12),
        full=Stage(1, 4, 2, 10, pooling=0.35),
        last=Stage(1, 4, 1, 0, pooling=0),
        regional=Stage(2, 3, 3, 30, strain=0.4, pooling=1.5),
    ),
}


@dataclass(frozen=True)
class Measurement:
    """What a stage found, per cell."""

    field: Field
    similarity: np.ndarray  # at the displacement believed in
    sharpness: np.ndarray  # (d, d, *cells), of the peak there
    spread: np.ndarray  # (d, d, *cells): the covariance of the beliefs, rivals included


class Matcher:
    """Finds the template's cells in the target."""

    def __init__(self, template: Scan, target: Scan, descriptor: Descriptor) -> None:
        self.template, self.target, self.descriptor = template, target, descriptor
        self._described: dict[int, Channels] = {}

    def run(self, stage: Stage, start: Field, tick: Tick) -> Measurement:
        return self.measure(stage, start, self.scores(stage, start, tick), tick)

    def measure(self, stage: Stage, start: Field, scores: np.ndarray, tick: Tick) -> Measurement:
        d, cells = scores.ndim // 2, scores.shape[scores.ndim // 2 :]
        means = lattice.pool(self.template.shrunk(stage.shrink).values, stage.block)
        trust = self._trust(stage, scores.reshape(-1, *cells), tick)
        tick()
        scores = lattice.smooth(scores, stage.pooling, d) if stage.pooling else scores
        steps, flat = offsets(stage.radius, d), scores.reshape(-1, *cells)
        best, mean = np.full(cells, len(flat) // 2), np.zeros((d, *cells), np.float32)
        spread = np.zeros((d, d, *cells), np.float32)
        if stage.weight:
            cost = STAYING * np.linalg.norm(steps, axis=0).reshape(-1, *[1] * d)
            belief = beliefs((flat - cost) * (stage.weight * trust), means, stage.strain, tick)
            tick()
            best, mean = belief.argmax(axis=0), np.tensordot(steps, belief, 1)
            spread = np.tensordot(steps * steps[:, None], belief, 1) - mean * mean[:, None]
        tick()
        places, sharpness = peaks(scores, steps.T[best.ravel()])
        sharpness = np.ascontiguousarray(np.moveaxis(sharpness, 0, -1)).reshape(d, d, *cells)
        before = start.on(stage.cell, cells) / np.float32(stage.shrink)
        targets = before + places.T.reshape(before.shape)
        found = smooth_field(targets, sharpness * trust, before + mean, means, tick)
        return Measurement(
            Field(found * stage.shrink, stage.cell),
            np.take_along_axis(flat, best[None], 0)[0],
            sharpness / stage.shrink**2,
            spread * stage.shrink**2,
        )

    def scores(self, stage: Stage, start: Field, tick: Tick) -> np.ndarray:
        """The `similarities` around `start`."""
        channels = self._channels(stage.shrink, tick)
        warped = self.target.shrunk(stage.shrink).warped(start, tick)
        described = self.descriptor.of_target(warped, tick)
        return similarities(channels, described, warped.known, stage.block, stage.radius, tick)

    def fit(self, stage: Stage, candidate: Field, tick: Tick) -> np.ndarray:
        """Each cell's similarity under a field as it stands."""
        scores = self.scores(stage._replace(radius=0), candidate, tick)
        return scores[(0,) * (scores.ndim // 2)]

    def structure(self, stage: Stage, tick: Tick) -> np.ndarray:
        """How much each cell of the template shows, from 0 to 1."""
        energy = lattice.pool(energy_of(self._channels(stage.shrink, tick)), stage.block)
        return energy / (energy + FLAT)

    def _trust(self, stage: Stage, scores: np.ndarray, tick: Tick) -> np.ndarray:
        """Up to 1 where neighbours fit well together. In noise, each has a peak of its own."""
        d = scores.ndim - 1
        together = lattice.smooth(lattice.smooth(scores, 1.0, d).max(axis=0), 1.5, d)
        shown = lattice.smooth(self.structure(stage, tick), 1.8, d) + np.float32(1e-3)
        return np.clip(together / shown / GOOD_FIT, 0.1, 1) ** 3

    def _channels(self, shrink: int, tick: Tick) -> Channels:
        if shrink not in self._described:
            template = self.template.shrunk(shrink)
            self._described[shrink] = self.descriptor.of_template(template, tick)
        return self._described[shrink]
