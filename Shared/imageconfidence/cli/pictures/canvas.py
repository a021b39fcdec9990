"""Smooth lines and text on an array of pixels. Positions are (x, y), with y downwards."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ...files.volumes import write_image
from .lettering import CAPITAL_HEIGHT, strokes_of

Colour = Sequence[float]

PAPER = (0.075, 0.085, 0.11)
INK = (0.93, 0.94, 0.96)
FAINT = (0.62, 0.66, 0.72)
YELLOW = (1.0, 0.8, 0.25)
BLUE = (0.3, 0.75, 1.0)
STEP = 0.7  # Pixels between the dabs that make up a line.


class Canvas:
    def __init__(self, pixels: np.ndarray) -> None:
        self.pixels = pixels

    @classmethod
    def blank(cls, width: int, height: int) -> "Canvas":
        return cls(np.full((height, width, 3), PAPER, np.float32))

    def part(self, left: int, top: int, width: int, height: int) -> "Canvas":
        """A window onto the same pixels, which clips what is drawn in it."""
        return Canvas(self.pixels[top : top + height, left : left + width])

    def tint(self, colour: Colour, opacity: np.ndarray) -> None:
        self.pixels += opacity[..., None].astype(np.float32) * (
            np.array(colour, np.float32) - self.pixels
        )

    def lines(
        self, lines: Iterable[np.ndarray], colour: Colour, width: float = 1.5, opacity: float = 1.0
    ) -> None:
        height, across, _ = self.pixels.shape
        dabs = np.vstack([np.empty((0, 2)), *map(_dabs, lines)])
        reach = np.arange(-int(width / 2) - 1, int(width / 2) + 2)
        x, y = (dabs[:, [axis]].round() + reach for axis in (0, 1))
        gaps = np.hypot((x - dabs[:, :1])[:, None, :], (y - dabs[:, 1:])[:, :, None])
        cover = (width / 2 + 0.5 - gaps).clip(max=1)
        kept = (
            (cover > 0) & ((x >= 0) & (x < across))[:, None] & ((y >= 0) & (y < height))[..., None]
        )
        places, which = np.unique((y[..., None] * across + x[:, None])[kept], return_inverse=True)
        coverage = np.zeros(len(places))
        np.maximum.at(coverage, which, cover[kept])
        touched = np.divmod(places.astype(int), across)
        self.pixels[touched] += opacity * coverage[:, None] * (colour - self.pixels[touched])

    def dots(self, points: np.ndarray, colour: Colour, diameter: float) -> None:
        self.lines(np.reshape(points, (-1, 1, 2)), colour, diameter)

    def text(
        self, x: float, y: float, text: str, height: float, colour: Colour = INK, align: float = 0
    ) -> float:
        """Write on the baseline `y`; `align` is 0 for left and 1 for right. Returns the width."""
        scale = height / CAPITAL_HEIGHT
        strokes = [stroke * (scale, -scale) for stroke in strokes_of(text)]
        width = max((stroke[:, 0].max() for stroke in strokes), default=0.0)
        start = np.array([x - align * width, y])
        self.lines([stroke + start for stroke in strokes], colour, 0.125 * height)
        return width

    def legend(self, x: float, y: float, entries: Iterable[tuple[str, Colour]]) -> None:
        for name, colour in entries:
            self.dots(np.array([x + 6, y - 6]), colour, 12)
            x += 42 + self.text(x + 20, y, name, 12, FAINT)

    def save(self, path: Path) -> None:
        pixels = (255 * self.pixels.clip(0, 1)).round().astype(np.uint8)
        write_image(path, sitk.GetImageFromArray(pixels, isVector=True))


def closed(polygon: np.ndarray) -> np.ndarray:
    return np.vstack([polygon, polygon[:1]])


def _dabs(line: np.ndarray) -> np.ndarray:
    along = np.concatenate([[0], np.linalg.norm(np.diff(line, axis=0), axis=1).cumsum()])
    places = np.linspace(0, along[-1], min(int(along[-1] / STEP) + 2, 20_000))
    return np.column_stack([np.interp(places, along, coordinate) for coordinate in line.T])
