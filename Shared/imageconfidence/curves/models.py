"""Loading a curve model of either kind."""

from pathlib import Path

from ..files.models import ModelKind, read_model
from .learned.model import LEARNED, CurveModel
from .paper.histograms import HISTOGRAMS, HistogramModel

Model = CurveModel | HistogramModel


def load_curve_model(path: str | Path) -> Model:
    """A model of either kind, saved by this or an earlier version."""
    kinds: list[ModelKind[Model]] = [LEARNED, HISTOGRAMS]
    return read_model(path, *kinds)
