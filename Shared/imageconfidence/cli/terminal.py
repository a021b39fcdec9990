"""Progress for a person at a terminal."""

from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

from ..progress import Progress


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar that erases itself, and that is left out when the output goes to a log."""
    layout = "{percentage:3.0f}%|{bar:24}| {elapsed} {desc}"
    with tqdm(total=1.0, bar_format=layout, leave=False, disable=None, miniters=0) as bar:

        def draw(fraction: float, message: str) -> None:
            bar.set_description_str(message, refresh=False)
            bar.update(min(fraction, 1.0) - bar.n)

        yield draw
