"""The learned model, and its file."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ...files.models import SHIPPED, Content, ModelKind, checked_array, read_model, write_model
from . import features, marginal_net, network, prior, reading, surroundings, unet
from .curve_map import SHARED_KINDS
from .network import Weights
from .stages import SCALE_FEATURES, SIZE_FEATURES, Stage
from .tuning import Tuning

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
    def from_json(cls, content: Content) -> "Validation":
        coverage, error, outline_error = (
            float(content[name]) for name in ("coverage", "error", "outline_error")
        )
        levels, observed = np.array([content["levels"], content["observed"]], float).tolist()
        return cls(coverage, error, outline_error, levels, observed, str(content["left_out"]))


@dataclass(frozen=True)
class CurveModel:
    extent_net: Weights
    stages: tuple[Stage, ...]
    marginal_net: Weights
    shared: np.ndarray  # the share of the errors' variance that each of the smooth kernels has
    extent_odds: np.ndarray  # weights of `extents.evidence_of`, to a missed part's log odds
    validation: Validation | None = None
    tuning: Tuning = field(default_factory=Tuning)

    def save(self, path: str | Path, overwrite: bool = False) -> None:
        """Write the model as JSON, whole or not at all."""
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
            "tuning": asdict(self.tuning),
            "features": features.NAMES,
            "extent_features": surroundings.NAMES,
            "validation": validation,
            "stages": stages,
            "extent_net": {name: _short(values) for name, values in self.extent_net.items()},
            "marginal_features": reading.NAMES,
            "marginal_net": {name: _short(values) for name, values in self.marginal_net.items()},
            "shared": _short(self.shared),
            "extent_odds": _short(self.extent_odds),
        }
        write_model(path, LEARNED.name, content, overwrite)

    @classmethod
    def from_json(cls, content: Content) -> "CurveModel":
        order = _places(content["features"], features.NAMES)
        stages = tuple(_stage(stage, order) for stage in content["stages"])
        shared, validation = _array(content["shared"], (SHARED_KINDS,)), content["validation"]
        if not (1 <= len(stages) <= 10 and shared.min() >= 0 and shared.sum() < 1):
            raise ValueError("not a usable model")
        validation = Validation.from_json(validation) if validation else None
        net = {
            name: _array(content["extent_net"][name], shape) for name, shape in unet.SHAPES.items()
        }
        inputs = net["down0"][:-1].reshape(-1, unet.CHANNELS, net["down0"].shape[1])
        inputs[:] = inputs[:, _places(content["extent_features"], surroundings.NAMES)]
        marginals = {
            name: _array(content["marginal_net"][name], shape)
            for name, shape in marginal_net.shapes(len(reading.NAMES)).items()
        }
        rows = marginals["first"][:-1]
        rows[:] = rows[_places(content["marginal_features"], reading.NAMES)]
        odds = _array(content["extent_odds"], (3,))
        return cls(net, stages, marginals, shared, odds, validation, _tuning(content["tuning"]))


def _places(stored: Sequence[str], wanted: Sequence[str]) -> np.ndarray:
    """Where each wanted feature lies among the stored ones."""
    if sorted(stored) != sorted(wanted):
        raise ValueError("other features")
    return np.array([stored.index(name) for name in wanted])


def _stage(content: Content, order: np.ndarray) -> Stage:
    weights = {name: _array(content[name], shape) for name, shape in network.SHAPES.items()}
    weights["first"] = weights["first"].take(order, axis=1)
    scale = _array(content["scale_weights"], (SCALE_FEATURES,))
    # The placement features have no scale weights, wherever they are stored.
    means_and_spreads = scale[SIZE_FEATURES:].reshape(2, -1)
    means_and_spreads[:] = means_and_spreads[:, order[: -features.PLACEMENT].argsort().argsort()]
    return Stage(
        weights, _array(content["log_variances"], (len(prior.INITIAL_VARIANCES),), 20), scale
    )


def _tuning(content: Content) -> Tuning:
    """Only limits on logs can be negative."""
    values = {
        each.name: float(checked_array(content[each.name], (), largest=100))
        for each in fields(Tuning)
    }
    if any(value <= 0 for name, value in values.items() if not name.startswith("least")):
        raise ValueError("not a usable constant")
    return Tuning(**values)


def _from_version_1(content: Content) -> Content:
    """Version 1 left the features' order and the constants to the code of its day.

    It showed its last stage's posterior, widened, so it gets a marginal net that does the same.
    """
    implied = json.loads((SHIPPED / "curves-version-1-implied.json").read_bytes())
    widening = float(checked_array(content["widening"], (), positive=True, largest=10))
    net = marginal_net.initial_weights(
        len(reading.NAMES), widening * implied["usual_widening"], sure=True
    )
    marginals = {
        "marginal_features": reading.NAMES,
        "marginal_net": net,
        "shared": [0] * SHARED_KINDS,
        "extent_odds": [1, 0, 0],
    }
    return {**content, **implied, **marginals, "extent_net": content["scout"]}


def _short(values: np.ndarray) -> list:
    return np.round(values.astype(float), 4).tolist()


def _array(values: Any, shape: tuple[int, ...], largest: float = 1e3) -> np.ndarray:
    return checked_array(values, shape, largest=largest).astype(np.float32)


LEARNED = ModelKind("curve", CurveModel.from_json, {1: _from_version_1})


@cache
def default_model() -> CurveModel:
    return read_model(DEFAULT_PATH, LEARNED)
