"""Using every core on steps that spend their time in numpy."""

import ctypes
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from functools import cache, partial
from importlib import import_module
from itertools import product
from pathlib import Path

import numpy as np

from .errors import Cancelled
from .progress import Progress

MOST_THREADS = 4  # beyond which Python's own lock is the limit, and each holds a structure's voxels
_POLL_SECONDS = 0.05
_users: list[list[int]] = []
_lock = threading.Lock()


def cores() -> int:
    allowed = getattr(os, "sched_getaffinity", None)
    return min(len(allowed(0)) if allowed else os.cpu_count() or 1, MOST_THREADS)


def in_threads[Outcome](
    tasks: Sequence[Callable[[Progress], Outcome]], progress: Progress, message: str = "Starting"
) -> list[Outcome]:
    """In order, leaving no thread behind. Only this one calls `progress`, which may touch Qt."""
    states, stopped = [(0.0, message)] * len(tasks), threading.Event()

    def report(index: int, fraction: float, message: str) -> None:
        if stopped.is_set():
            raise Cancelled
        states[index] = fraction, message

    def run(index: int) -> Outcome:
        outcome = tasks[index](partial(report, index))
        states[index] = 1.0, states[index][1]
        return outcome

    pool = ThreadPoolExecutor(cores())
    with one_blas_thread():
        try:
            futures = [pool.submit(run, index) for index in range(len(tasks))]
            pending = set(futures)
            while pending:
                progress(sum(fraction for fraction, _ in states) / len(states), min(states)[1])
                done, pending = wait(pending, _POLL_SECONDS, FIRST_EXCEPTION)
                for future in done:
                    future.result()
        finally:
            stopped.set()
            pool.shutdown(cancel_futures=True)
    return [future.result() for future in futures]


def on_all_cores[Item, Outcome](
    function: Callable[[Item], Outcome], items: Sequence[Item], progress: Progress, message: str
) -> list[Outcome]:
    """For steps too short to report their own progress."""
    tasks = [partial(lambda item, _: function(item), item) for item in items]
    return in_threads(tasks, progress, message)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """OpenBLAS's threads spin while they wait, so on busy cores they slow a job many times over.

    threadpoolctl does this, but Slicer does not bundle it.
    """
    with _lock:
        _users.append(_users[0] if _users else [get() for get, _ in _blas_controls()])
        for _, put in _blas_controls():
            put(1)
    try:
        yield
    finally:
        with _lock:
            before = _users.pop()
            for (_, put), count in zip(_blas_controls(), before, strict=True):
                put(1 if _users else count)


@cache
def _blas_controls() -> list[tuple[Callable[[], int], Callable[[int], None]]]:
    """Of the OpenBLAS that numpy and scipy use. Apple's Accelerate has none, and needs none."""
    # A module's handle also finds the symbols of what it links, except on Windows.
    modules = [
        import_module(name) for name in ("numpy.linalg._umath_linalg", "scipy.linalg._fblas")
    ]
    bundled = Path(np.__file__).parents[1].glob("*py.libs/*openblas*.dll")
    controls: list[tuple[Callable[[], int], Callable[[int], None]]] = []
    for path in (*(module.__file__ for module in modules), *bundled):
        for prefix, suffix in product(("", "scipy_"), ("", "64_")):
            name = f"{prefix}openblas_{{}}_num_threads{suffix}"
            with suppress(OSError, AttributeError):
                library = ctypes.CDLL(str(path))
                controls.append((library[name.format("get")], library[name.format("set")]))
    return controls
