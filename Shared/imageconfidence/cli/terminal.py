"""Progress for a person at a terminal."""

import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from ..progress import Progress, silent

BAR_WIDTH = 24
REDRAW_SECONDS = 0.1


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar that erases itself, and that is left out when the output goes to a log."""
    if not sys.stderr.isatty():
        yield silent
        return
    drawn = 0.0

    def draw(fraction: float, message: str) -> None:
        nonlocal drawn
        if time.monotonic() - drawn > REDRAW_SECONDS:
            drawn = time.monotonic()
            _overwrite_line(f"{bar(fraction)} {message}")

    try:
        yield draw
    finally:
        _overwrite_line("")


def bar(fraction: float) -> str:
    return f"[{'#' * round(fraction * BAR_WIDTH):-<{BAR_WIDTH}}] {fraction:4.0%}"


def _overwrite_line(text: str) -> None:
    width = shutil.get_terminal_size().columns - 1
    print(f"\r{text[:width]:<{width}}", end="\r", file=sys.stderr, flush=True)
