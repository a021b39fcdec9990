"""The layout that both jobs' pictures share: a heading over a row of square panels."""

from collections.abc import Sequence

from .canvas import FAINT, Canvas

MARGIN, GUTTER = 36, 24
HEADING_HEIGHT, LEGEND_HEIGHT = 140, 64


class Page:
    def __init__(self, title: str, subtitle: str, captions: Sequence[str], side: int) -> None:
        self._lefts = [MARGIN + index * (side + GUTTER) for index in range(len(captions))]
        self._legend_y = HEADING_HEIGHT + side + 36
        self.canvas = Canvas.blank(
            self._lefts[-1] + side + MARGIN, HEADING_HEIGHT + side + LEGEND_HEIGHT
        )
        self.canvas.text(MARGIN, 52, title, 22)
        self.canvas.text(MARGIN, 82, subtitle, 13, FAINT)
        for left, caption in zip(self._lefts, captions, strict=True):
            self.canvas.text(left, HEADING_HEIGHT - 13, caption, 14)
        self.panels = [self.canvas.part(left, HEADING_HEIGHT, side, side) for left in self._lefts]

    def legend(self, panel: int, entries: Sequence[tuple[str, Sequence[float]]]) -> None:
        self.canvas.legend(self._lefts[panel], self._legend_y, entries)
