"""Saving and loading registration models, and the ones that ship."""

import json
from dataclasses import asdict
from functools import cache
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..files.models import SHIPPED, Content, ModelKind, checked_dimension, read_model, write_model
from .defaults import METHODS
from .paper import PaperModel
from .paper.model import paper_from_version_1
from .residual.migration import residual_from_version_1
from .residual.model import ResidualModel

Model = ResidualModel | PaperModel


def _residual_from_version_1(content: Content) -> Content:
    shipped = shipped_residual(checked_dimension(content["dimension"]))
    return residual_from_version_1(content, shipped)


_KINDS: tuple[ModelKind[Model], ...] = (
    ModelKind("registration-residual", ResidualModel.from_json, {1: _residual_from_version_1}),
    ModelKind("registration-paper", PaperModel.from_json, {1: paper_from_version_1}),
)


def save_model(model: Model, path: str | Path, overwrite: bool = False) -> None:
    """Write a model as JSON, whole or not at all."""
    plain = model.to_json() if isinstance(model, ResidualModel) else asdict(model)
    content = json.loads(json.dumps(plain, default=np.ndarray.tolist))
    write_model(path, f"registration-{model.method}", content, overwrite)


def load_model(path: str | Path) -> Model:
    """A model of either method, saved by this or an earlier version."""
    return read_model(path, *_KINDS)


def shipped_path(method: str, dimension: int) -> Path:
    return SHIPPED / f"registration_{method}_{dimension}d.json"


@cache
def shipped_model(method: str, dimension: int) -> Model:
    return load_model(shipped_path(method, dimension))


def shipped_residual(dimension: int) -> ResidualModel:
    model = shipped_model("residual", dimension)
    assert isinstance(model, ResidualModel)
    return model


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
