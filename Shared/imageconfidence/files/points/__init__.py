"""Point lists and curves."""

from .markup import Markup
from .reading import POINT_SUFFIXES, read_markups, read_point_pairs, read_points
from .slicer_markups import write_markups

__all__ = [
    "POINT_SUFFIXES",
    "Markup",
    "read_markups",
    "read_point_pairs",
    "read_points",
    "write_markups",
]
