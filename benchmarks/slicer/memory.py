"""For panels.py: what fifty rounds of run, cancel and scene close leave. Linux only."""

import ctypes
import gc
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import driver
import qt
import slicer
from walk_endurance import one_round, run_and_cancel

from benchmarks.slicer.measures import header, row
from benchmarks.slicer.scenes import fresh

ROUNDS, WARM_UP = 50, 3


class HeapInfo(ctypes.Structure):
    _fields_ = (("counts", ctypes.c_size_t * 10),)


def heap_kilobytes() -> float:
    """In use according to glibc. Resident memory also counts what is free but not handed back."""
    gc.collect()
    qt.QPixmapCache.clear()  # Qt keeps icons that it has drawn, up to 10 MB
    mallinfo = ctypes.CDLL("libc.so.6").mallinfo2
    mallinfo.restype = HeapInfo
    counts = mallinfo().counts
    return (counts[4] + counts[7]) / 1e3


def growth(action: Callable[[], Any]) -> tuple[Any, Any, int]:
    """The action's answers before and after the rounds, and the heap's growth per round."""
    first = [action() for _ in range(WARM_UP)][-1]
    before = heap_kilobytes()
    last = [action() for _ in range(ROUNDS)][-1]
    return first, last, round((heap_kilobytes() - before) / ROUNDS)


def copies() -> list[Any]:
    """Of the nodes that a scene close would remove, with their IDs and references."""
    nodes = slicer.util.getNodesByClass("vtkMRMLNode")
    hierarchy = slicer.mrmlScene.GetSubjectHierarchyNode()
    return [copy(n) for n in nodes if not n.GetSingletonTag() and n is not hierarchy]


def copy(node: Any) -> Any:
    twin = node.CreateNodeInstance()
    twin.UnRegister(None)
    twin.CopyWithScene(node)
    return twin


def control(nodes: list[Any], layers: dict[str, str]) -> None:
    """Put the same nodes in the scene and in the view with Slicer's own calls, and close it."""
    for node in nodes:
        slicer.mrmlScene.AddNode(copy(node))
    slicer.util.setSliceViewerLayers(**layers)
    driver.wait()
    slicer.mrmlScene.Clear()
    driver.wait()


def leftovers(module: str) -> Iterator[Any]:
    panel = fresh(module)
    first, last, closing = growth(partial(one_round, panel))
    yield from (after - before for before, after in zip(first, last, strict=True))
    panel.loadExample()
    driver.wait()
    yield growth(partial(run_and_cancel, panel))[2]
    yield closing
    view = driver.view().mrmlSliceCompositeNode()
    layers = {"background": view.GetBackgroundVolumeID(), "label": view.GetLabelVolumeID()}
    nodes = copies()
    slicer.util.selectModule("Data")
    panel.cleanup()
    slicer.mrmlScene.Clear()
    yield growth(partial(control, nodes, layers))[2]


def endurance(data: Path) -> None:
    gained = (f"{what} gained" for what in ("Nodes", "Observers", "Threads", "Python objects"))
    header("Module", *gained, "kB per run and cancel", "kB with a close as well", "Control, kB")
    for module in ("CurveSampling", "RegistrationConfidence"):
        row(module, *leftovers(module))
