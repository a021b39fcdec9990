"""Curve sampling in a Slicer scene. Only the `Widgets` subpackage imports Qt."""

from .Example import loadExample
from .Logic import CurveSamplingLogic

__all__ = ["CurveSamplingLogic", "loadExample"]
