"""The learned model, and its file."""

from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ...files.models import SHIPPED, ModelKind, checked_array, read_model, write_model
from . import network, prior, unet
from .network import Weights
from .stages import SCALE_FEATURES, Stage

DEFAULT_PATH = SHIPPED / "curves-default.json"


@dataclass(frozen=True)
class Validation:
    """What a model reached on what was left out of its fit."""

    coverage: float  # share of the reference boundary in the 10-90% band
    error: float  # mm
    outline_error: float  # mm, of the rough outlines it started from
    levels: list[float]
    observed: list[float]
    left_out: str

    @property
    def summary(self) -> str:
        return (
            f"On {self.left_out} left out, the 10-90% band held {self.coverage:.0%} of the "
            f"boundary's length (80% is right), and the error went from {self.outline_error:.2f} "
            f"to {self.error:.2f} mm."
        )

    @classmethod
    def from_json(cls, content: Any) -> "Validation":
        coverage, error, outline_error = (
            float(content[name]) for name in ("coverage", "error", "outline_error")
        )
        levels, observed = np.array([content["levels"], content["observed"]], float).tolist()
        return cls(coverage, error, outline_error, levels, observed, str(content["left_out"]))


@dataclass(frozen=True)
class CurveModel:
    extent_net: Weights
    stages: tuple[Stage, ...]
    widening: float = 1.0  # of the posterior about its mean, which calibrates the bands
    validation: Validation | None = None
    cautious: bool = False  # for readers whose habits it has not learned; see caution.py

    def save(self, path: str | Path, overwrite: bool = False) -> None:
        stages = [
            {
                **{name: _short(values) for name, values in stage.weights.items()},
                "log_variances": _short(stage.log_variances),
                "scale_weights": _short(stage.scale_weights),
            }
            for stage in self.stages
        ]
        validation = asdict(self.validation) if self.validation else None
        content = {
            "widening": self.widening,
            "cautious": self.cautious,
            "validation": validation,
            "stages": stages,
            "scout": {name: _short(values) for name, values in self.extent_net.items()},
        }
        write_model(path, LEARNED.name, content, overwrite)

    @classmethod
    def from_json(cls, content: Any) -> "CurveModel":
        stages = tuple(
            Stage(
                {name: _array(stage[name], shape) for name, shape in network.SHAPES.items()},
                _array(stage["log_variances"], (len(prior.INITIAL_VARIANCES),), 20),
                _array(stage["scale_weights"], (SCALE_FEATURES,)),
            )
            for stage in content["stages"]
        )
        widening, validation = float(content["widening"]), content["validation"]
        if not (1 <= len(stages) <= 10 and 0.1 < widening < 10):
            raise ValueError("not a usable model")
        validation = Validation.from_json(validation) if validation else None
        extent_net = {
            name: _array(content["scout"][name], shape) for name, shape in unet.SHAPES.items()
        }
        return cls(extent_net, stages, widening, validation, bool(content["cautious"]))


def _short(values: np.ndarray) -> list:
    return np.round(values.astype(float), 4).tolist()


def _array(values: Any, shape: tuple[int, ...], largest: float = 1e3) -> np.ndarray:
    return checked_array(values, shape, largest=largest).astype(np.float32)


LEARNED = ModelKind("curve", CurveModel.from_json)


@cache
def default_model() -> CurveModel:
    return read_model(DEFAULT_PATH, LEARNED)
