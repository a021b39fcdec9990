"""A small network that weighs the features of each cell into an edge cost and a region cost."""

from dataclasses import dataclass

import numpy as np

from .columns import OFFSETS, STEP
from .features import FEATURES, PLACEMENT

Weights = dict[str, np.ndarray]

HIDDEN = (32, 24)
SHAPES = {
    "first": (HIDDEN[0], FEATURES),
    "first_bias": (HIDDEN[0], 1),
    "second": (HIDDEN[1], HIDDEN[0]),
    "second_bias": (HIDDEN[1], 1),
    "costs": (2, HIDDEN[1]),
}
# Sums a region cost over the cells inside each offset.
_ENCLOSED = (STEP * (np.sign(OFFSETS - OFFSETS[:, None]) + 1) / 2).astype(np.float32)


def initial_weights(rng: np.random.Generator) -> Weights:
    weights = {name: np.zeros(shape, np.float32) for name, shape in SHAPES.items()}
    for name, gain in (("first", 1.0), ("second", 1.4), ("costs", 0.1)):
        weights[name][:] = rng.normal(0, gain / np.sqrt(SHAPES[name][1]), SHAPES[name])
    weights["first"][:, -PLACEMENT:] = 0
    return weights


def _rectified(values: np.ndarray, bias: np.ndarray) -> np.ndarray:
    values += bias
    return np.maximum(values, 0, out=values)


@dataclass
class CostPass:
    """One evaluation, kept so that it can be differentiated."""

    weights: Weights
    features: np.ndarray  # (FEATURES, column, OFFSETS)

    def __post_init__(self) -> None:
        w = self.weights
        self._input = self.features.reshape(FEATURES, -1)
        self._first = _rectified(w["first"] @ self._input, w["first_bias"])
        self._second = _rectified(w["second"] @ self._first, w["second_bias"])
        edge, region = (w["costs"] @ self._second).reshape(2, -1, len(OFFSETS))
        self.costs = edge + region @ _ENCLOSED

    def gradient(self, by_cost: np.ndarray) -> Weights:
        w = self.weights
        by_output = np.stack([by_cost, by_cost @ _ENCLOSED.T]).reshape(2, -1).astype(np.float32)
        by_second = w["costs"].T @ by_output
        by_second *= self._second > 0
        by_first = w["second"].T @ by_second
        by_first *= self._first > 0
        return {
            "first": by_first @ self._input.T,
            "first_bias": by_first.sum(axis=1, keepdims=True),
            "second": by_second @ self._first.T,
            "second_bias": by_second.sum(axis=1, keepdims=True),
            "costs": by_output @ self._second.T,
        }
