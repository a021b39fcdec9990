"""Table rows as plain dictionaries, for Slicer's tables and CSV files alike."""

import math
from collections.abc import Sequence

from ..errors import InputError

Row = dict[str, str | float | int | None]


def number(value: float) -> float | None:
    """To a tenth of a micrometre; None, for an empty cell, where there is no value."""
    return round(float(value), 4) + 0.0 if math.isfinite(value) else None


def labelled(labels: Sequence[str] | None, count: int) -> Sequence[str]:
    if labels is None:
        return [str(index + 1) for index in range(count)]
    if len(labels) != count:
        raise InputError(f"There are {len(labels)} labels for {count} points.")
    return labels
