"""Independent jobs on local cores or a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from .errors import InputError

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def run_each(
    function: Callable[[Item], Outcome],
    items: Iterable[Item],
    workers: int = 1,
    scheduler: str | None = None,
) -> Iterator[Outcome]:
    """Yield `function(item)` in order. `workers=-1` means every core.

    One worker needs no joblib, which Slicer does not bundle. Each item must carry its own seed.
    """
    if scheduler is not None:
        yield from _on_cluster(function, items, scheduler)
    elif workers == 1:
        yield from map(function, items)
    else:
        from joblib import Parallel, delayed

        yield from Parallel(workers, return_as="generator")(map(delayed(function), items))


def _on_cluster(
    function: Callable[[Item], Outcome], items: Iterable[Item], scheduler: str
) -> Iterator[Outcome]:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("A scheduler needs Dask: install the package's [dask] extra.") from error
    try:
        client = Client(scheduler, timeout=15)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}.") from error
    with client:
        futures = client.map(function, list(items), pure=False)[::-1]
        while futures:
            yield futures.pop().result()
