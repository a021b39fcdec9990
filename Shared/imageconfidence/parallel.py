"""Independent jobs on local cores or a Dask cluster."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from typing import NoReturn

from .errors import InputError

CONNECT_SECONDS = 15
ORPHAN_SECONDS = 0.2


def _give_up(item: object) -> NoReturn:
    raise InputError("A worker process died, probably for lack of memory; use fewer workers.")


def run_each[Item, Outcome](
    function: Callable[[Item], Outcome],
    items: Iterable[Item],
    workers: int = 1,
    scheduler: str | None = None,
    crashed: Callable[[Item], Outcome] = _give_up,
) -> Iterator[Outcome]:
    """Yield `function(item)` in order. `workers=-1` means every core.

    One worker needs no joblib, which Slicer does not bundle. Each item must carry its own seed.
    Work lost with a worker is started again, and `crashed` stands in for an item that keeps
    killing its process.
    """
    if scheduler is not None:
        yield from _on_cluster(function, list(items), scheduler, crashed)
    elif workers == 1:
        yield from map(function, items)
    else:
        yield from _on_cores(function, list(items), workers, crashed)


def _on_cores[Item, Outcome](
    function: Callable[[Item], Outcome],
    items: list[Item],
    workers: int,
    crashed: Callable[[Item], Outcome],
) -> Iterator[Outcome]:
    from joblib import Parallel, delayed

    done, alone = 0, False
    while done < len(items):
        # A pool that broke cannot say which item broke it, so the next one runs by itself.
        turn = items[done : done + 1] if alone else items[done:]
        try:
            pool = Parallel(
                workers, return_as="generator", initializer=_end_with, initargs=(os.getpid(),)
            )
            for outcome in pool(map(delayed(function), turn)):
                done += 1
                yield outcome
            alone = False
        except BrokenExecutor:
            if alone:
                yield crashed(items[done])
                done += 1
            alone = not alone


def _end_with(parent: int) -> None:
    """A parent that is killed cannot stop its workers, so each watches for that itself."""

    def watch() -> None:
        if sys.platform == "win32":  # There an orphan keeps its parent's number.
            import _winapi

            handle = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, parent)
            _winapi.WaitForSingleObject(handle, _winapi.INFINITE)
        else:
            while os.getppid() == parent:
                time.sleep(ORPHAN_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _on_cluster[Item, Outcome](
    function: Callable[[Item], Outcome],
    items: list[Item],
    scheduler: str,
    crashed: Callable[[Item], Outcome],
) -> Iterator[Outcome]:
    try:
        from distributed import Client, KilledWorker
        from distributed.client import FutureCancelledError
    except ImportError as error:
        raise InputError("A scheduler needs Dask: install the package's [dask] extra.") from error
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}.") from error
    with client:
        futures = client.map(function, items, pure=False)[::-1]
        for item in items:
            try:
                yield futures.pop().result()
            except KilledWorker:
                yield crashed(item)
            except FutureCancelledError as error:
                raise InputError(f"The Dask scheduler at {scheduler} went away.") from error
