"""Writing a file so that it is either whole or untouched."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import InputError

SCRATCH_PREFIX = ".writing-"


def require_writable(path: str | Path, overwrite: bool) -> None:
    """Called before a long job as well, so that none is wasted."""
    if Path(path).exists() and not overwrite:
        raise InputError(f"{path} already exists; choose another name or allow overwriting.")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """One sentence in place of the system's error."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from error


@contextmanager
def atomic_path(path: str | Path, overwrite: bool = False) -> Iterator[Path]:
    """Yield a scratch path of the same name, and move it into place if the block succeeds."""
    path = Path(path)
    require_writable(path, overwrite)
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=SCRATCH_PREFIX) as folder:
            scratch = Path(folder) / path.name
            yield scratch
            scratch.replace(path)
