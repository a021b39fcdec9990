"""The curve benchmarks' arguments, and their Markdown tables."""

import argparse
from collections.abc import Iterable
from pathlib import Path


def arguments(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="laid out as docs/benchmark-data.md says")
    return parser


def cell(scores: dict[str, float]) -> str:
    return " / ".join(f"{value:.2f}" for value in scores.values())


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(titles: Iterable[str]) -> None:
    titles = list(titles)
    print()
    print_row(*titles)
    print("|---" * len(titles) + "|")
