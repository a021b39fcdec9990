"""For panels.py: latencies and run times."""

import time
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import driver
import numpy as np
import slicer

from benchmarks.slicer.measures import blocks, both, header, now, row, timed, undrawn
from benchmarks.slicer.scenes import lung, markups, prostate
from CurveSamplingLib import CurveSamplingLogic
from imageconfidence import predict_error, sample_curves
from ImageConfidenceLib.Nodes.Markups import readCurve
from RegistrationConfidenceLib import RegistrationConfidenceLogic

MOVES = 5


def press_run(panel: Any) -> None:
    panel.ui.runButton.click()
    driver.wait(lambda: panel.runner.isIdle)
    assert panel.hasResult(), panel.problem


def cancels(panel: Any, start: Callable[[], Any], delays: np.ndarray) -> list[np.ndarray]:
    """How long after Cancel, pressed at each delay, the worker thread has ended."""
    stops = []
    for delay in delays:
        start()
        driver.wait(seconds=delay)
        pressed = now()
        panel.ui.cancelButton.click()
        driver.wait(lambda: panel.runner.isIdle)
        stops.append(now() - pressed)
    return stops


def latencies(panel: Any, name: str, points: Any, places: np.ndarray, output: str) -> None:
    with blocks() as first:
        duration = timed(lambda: press_run(panel))[0]
    driver.settle(panel)
    node, seen, updates = panel.logic.outputs.get(output), [], []
    event = node.ImageDataModifiedEvent if output == "bands" else node.MeshModifiedEvent
    tag = node.AddObserver(event, lambda *_: seen.append(now()))
    with blocks() as gaps:
        for place in places:
            seen.clear()
            start = now()
            points.SetNthControlPointPosition(0, *(place * driver.FLIP))
            driver.wait(lambda: seen)
            updates.append(seen[0] - start)
            patience = time.monotonic() + 3
            driver.wait(lambda end=patience: panel.runner.isIdle or time.monotonic() > end)
        driver.settle(panel)
    node.RemoveObserver(tag)
    stops = cancels(panel, panel.ui.runButton.click, np.linspace(0.05, 0.6, MOVES) * duration)
    row(name, both(updates), *(both(each, np.max) for each in (updates, first, gaps, stops)))


def live(data: Path) -> None:
    header(
        "Seconds, wall / CPU",
        "Point moved to first update, median",
        "The same, worst",
        "Longest block, first run",
        "Longest block, live",
        "Cancel to thread ended, worst",
    )
    for name, whole, drawing in (
        ("Prostate slice", False, undrawn),
        ("The same, drawn in software", False, nullcontext),
        ("Whole prostate", True, undrawn),
    ):
        panel, _, edge = prostate(data, whole)
        pins = markups("vtkMRMLMarkupsFiducialNode", edge[-1:])
        panel.inputs.setConstraints([pins])
        driver.wait()
        panel.parameters.live = True
        with drawing():
            latencies(panel, name, pins, edge[:MOVES], "bands")
    panel, (*_, points) = lung(data)
    with undrawn():
        latencies(panel, "Lung pair", panel.parameters.points, points[-MOVES:], "arrows")
        panel.training.addCase()
        train = partial(panel.training.train, f"{slicer.app.temporaryPath}/model.json")
        with blocks() as gaps:
            stops = cancels(panel, train, np.linspace(0.3, 8, 2 * MOVES))
    row("Training on the lung pair", "", "", both(gaps, np.max), "", both(stops, np.max))


def runs(data: Path) -> None:
    header("Seconds, wall / CPU", "Package", "Console", "Panel")
    for name, whole, padded in (
        ("Prostate slice", False, False),
        ("Whole prostate", True, False),
        ("The same inside 512x512x600", True, True),
    ):
        panel, image, _ = prostate(data, whole, padded)
        logic, volume, outlines = (
            CurveSamplingLogic(),
            panel.parameters.volume,
            panel.inputs.outlines(),
        )
        curves, scope = [readCurve(node) for node in outlines], panel.parameters.scope.name
        compare(
            name,
            panel,
            lambda i=image, c=curves, w=whole: sample_curves(i, c, whole=w).bands(cropped=True),
            lambda g=logic, v=volume, o=outlines, s=scope: g.run(v, o, scope=s),
        )
    panel, arguments = lung(data)
    given, other = panel.parameters, RegistrationConfidenceLogic()
    nodes = given.fixed, given.moving, given.transform, given.points
    compare("Lung pair", panel, lambda: predict_error(*arguments), lambda: other.run(*nodes))


def compare(name: str, panel: Any, package: Callable[[], Any], console: Callable[[], Any]) -> None:
    actions, repeats = (package, console, lambda: press_run(panel)), 5 if "slice" in name else 1
    with undrawn():
        row(name, *(both([timed(action) for _ in range(repeats)]) for action in actions))
