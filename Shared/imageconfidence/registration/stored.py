"""Checks on the numbers in a model file. They raise what `read_model` reports as damage."""

from typing import Any

import numpy as np

LARGEST = 1e12


def checked_array(values: Any, shape: tuple[int, ...], positive: bool = False) -> np.ndarray:
    try:
        array = np.array(values, dtype=float)
    except OverflowError as error:
        raise ValueError from error
    if array.shape != shape or not np.all(np.abs(array) < LARGEST):
        raise ValueError
    if positive and not np.all(array > 0):
        raise ValueError
    return array


def checked_dimension(value: Any) -> int:
    if value not in (2, 3):
        raise ValueError
    return int(value)
