"""No pixel is in two structures, and none that was given to one is lost between two."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np
from scipy import ndimage

from ..inputs.stack import Window
from .level_sets import LevelSet
from .sections import Section

_FAR = -99.0
_CONTESTED, _SEAM = 1, 2  # on a seam some structure must win, even if none holds the pixel


@dataclass(frozen=True)
class Claim:
    """One structure on one slice, with what a later click need not work out again."""

    alone: Section
    section: Section  # what its rivals leave of it
    pixels: np.ndarray  # that it competes for: flat in the whole slice, and in order
    kinds: np.ndarray  # of each of them
    won: np.ndarray  # (pixel, sample / 8)

    @classmethod
    def unopposed(cls, alone: Section) -> Self:
        return cls(alone, alone, np.zeros(0, int), np.zeros(0, np.uint8), alone.bits[:0])


def competing(
    index: int,
    whole: Window,
    sets: Sequence[LevelSet],
    alone: Sequence[Section],
    earlier: Sequence[Claim],
    changed: np.ndarray,
) -> list[Claim]:
    """Any `earlier` claims hold where the contest is the same and no level has `changed`."""
    if earlier and all(own is before.alone for own, before in zip(alone, earlier, strict=True)):
        return list(earlier)
    earlier = earlier or list(map(Claim.unopposed, alone))
    stakes = _stakes(index, whole, sets, alone)
    stale = np.zeros(whole.shape, bool).ravel()
    stale[changed] = True
    for before, (pixels, kinds) in zip(earlier, stakes, strict=True):
        old, new = 4 * before.pixels + before.kinds, 4 * pixels + kinds
        stale[np.setxor1d(old, new, assume_unique=True) // 4] = True
    open_ = [(pixels[stale[pixels]], kinds[stale[pixels]]) for pixels, kinds in stakes]
    outcomes, claims = _wins(index, whole, sets, open_), []
    for own, before, (pixels, kinds), wins in zip(alone, earlier, stakes, outcomes, strict=True):
        if own is before.alone and not (len(wins) or stale[before.pixels].any()):
            claims.append(before)
        elif not pixels.size:
            claims.append(Claim.unopposed(own))
        else:
            won = np.empty((len(pixels), wins.shape[1]), np.uint8)
            won[stale[pixels]], won[~stale[pixels]] = wins, before.won[~stale[before.pixels]]
            held = np.unpackbits(won, axis=1, count=len(own.areas)).view(bool)
            section = own.amended(own.window, whole.flat_in(own.window, pixels), held)
            claims.append(Claim(own, section, pixels, kinds, won))
    return claims


def _stakes(
    index: int, whole: Window, sets: Sequence[LevelSet], alone: Sequence[Section]
) -> list[tuple[np.ndarray, np.ndarray]]:
    """The pixels that each competes for, and their kinds."""
    stakes = [(np.zeros(0, int), np.zeros(0, np.uint8))] * len(sets)
    windows = {n: section.window for n, section in enumerate(alone) if section.areas.any()}
    if not any(a.meets(b) for a, b in combinations(windows.values(), 2)):
        return stakes
    window = Window.around(list(windows.values()))
    claims, given = np.zeros(window.shape, np.uint8), np.zeros(window.shape, bool)
    beside = np.zeros(window.shape, np.uint8)  # how many were given within two pixels
    best, second = np.zeros((2, *window.shape), np.float32)
    shares = {number: alone[number].share for number in windows}
    for number, share in shares.items():
        each = sets[number]
        box, inner = windows[number].within(window), windows[number].within(each.window)
        claims[box] += share > 0
        second[box] = np.maximum(second[box], np.minimum(best[box], share))
        best[box] = np.maximum(best[box], share)
        drawn = share >= 0.5 if each.given is None else each.given[index - each.first][inner]
        given[box] |= drawn
        beside[box] += ndimage.maximum_filter(drawn, 5)
    is_between = (beside > 1) | (second >= 0.05)
    kinds = (claims > 1) * np.uint8(_CONTESTED)
    kinds[ndimage.binary_erosion(given) & is_between & (best + second >= 0.5)] = _SEAM
    for number, share in shares.items():
        here = kinds[windows[number].within(window)]
        own = np.flatnonzero((here > 0) & (share > 0))
        stakes[number] = windows[number].flat_in(whole, own), here.flat[own]
    return stakes


def _wins(
    index: int,
    whole: Window,
    sets: Sequence[LevelSet],
    stakes: Sequence[tuple[np.ndarray, np.ndarray]],
) -> list[np.ndarray]:
    """For each, the samples in which its level is the highest: (pixel, sample / 8)."""
    pixels, kinds = map(np.concatenate, zip(*stakes, strict=True))
    contested, firsts = np.unique(pixels, return_index=True)
    least = np.where(kinds[firsts] == _SEAM, _FAR, 0).astype(np.float32)
    highest = np.repeat(least[:, None], sets[0].count, axis=1)
    winners = np.full(highest.shape, -1, np.int16)
    places = [np.searchsorted(contested, own) for own, _ in stakes]
    for number, (each, rows) in enumerate(zip(sets, places, strict=True)):
        if rows.size:
            levels = each.at(index, whole.flat_in(each.window, contested[rows]))
            winners[rows] = np.where(levels > highest[rows], number, winners[rows])
            highest[rows] = np.maximum(highest[rows], levels)
    return [np.packbits(winners[rows] == number, axis=1) for number, rows in enumerate(places)]
