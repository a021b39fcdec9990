"""How far to trust a contour or a registration.

Images are SimpleITK images; points are physical, in millimetres, LPS.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Resolved on first use, so that Slicer's start-up does not pay for scipy and SimpleITK.
_PUBLIC = {
    "Cancelled": "errors",
    "InputError": "errors",
    "sample_curves": "curves.sampling",
    "train_curve_model": "curves.training",
    "load_curve_model": "curves.models",
    "predict_error": "registration.prediction",
    "match_pair": "registration.prediction",
}
__all__ = list(_PUBLIC)


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'imageconfidence' has no attribute {name!r}")
    return getattr(import_module(f"imageconfidence.{_PUBLIC[name]}"), name)
