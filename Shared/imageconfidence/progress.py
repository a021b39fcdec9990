"""Progress callbacks. A job calls one often; raising `Cancelled` from it stops the job."""

from collections.abc import Callable

Progress = Callable[[float, str], None]  # (fraction done, what is happening)
Tick = Callable[[], None]  # reports the same progress again, so that a long step can be cancelled


def silent(fraction: float, message: str) -> None:
    """The default callback."""


def no_tick() -> None:
    """The default tick."""


def part(progress: Progress, start: float, end: float) -> Progress:
    """The callback for a step that spans `start` to `end` of the whole job."""
    return lambda fraction, message: progress(start + (end - start) * fraction, message)
