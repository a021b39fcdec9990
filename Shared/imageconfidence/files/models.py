"""The JSON envelope that every model is stored in, and the migration of older ones."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from .. import __version__, limits
from ..errors import InputError
from .atomic import atomic_path

FORMAT = "imageconfidence-model"
FORMAT_VERSION = 2
SHIPPED = Path(__file__).resolve().parents[1] / "models"

Content = dict[str, Any]  # a model as JSON holds it


@dataclass(frozen=True)
class ModelKind[Model]:
    """How one kind of model is read.

    `migrations[n]` turns content of format version n into that of n + 1, where the two differ.
    It spells out the old version's numbers, as today's constants may have been tuned since.
    Either function refuses bad content with a LookupError, TypeError or ValueError.
    """

    name: str
    build: Callable[[Content], Model]
    migrations: Mapping[int, Callable[[Content], Content]] = field(default_factory=dict)

    def read(self, content: Content, version: int) -> Model:
        for step in range(version, FORMAT_VERSION):
            if step in self.migrations:
                content = self.migrations[step](content)
        return self.build(content)


def write_model(path: str | Path, kind: str, content: Content, overwrite: bool = False) -> None:
    document = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        "kind": kind,
        "model": content,
    }
    with atomic_path(path, overwrite) as scratch:
        scratch.write_text(json.dumps(document, allow_nan=False) + "\n", encoding="utf-8")


def read_model[Model](path: str | Path, *kinds: ModelKind[Model]) -> Model:
    """A model of one of these kinds, from any format version up to the present one."""
    path = Path(path)
    try:
        limits.require_at_most(path.stat().st_size, limits.MODEL_BYTES, f"bytes in {path.name}")
        document = json.loads(path.read_bytes(), parse_constant=_not_a_number)
        version, named = document["format_version"], {kind.name: kind for kind in kinds}
        if document["format"] != FORMAT or version < 1:
            raise ValueError
        if version > FORMAT_VERSION:
            raise InputError(f"{path.name} is from a newer ImageConfidence; update to open it.")
        if document["kind"] not in named:
            wanted = " or ".join(named)
            raise InputError(f"{path.name} is a {document['kind']} model, not a {wanted} model.")
        return named[document["kind"]].read(document["model"], version)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    except (LookupError, OverflowError, RecursionError, TypeError, ValueError) as error:
        raise InputError(f"{path.name} is damaged or is not an ImageConfidence model.") from error


def is_model(path: Path) -> bool:
    """Whether a file is in the envelope, of whatever kind and version."""
    with suppress(OSError, LookupError, RecursionError, TypeError, ValueError):
        if path.stat().st_size <= limits.MODEL_BYTES:
            return bool(json.loads(path.read_bytes())["format"] == FORMAT)
    return False


def checked_array(
    values: Any, shape: tuple[int, ...], positive: bool = False, largest: float = 1e12
) -> np.ndarray:
    """For a builder: the stored numbers, or a ValueError."""
    array = np.array(values, dtype=float)
    if array.shape != shape or not np.all(np.abs(array) < largest):
        raise ValueError
    if positive and not np.all(array > 0):
        raise ValueError
    return array


def checked_dimension(value: Any) -> int:
    if value not in (2, 3):
        raise ValueError
    return int(value)


def _not_a_number(text: str) -> float:
    raise ValueError(text)
