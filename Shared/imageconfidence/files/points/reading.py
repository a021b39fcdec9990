"""Points and curves from .mrk.json, .fcsv and CSV files, as LPS millimetres."""

from pathlib import Path

import numpy as np

from ... import limits
from ...errors import InputError
from ..labels import paired_rows
from .markup import Markup
from .point_tables import read_point_table
from .slicer_markups import read_fcsv, read_markups_json

POINT_SUFFIXES = (".json", ".fcsv", ".csv", ".tsv", ".txt", ".xlsx")


def read_markups(path: str | Path, space: str | None = None, dimension: int = 3) -> list[Markup]:
    """The file's lists and curves that have points. `space` is for a CSV that names none."""
    path = Path(path)
    if path.suffix.lower() == ".json":
        markups = read_markups_json(path)
    elif path.suffix.lower() == ".fcsv":
        markups = [read_fcsv(path)]
    else:
        markups = [read_point_table(path, space, dimension)]
    count = sum(len(markup.labels) for markup in markups)
    limits.require_at_most(count, limits.POINTS, f"points in {path.name}")
    markups = [markup for markup in markups if markup.is_placed.any()]
    if not markups:
        raise InputError(f"{path.name} has no placed points; place some and save it again.")
    return [markup.in_dimension(dimension, path.name) for markup in markups]


def read_points(path: str | Path, space: str | None = None, dimension: int = 3) -> Markup:
    """Every placed point of the file."""
    return _joined(read_markups(path, space, dimension)).labelled().placed()


def read_point_pairs(
    fixed_path: str | Path, moving_path: str | Path, space: str | None = None, dimension: int = 3
) -> tuple[Markup, Markup]:
    """The pairs that are placed in both files."""
    fixed = _joined(read_markups(fixed_path, space, dimension))
    moving = _joined(read_markups(moving_path, space, dimension))
    names = Path(fixed_path).name, Path(moving_path).name
    moving = moving.select(np.array(paired_rows(fixed.labels, moving.labels, names)))
    both = np.flatnonzero(fixed.is_placed & moving.is_placed)
    return fixed.labelled().select(both), moving.labelled().select(both)


def _joined(markups: list[Markup]) -> Markup:
    labels = [label for markup in markups for label in markup.labels]
    return Markup(np.vstack([markup.positions for markup in markups]), labels)
