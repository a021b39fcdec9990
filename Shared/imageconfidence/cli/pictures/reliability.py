"""The reliability plot: the coverage promised against the coverage found."""

from collections.abc import Sequence

import numpy as np

from .canvas import BLUE, FAINT, PAPER, Canvas

LEFT, TOP, SIDE = 100, 130, 500


def draw_reliability(levels: Sequence[float], observed: Sequence[float], left_out: str) -> Canvas:
    points = np.column_stack([levels, observed])
    lowest = min(np.floor(10 * points.min()) / 10, 0.7) if points.min() > 0.5 else 0.0

    def place(values: Sequence[Sequence[float]] | np.ndarray) -> np.ndarray:
        share = (np.asarray(values) - lowest) / (1 - lowest)
        return share * (SIDE, -SIDE) + (LEFT, TOP + SIDE)

    canvas = Canvas.blank(LEFT + SIDE + 50, TOP + SIDE + 90)
    canvas.text(36, 52, f"Reliability on {left_out} left out", 22)
    canvas.text(36, 82, "Below the diagonal, the model is too sure of itself.", 13, FAINT)
    grid = np.add(PAPER, 0.12).tolist()
    for tick in np.arange(lowest, 1.001, 0.1 if lowest else 0.2):
        across, upright = place([[lowest, tick], [1, tick]]), place([[tick, lowest], [tick, 1]])
        canvas.lines([across, upright], grid, 1)
        canvas.text(LEFT - 12, across[0, 1] + 6, f"{tick:.0%}", 12, FAINT, align=1)
        canvas.text(upright[0, 0], TOP + SIDE + 28, f"{tick:.0%}", 12, FAINT, align=0.5)
    canvas.text(36, TOP - 16, "Found", 13)
    canvas.text(LEFT + SIDE / 2, TOP + SIDE + 62, "Promised", 13, align=0.5)
    canvas.lines([place([[lowest, lowest], [1, 1]])], FAINT, 1.5)
    canvas.lines([place(points)], BLUE, 2.5)
    canvas.dots(place(points), BLUE, 9)
    return canvas
