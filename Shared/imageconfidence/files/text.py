"""Opening the user's files, with plain messages when that fails."""

import json
from pathlib import Path

from .. import limits
from ..errors import InputError


def require_file(path: Path) -> None:
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if path.is_dir():
        raise InputError(f"{path} is a folder, not a file.")
    if path.stat().st_size == 0:
        raise InputError(f"{path.name} is empty.")


def read_text(path: Path) -> str:
    """UTF-8 or UTF-16 text. A byte of any other encoding is kept as an escape such as \\xe9."""
    require_file(path)
    limits.require_at_most(path.stat().st_size, limits.TABLE_BYTES, f"bytes in {path.name}")
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    return data.decode(json.detect_encoding(data), "backslashreplace")
