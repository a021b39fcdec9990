"""For panels.py: from a click that adds or removes a part until the views show the result."""

import tempfile
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import driver
import numpy as np
import slicer

from benchmarks.slicer.abdomen import write_abdomen
from benchmarks.slicer.measures import both, drawn, header, row, timed, undrawn, until_shown
from benchmarks.slicer.scenes import segmented
from imageconfidence import sample_curves
from ImageConfidenceLib.Nodes.Views import jumpTo

CLICKS = 3
VIEWS = (("OneUpRedSlice", undrawn), ("OneUpRedSlice", nullcontext), ("FourUp", nullcontext))


def in_panel(panel: Any, kind: str, place: np.ndarray) -> np.ndarray:
    """The click is then undone, so that each starts from the same result."""
    jumpTo(place)
    driver.click(getattr(panel.ui, f"{kind}Button"))
    driver.settle(panel)
    drawn()
    seconds = until_shown(panel, partial(driver.click_in_view, place))
    until_shown(panel, panel.ui.undoButton.click)
    return seconds


def clicks(data: Path) -> None:
    header("Median seconds, wall / CPU", "Package", "Panel, undrawn", "One view", "Four views")
    for name, liver in (("A liver in 512x512x86", True), ("The liver among 13 organs", False)):
        with tempfile.TemporaryDirectory() as folder:
            panel = segmented(*write_abdomen(data, Path(folder), liver))
        until_shown(panel, panel.ui.runButton.click)
        shown = panel.logic.displayData
        result, structures = shown.result, shown.sampled.request.structures
        label = max(result.labels, key=lambda each: result.volume(label=each).estimate)
        panel.inputs.choose(shown.names[label])
        worst = sorted((s for s in result.slices if s.label == label), key=lambda s: s.review_rank)
        points = [(("inside", "outside")[n % 2], worst[n].suggested_pin) for n in range(CLICKS)]
        masks = {label: each.mask.image() for label, each in enumerate(structures, 1)}
        again = partial(sample_curves, result.source, masks, whole=True, start=result)
        cells = [both([timed(partial(again, **{kind: {label: [at]}})) for kind, at in points])]
        for layout, drawing in VIEWS:
            driver.layout(layout)
            slicer.util.resetThreeDViews()
            with drawing():
                cells.append(both([in_panel(panel, *point) for point in points]))
        row(name, *cells)
