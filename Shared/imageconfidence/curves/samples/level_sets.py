"""Sampled shapes in 3D as the positive parts of functions, and the voxels that they hold."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..inputs.stack import Window
from .sections import Section

_BATCH = 250_000  # levels at a time, to stay in the cache


class Noise(NamedTuple):
    """On a slice, two with the same source differ only where a pull acts that one of them lacks."""

    source: bytes
    pulls: Mapping[bytes, tuple[slice, ...]]  # each pin's, with the pixels that it reaches


@dataclass(frozen=True)
class LevelSet:
    """One structure, on a box of a stack. Structures that compete need levels of one scale."""

    label: int
    first: int  # slice
    window: Window
    middle: np.ndarray  # (slice, row, column): the median level, positive inside
    doubtful: np.ndarray  # where some samples may have the other sign
    # From a slice, rows and columns, all counted in the box, to levels shaped (pixel, sample).
    levels: Callable[[int, np.ndarray, np.ndarray], np.ndarray]
    count: int  # of samples
    given: np.ndarray | None = None  # the voxels that it was made from
    outlined: Collection[int] = ()  # the slices that those lie on
    paths: Sequence[tuple[int, np.ndarray]] = ()  # pins and stretches, each with its slice
    # By slice, for a `middle` in half precision: how the levels differ from it.
    noise: Sequence[Noise] = ()

    @property
    def indices(self) -> range:
        return range(self.first, self.first + len(self.middle))

    def at(self, index: int, pixels: np.ndarray) -> np.ndarray:
        """The levels at any flat pixels of a slice of the stack."""
        local = index - self.first
        some = self.doubtful[local].flat[pixels]
        if len(pixels) and some.all():
            return self.levels(local, *np.divmod(pixels, self.window.shape[1]))
        middle = self.middle[local].flat[pixels].astype(np.float32)
        levels = np.repeat(middle[:, None], self.count, axis=1)
        if some.any():
            levels[some] = self.at(index, pixels[some])
        return levels

    def changes(self, other: "LevelSet | None", index: int) -> np.ndarray | None:
        """The flat pixels of a slice where its samples may differ from another's; None for all."""
        if other is self:
            return np.zeros(0, int)
        if other is None or (other.indices, other.window) != (self.indices, self.window):
            return None
        local = index - self.first
        if not (
            self.noise and other.noise and self.noise[local].source == other.noise[local].source
        ):
            return None
        differs = self.middle[local].view("u2") != other.middle[local].view("u2")
        own, others = self.noise[local].pulls, other.noise[local].pulls
        for pull in own.keys() ^ others.keys():
            reach = own.get(pull) or others[pull]
            differs[reach] |= self.doubtful[local][reach]
        return np.flatnonzero(differs | (self.doubtful[local] != other.doubtful[local]))

    def subset(self, members: np.ndarray) -> "LevelSet":
        def levels(index: int, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
            return self.levels(index, rows, columns)[:, members]

        middle = self.middle.copy()
        for index, (plane, doubtful) in enumerate(zip(middle, self.doubtful, strict=True)):
            plane[doubtful] = np.median(levels(index, *np.nonzero(doubtful)), axis=1)
        return replace(self, middle=middle, levels=levels, count=len(members), noise=())

    def section(self, index: int) -> Section:
        local = index - self.first
        pixels = np.flatnonzero(self.doubtful[local])
        return Section.of(self.window, self.middle[local] > 0, pixels, self.held(index, pixels))

    def held(self, index: int, pixels: np.ndarray) -> np.ndarray:
        """(pixel, sample)"""
        local, step = index - self.first, _BATCH // self.count + 1
        held = np.repeat(self.middle[local].flat[pixels][:, None] > 0, self.count, axis=1)
        doubtful = np.flatnonzero(self.doubtful[local].flat[pixels])
        for some in np.split(doubtful, range(step, len(doubtful), step)):
            held[some] = self.at(index, pixels[some]) > 0
        return held
