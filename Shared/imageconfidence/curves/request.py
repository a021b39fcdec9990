"""What `sample_curves` was asked for, checked."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import limits
from ..errors import InputError
from .defaults import NAMED_MODELS, SAMPLES
from .inputs import outlines
from .inputs.constraints import BOUNDARY, INSIDE, OUTSIDE
from .inputs.sources import SOURCES
from .learned.model import CurveModel
from .paper.histograms import HistogramModel
from .result import CurveResult

type Points = ArrayLike | Mapping[Any, ArrayLike]  # a dict gives each structure its own

FEWEST_SAMPLES = 10


@dataclass(frozen=True)
class Settings:
    model: str | CurveModel | HistogramModel
    samples: int | None
    seed: int
    roughness: float | None
    source: str | None
    length_weight: float | None
    start: CurveResult | None
    whole: bool = False

    def __post_init__(self) -> None:
        samples = SAMPLES if self.samples is None else self.samples
        if not isinstance(samples, Integral) or samples < FEWEST_SAMPLES:
            raise InputError(f"The sample count must be a whole number, at least {FEWEST_SAMPLES}.")
        limits.require_at_most(samples, limits.SAMPLES, "samples")
        if not isinstance(self.seed, Integral) or self.seed < 0:
            raise InputError("The seed must be a whole number, zero or more.")
        for value, name in ((self.roughness, "roughness"), (self.length_weight, "length weight")):
            if value is not None and not (isinstance(value, Real) and 0 < float(value) < np.inf):
                raise InputError(f"The {name} must be a number above zero.")
        if self.source not in (None, *SOURCES):
            raise InputError(
                f"The outline's source must be one of {', '.join(SOURCES)}, not {self.source!r}."
            )
        if not (isinstance(self.model, CurveModel | HistogramModel) or self.model in NAMED_MODELS):
            raise InputError(
                f'The model must be "default", "paper" or a curve model, not {self.model!r}.'
            )

    @property
    def is_rough(self) -> bool | None:
        return None if self.source is None else self.source == "sketch"


Paths = list[tuple[str, int | None, np.ndarray]]


def paths_of(d: int, pins: Points, stretches: object, inside: Points, outside: Points) -> Paths:
    def by_label(given: object) -> Mapping:
        return given if isinstance(given, Mapping) else {None: given}

    named = (
        (BOUNDARY, pins, "pins"),
        (INSIDE, inside, "inside points"),
        (OUTSIDE, outside, "outside points"),
    )
    return [
        (kind, label, point[None])
        for kind, given, name in named
        for label, points in by_label(given).items()
        for point in outlines.checked_points(points, d, name)
    ] + [
        (BOUNDARY, label, path)
        for label, lines in by_label(stretches).items()
        for path in outlines.as_paths(lines, d, "stretch points")
        if len(path)
    ]
