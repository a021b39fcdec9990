"""For slicer_panels.py: what fifty rounds of run, cancel and scene close leave. Linux only."""

import ctypes
import gc
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from typing import Any

import driver
import slicer
from walk_endurance import one_round

ROUNDS, WARM_UP = 50, 3


class HeapInfo(ctypes.Structure):
    _fields_ = (("counts", ctypes.c_size_t * 10),)


def heap_megabytes() -> float:
    """In use according to glibc. Resident memory also counts what is free but not handed back."""
    gc.collect()
    mallinfo = ctypes.CDLL("libc.so.6").mallinfo2
    mallinfo.restype = HeapInfo
    counts = mallinfo().counts
    return (counts[4] + counts[7]) / 1e6


def growth(action: Callable[[], Any], rounds: int) -> tuple[Any, Any, float]:
    """The action's answers before and after so many rounds, and the heap's growth per round."""
    first = [action() for _ in range(WARM_UP)][-1]
    before = heap_megabytes()
    last = [action() for _ in range(rounds)][-1]
    return first, last, (heap_megabytes() - before) / rounds


def rerun(panel: Any) -> None:
    driver.click(panel.ui.runButton)
    driver.settle(panel)


def control(module: str, kinds: list[str]) -> None:
    """The example and empty nodes of the outputs' kinds, with no panel and no run."""
    import_module(f"{module}Lib").loadExample()
    for kind in kinds:
        slicer.mrmlScene.AddNewNodeByClass(kind).CreateDefaultDisplayNodes()
    driver.wait()
    slicer.mrmlScene.Clear()


def leftovers(module: str, panel: Any) -> Iterator[Any]:
    first, last, closing = growth(partial(one_round, panel), ROUNDS)
    yield from (after - before for before, after in zip(first, last, strict=True))
    yield closing
    panel.loadExample()
    driver.wait()
    rerunning = growth(partial(rerun, panel), 10)[2]
    shown = [node for node in panel.logic.outputs.nodes() if node.IsA("vtkMRMLDisplayableNode")]
    kinds = [node.GetClassName() for node in shown]
    slicer.util.selectModule("Data")
    yield growth(partial(control, module, kinds), 10)[2]
    yield rerunning
