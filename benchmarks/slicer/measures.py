"""For panels.py: clocks, and Markdown tables."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import driver
import numpy as np
import qt
import slicer

QUIET = 0.03  # seconds; longer than a view waits before it draws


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


def until_shown(panel: Any, action: Callable[[], Any]) -> np.ndarray:
    """From an action until its result is in the scene, the panel and the views."""
    start, before = now(), panel.logic.displayData
    action()
    driver.wait(lambda: panel.logic.displayData is not before and panel.runner.isIdle)
    quiet = drawn()
    return now() - start - (quiet, 0)


def drawn() -> float:
    """Wait until the window's thread has nothing left to draw. Gives the time spent making sure."""
    while True:
        start, worked = time.perf_counter(), time.thread_time()
        driver.wait(seconds=QUIET)
        if time.thread_time() - worked < QUIET / 10:
            return time.perf_counter() - start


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
