"""A structure's samples on one slice, as pixels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ...images import bounding_box
from ..geometry import raster
from ..inputs.stack import Window
from .contour import SampledContour

_BORDER = 2  # pixels


@dataclass(frozen=True)
class Section:
    window: Window
    core: np.ndarray  # the pixels that every sample holds
    pixels: np.ndarray  # the flat indices of those that only some do, in order
    bits: np.ndarray  # (pixel, sample / 8)
    holders: np.ndarray  # how many samples hold each of them
    areas: np.ndarray  # each sample's, in pixels

    @classmethod
    def of(cls, window: Window, core: np.ndarray, pixels: np.ndarray, held: np.ndarray) -> Self:
        """`held` is (pixel, sample), and overrides `core` there. The window is cut to fit."""
        areas = np.full(held.shape[1], np.count_nonzero(core))
        bits = np.packbits(held[:0], axis=1)
        whole = cls(window, core, pixels[:0], bits, np.zeros(0, np.float32), areas)
        return whole.amended(window, pixels, held)

    def amended(self, window: Window, pixels: np.ndarray, held: np.ndarray) -> Self:
        """With those pixels, of a window that holds its own, replaced."""
        core, is_new = np.zeros((2, *window.shape), bool)
        core[self.window.within(window)], is_new.flat[pixels] = self.core, True
        own, count = self.window.flat_in(window, self.pixels), len(self.areas)
        stays = ~is_new.flat[own]
        areas = self.areas + _sums(held) - _sums(_unpacked(self.bits[~stays], count))
        areas -= np.count_nonzero(core.flat[pixels])
        bits = np.packbits(held, axis=1)
        holders = np.bitwise_count(bits) @ np.ones(bits.shape[1], np.float32)
        core.flat[pixels], some = holders == count, (holders > 0) & (holders < count)
        pixels, bits, holders = (
            np.concatenate([old[stays], new[some]])
            for old, new in ((own, pixels), (self.bits, bits), (self.holders, holders))
        )
        order, used = np.argsort(pixels, kind="stable"), core.copy()
        used.flat[pixels] = True
        box = bounding_box(used, _BORDER)
        tight = window.part(box, core[box].shape)
        pixels = window.flat_in(tight, pixels[order])
        return type(self)(tight, core[box].copy(), pixels, bits[order], holders[order], areas)

    @classmethod
    def inside(cls, window: Window, contours: Sequence[SampledContour]) -> Self:
        """Of one structure's rims and holes."""
        curves = [(window.to_pixels(each.points), each.is_hole) for each in contours]
        shares = [raster.inside_share(points, window.shape) for points, _ in curves]
        pixels = np.flatnonzero(np.any([(share > 0) & (share < 1) for share in shares], axis=0))
        core, held = np.zeros(window.shape, np.int8), np.int8(0)
        for (points, is_hole), share in zip(curves, shares, strict=True):
            core += (share == 1) * np.int8(1 - 2 * is_hole)
            masks = [raster.mask_of(curve, window.shape).flat[pixels] for curve in points]
            held = held + np.transpose(masks) * np.int8(1 - 2 * is_hole)
        return cls.of(window, core > 0, pixels, np.ascontiguousarray(held > 0))

    @classmethod
    def joining(cls, sections: Sequence[Self]) -> Self:
        """What any of them holds, sample by sample."""
        if len(sections) == 1:
            return sections[0]
        window = Window.around([section.window for section in sections])
        core = np.zeros(window.shape, bool)
        places = [section.window.flat_in(window, section.pixels) for section in sections]
        pixels = np.unique(np.concatenate(places))
        bits = np.zeros((len(pixels), sections[0].bits.shape[1]), np.uint8)
        for section, own in zip(sections, places, strict=True):
            core[section.window.within(window)] |= section.core
            bits[np.searchsorted(pixels, own)] |= section.bits
        bits[core.flat[pixels]] = 255
        return cls.of(window, core, pixels, _unpacked(bits, len(sections[0].areas)))

    @property
    def held(self) -> np.ndarray:
        """(pixel, sample)"""
        return _unpacked(self.bits, len(self.areas))

    @cached_property
    def share(self) -> np.ndarray:
        share = self.core.astype(np.float32)
        share.flat[self.pixels] = self.holders / np.float32(len(self.areas))
        share.flags.writeable = False  # as later results keep it too
        return share

    def mask(self, *samples: int) -> np.ndarray:
        """What any of these samples holds."""
        chosen = np.packbits(np.isin(np.arange(len(self.areas)), samples))
        used = np.flatnonzero(chosen)
        mask = self.core.copy()
        mask.flat[self.pixels] = (self.bits[:, used] & chosen[used]).any(axis=1)
        return mask


def _sums(held: np.ndarray) -> np.ndarray:
    return held.view(np.uint8).sum(axis=0, dtype=np.int32)


def _unpacked(bits: np.ndarray, count: int) -> np.ndarray:
    return np.unpackbits(bits, axis=1, count=count).view(bool)
