"""What the fits and their benchmarks share: arguments, a cache of slow results, and tables."""

import argparse
import pickle
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from imageconfidence.parallel import run_each


def arguments(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder of public images")
    parser.add_argument("cache", type=Path, help="keeps slow results; empty it after a code change")
    parser.add_argument("--workers", type=int, default=1)
    return parser.parse_args()


def cached[Outcome](
    options: argparse.Namespace, name: str, work: Callable[..., Outcome], jobs: Iterable
) -> list[Outcome]:
    path = options.cache / f"{name.replace('/', '-').replace(' ', '_')}.pickle"
    if not path.exists():
        options.cache.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(list(run_each(work, jobs, options.workers))))
    return pickle.loads(path.read_bytes())


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
