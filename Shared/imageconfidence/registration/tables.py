"""Table rows as plain dictionaries, for Slicer's tables and CSV files alike."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError

Row = dict[str, str | float | int | None]


def number(values: ArrayLike) -> Any:
    """Floats to a tenth of a micrometre, and None where there is no value. A list for an array."""
    empty: Any = None
    return np.where(np.isfinite(values), np.round(np.asarray(values, float), 4) + 0, empty).tolist()


def labelled(labels: Sequence[str] | None, count: int) -> Sequence[str]:
    if labels is None:
        return [str(index + 1) for index in range(count)]
    if len(labels) != count:
        raise InputError(f"There are {len(labels)} labels for {count} points.")
    return labels
