"""Saving and loading registration models, and the ones that ship."""

import json
from collections.abc import Callable
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..files.models import SHIPPED, read_model, write_model
from .paper import PaperModel
from .residual.model import ResidualModel

Model = ResidualModel | PaperModel
METHODS = ("residual", "paper")

_BUILDERS: dict[str, Callable[[Any], Model]] = {
    "registration-residual": ResidualModel.from_json,
    "registration-paper": PaperModel.from_json,
}


def save_model(model: Model, path: str | Path, overwrite: bool = False) -> None:
    content = json.loads(json.dumps(asdict(model), default=np.ndarray.tolist))
    write_model(path, f"registration-{model.method}", content, overwrite)


def load_model(path: str | Path) -> Model:
    return read_model(path, _BUILDERS)


def shipped_path(method: str, dimension: int) -> Path:
    return SHIPPED / f"registration_{method}_{dimension}d.json"


@cache
def shipped_model(method: str, dimension: int) -> Model:
    return load_model(shipped_path(method, dimension))


def require_method(method: str) -> None:
    if method not in METHODS:
        raise InputError(f"The method must be {' or '.join(METHODS)}, not {method}.")


def choose_model(method: str | None, model: Model | str | Path | None, dimension: int) -> Model:
    """The given model, checked against the method and the images, or the shipped one."""
    if method is not None:
        require_method(method)
    if model is None:
        return shipped_model(method or "residual", dimension)
    if isinstance(model, str | Path):
        model = load_model(model)
    if not isinstance(model, Model):
        raise InputError(
            f"The model must be a file or a trained model, not {type(model).__name__}."
        )
    if method not in (None, model.method):
        raise InputError(f"The model is for the {model.method} method, not the {method} method.")
    if model.dimension != dimension:
        raise InputError(f"The model is for {model.dimension}D images, but these are {dimension}D.")
    return model
