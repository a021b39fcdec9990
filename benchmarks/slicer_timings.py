"""The measurements behind slicer_panels.py. Each prints a Markdown table."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import driver
import numpy as np
import qt
import SimpleITK as sitk
import slicer

import slicer_memory
import slicer_reading
from CurveSamplingLib import CurveSamplingLogic
from CurveSamplingLib.Example import clicksAround
from imageconfidence import predict_error, sample_curves
from imageconfidence.registration.registrars import register_affine
from ImageConfidenceLib.Markups import addMarkups, readCurve, writePoints
from ImageConfidenceLib.Views import showLayer
from ImageConfidenceLib.Voxels import addVolume
from RegistrationConfidenceLib import RegistrationConfidenceLogic

MOVES = 5


def row(*cells: Any) -> None:
    print("| " + " | ".join(f"{c:.2f}" if isinstance(c, float) else str(c) for c in cells) + " |")


def header(*titles: str) -> None:
    row(*titles)
    print("|---" * len(titles) + "|")


def now() -> np.ndarray:
    """Wall time, and the process's CPU time, which other work on the machine hardly changes."""
    return np.array([time.perf_counter(), time.process_time()])


def both(seconds: Any, summary: Callable[..., Any] = np.median) -> str:
    return "{:.2f} / {:.2f}".format(*summary(np.reshape(seconds, (-1, 2)), axis=0))


def timed(action: Callable[[], Any]) -> np.ndarray:
    start = now()
    action()
    return now() - start


@contextmanager
def blocks() -> Iterator[list[np.ndarray]]:
    """The gaps between the ticks of a timer: how long the window could not react."""
    gaps, last, timer = [], [now()], qt.QTimer()

    def tick() -> None:
        gaps.append(now() - last[0])
        last[0] = now()

    timer.timeout.connect(tick)
    timer.start(5)
    yield gaps
    timer.stop()


@contextmanager
def undrawn() -> Iterator[None]:
    """Without a graphics card, drawing the window would take much of the processor's time."""
    slicer.util.mainWindow().setUpdatesEnabled(False)
    with slicer.util.RenderBlocker():
        yield
    slicer.util.mainWindow().setUpdatesEnabled(True)


def markups(className: str, points: np.ndarray) -> Any:
    node = addMarkups(className, "Outline", (0, 1, 0))
    writePoints(node, points)
    return node


def fresh(module: str) -> Any:
    driver.tidy_window()
    slicer.mrmlScene.Clear()
    driver.layout("OneUpRedSlice")
    return driver.open_panel(module)


def prostate(data: Path, whole: bool, padded: bool = False) -> tuple[Any, sitk.Image, np.ndarray]:
    """The panel set up on a prostate, its image, and boundary points on the middle slice."""
    case = data / "prostate-mr-human" / "case02"
    image, label = (sitk.ReadImage(f"{case}_{part}.nii.gz") for part in ("image", "label"))
    filled = np.flatnonzero(sitk.GetArrayViewFromImage(label).sum(axis=(1, 2)) > 300).tolist()
    slices = filled[::3] if whole else [filled[len(filled) // 2]]
    if padded:
        room = np.subtract((512, 512, 600), image.GetSize()) // 2
        image = sitk.MirrorPad(sitk.Cast(image, sitk.sitkInt16), room.tolist(), room.tolist())
    panel = fresh("CurveSampling")
    panel.parameters.live = False
    panel.parameters.volume = addVolume(image, "Prostate")
    curves = [markups("vtkMRMLMarkupsClosedCurveNode", clicksAround(label, 9, k)) for k in slices]
    panel.parameters.outline = curves[0]
    driver.wait()
    for curve in curves[1:]:
        driver.tick(panel.ui.partsButton, curve.GetName())
    driver.choose(panel.ui.scopeBox, "Whole structure" if whole else "Every outlined slice")
    edge = clicksAround(label, 4 * MOVES, slices[len(slices) // 2])
    showLayer("Background", panel.parameters.volume)
    driver.view().mrmlSliceNode().RotateToVolumePlane(panel.parameters.volume)
    driver.zoom(edge.mean(axis=0), 120)
    return panel, image, edge


def lung(data: Path) -> tuple[Any, tuple[Any, ...]]:
    """The panel set up on the lung pair after an affine registration, and the same as arguments."""
    case = data / "landmarks-lung-ct" / "case01"
    fixed, moving = (
        sitk.ReadImage(f"{case}_{n}.nii.gz", sitk.sitkFloat32) for n in ("fixed", "moving")
    )
    affine = register_affine(*(sitk.Clamp(image, lowerBound=-1024) for image in (fixed, moving)))
    points = np.loadtxt(f"{case}_fixed_points.csv", delimiter=",", skiprows=1)[:, -3:]
    panel, path = fresh("RegistrationConfidence"), f"{slicer.app.temporaryPath}/affine.tfm"
    sitk.WriteTransform(affine, path)
    given = panel.parameters
    given.fixed, given.moving = addVolume(fixed, "Fixed"), addVolume(moving, "Moving")
    given.transform = slicer.util.loadTransform(path)
    given.points = markups("vtkMRMLMarkupsFiducialNode", points)
    driver.wait()
    return panel, (fixed, moving, affine, points)


def press_run(panel: Any) -> None:
    panel.ui.runButton.click()
    driver.wait(lambda: panel.runner.isIdle)
    assert panel.hasResult(), panel.problem


def latencies(panel: Any, name: str, points: Any, places: np.ndarray, output: str) -> None:
    with blocks() as first:
        duration = timed(lambda: press_run(panel))[0]
    driver.settle(panel)
    node, seen, updates, stops = panel.logic.outputs.get(output), [], [], []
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
    for share in np.linspace(0.05, 0.6, MOVES):
        panel.ui.runButton.click()
        driver.wait(seconds=share * duration)
        start = now()
        panel.ui.cancelButton.click()
        driver.wait(lambda: panel.runner.isIdle)
        stops.append(now() - start)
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


def files(data: Path) -> None:
    header("File", "Largest difference from Slicer's own reading")
    for cells in slicer_reading.differences(data / "slicer-files"):
        row(*cells)


def endurance(data: Path) -> None:
    gained = (f"{what} gained" for what in ("Nodes", "Observers", "Threads", "Python objects"))
    header("Module", *gained, "MB per round", "Control, MB per round", "MB per rerun, no close")
    for module in ("CurveSampling", "RegistrationConfidence"):
        row(module, *slicer_memory.leftovers(module, fresh(module)))
