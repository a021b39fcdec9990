"""Opening the user's files, with plain messages when that fails."""

from pathlib import Path

from .. import limits
from ..errors import InputError

UNREADABLE = "\N{REPLACEMENT CHARACTER}"


def require_file(path: Path) -> None:
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if path.is_dir():
        raise InputError(f"{path} is a folder, not a file.")
    if path.stat().st_size == 0:
        raise InputError(f"{path.name} is empty.")


def read_text(path: Path) -> str:
    """UTF-8. In an older encoding the numbers are the same, and other letters are UNREADABLE."""
    require_file(path)
    limits.require_at_most(path.stat().st_size, limits.TABLE_BYTES, f"bytes in {path.name}")
    try:
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    if text.count("\0") > len(text) / 4:
        raise InputError(f"{path.name} is UTF-16 or is not text; save it as UTF-8.")
    return text
