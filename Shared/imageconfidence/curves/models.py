"""Loading a curve model of either kind."""

from pathlib import Path
from typing import Any

from ..files.models import read_model
from .learned.model import CurveModel
from .paper.histograms import HistogramModel


def load_curve_model(path: str | Path) -> CurveModel | HistogramModel:
    builders: dict[str, Any] = {kind.KIND: kind.from_json for kind in (CurveModel, HistogramModel)}
    return read_model(path, builders)
