"""The JSON envelope that every model is stored in."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from .. import __version__, limits
from ..errors import InputError
from .atomic import atomic_path

FORMAT = "imageconfidence-model"
FORMAT_VERSION = 1
SHIPPED = Path(__file__).resolve().parents[1] / "models"

Model = TypeVar("Model")


def write_model(path: str | Path, kind: str, content: dict, overwrite: bool = False) -> None:
    document = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        "kind": kind,
        "model": content,
    }
    with atomic_path(path, overwrite) as scratch:
        scratch.write_text(json.dumps(document, allow_nan=False) + "\n", encoding="utf-8")


def read_model(path: str | Path, builders: Mapping[str, Callable[[Any], Model]]) -> Model:
    """Build a model with the builder for its kind.

    A builder validates by raising KeyError, IndexError, TypeError or ValueError.
    """
    path = Path(path)
    try:
        limits.require_at_most(path.stat().st_size, limits.MODEL_BYTES, f"bytes in {path.name}")
        document = json.loads(path.read_bytes(), parse_constant=_not_a_number)
        if document["format"] != FORMAT:
            raise ValueError
        if document["format_version"] > FORMAT_VERSION:
            raise InputError(f"{path.name} is from a newer ImageConfidence; update to open it.")
        if document["kind"] not in builders:
            wanted = " or ".join(builders)
            raise InputError(f"{path.name} is a {document['kind']} model, not a {wanted} model.")
        return builders[document["kind"]](document["model"])
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    except (LookupError, OverflowError, RecursionError, TypeError, ValueError) as error:
        raise InputError(f"{path.name} is damaged or is not an ImageConfidence model.") from error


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
