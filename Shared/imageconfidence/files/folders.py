"""Filling an output folder so that a failed run leaves nothing behind."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from ..errors import InputError
from .atomic import SCRATCH_PREFIX, writing


def require_free(folder: Path, names: Sequence[str], overwrite: bool) -> None:
    """Called before the work as well, so that none is wasted."""
    blocker = _nearest_existing(folder)
    if not blocker.is_dir():
        raise InputError(f"{blocker} is a file, so the results cannot go in {folder}.")
    for path in (folder / name for name in names):
        if path.is_dir():
            raise InputError(f"{path} is a folder; choose another --output.")
        if path.exists() and not overwrite:
            raise InputError(f"{path} already exists; choose another --output or add --overwrite.")


@contextmanager
def staged_folder(folder: Path, names: Sequence[str], overwrite: bool = False) -> Iterator[Path]:
    """Yield a scratch folder for files of these names, and publish them if the block succeeds.

    Other files in `folder` are never touched. The last name is the first to go and the last to
    arrive, so its presence means that the rest is whole and from the same run.
    """
    require_free(folder, names, overwrite)
    beside = _nearest_existing(folder)
    with writing(folder), tempfile.TemporaryDirectory(dir=beside, prefix=SCRATCH_PREFIX) as private:
        scratch = Path(private) / "results"
        scratch.mkdir()
        yield scratch
        require_free(folder, names, overwrite)
        if not folder.exists():
            folder.parent.mkdir(parents=True, exist_ok=True)
            scratch.rename(folder)
            return
        for name in reversed(names):
            (folder / name).unlink(missing_ok=True)
        for name in names:
            if (scratch / name).exists():
                (folder / name).parent.mkdir(exist_ok=True)
                (scratch / name).replace(folder / name)


@contextmanager
def shared_folder(folder: Path) -> Iterator[None]:
    """A folder for many processes to publish in, removed again if none of them does.

    It exists from the start, so that the scratch folders of killed processes are all in it, where
    the next run that finishes clears them away.
    """
    missing = [path for path in (folder, *folder.parents) if not path.exists()]
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    try:
        yield
        for abandoned in folder.glob(f"{SCRATCH_PREFIX}*"):
            shutil.rmtree(abandoned, ignore_errors=True)
    finally:
        with suppress(OSError):  # It is not empty.
            for path in missing:
                path.rmdir()


def _nearest_existing(folder: Path) -> Path:
    return next(path for path in (folder, *folder.absolute().parents) if path.exists())
