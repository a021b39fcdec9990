"""The reliability plot: the coverage promised against the coverage found."""

from collections.abc import Sequence

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from .page import BLUE, FAINT, INK, page


def draw_reliability(levels: Sequence[float], observed: Sequence[float], left_out: str) -> Figure:
    subtitle = "Below the diagonal, the model is too sure of itself."
    figure, (panel,) = page(f"Reliability on {left_out} left out", subtitle, [""], 500, margin=100)
    panel.axline((1, 1), slope=1, color=FAINT, linewidth=1)
    panel.plot(levels, observed, "o-", color=BLUE, clip_on=False)
    ends = max(min(*levels, *observed) - 0.1, 0), 1
    panel.set(xlim=ends, ylim=ends)
    for axis, title in ((panel.xaxis, "Promised"), (panel.yaxis, "Found")):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
        axis.set_label_text(title, color=INK, size=12)
    panel.tick_params(colors=FAINT)
    panel.grid(alpha=0.2)
    return figure
