"""A small U-Net from a grid of features to one logit per cell, with its gradient."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .network import Weights

CHANNELS = 4
_WIDTHS = (16, 24, 32, 32)  # per level, each half as fine as the last
_LEVELS = range(len(_WIDTHS))


def _shapes() -> dict[str, tuple[int, int]]:
    """Each layer is one matrix, whose last row is its bias."""
    shapes, before = {}, 4 * CHANNELS
    for level, width in enumerate(_WIDTHS):
        shapes[f"down{level}"] = (9 * before + 1, width)
        if level:
            shapes[f"across{level}"] = (9 * width + 1, width)
            shapes[f"lift{level}"] = (width + 1, before)
            shapes[f"up{level}"] = (9 * before + 1, before)
        before = width
    return {**shapes, "logits": (_WIDTHS[0] + 1, 4)}


SHAPES = _shapes()

# From the gradient by a step's output to that by its input, noting that by its weights on the way.
_Back = Callable[[np.ndarray], np.ndarray]


def initial_weights(rng: np.random.Generator) -> Weights:
    weights = {}
    for name, shape in SHAPES.items():
        weights[name] = rng.normal(0, np.sqrt(1.5 / shape[0]), shape).astype(np.float32)
        weights[name][-1] = 0
    weights["logits"][-1] = -3  # nearly all of the grid is outside
    return weights


class UNetPass:
    """One evaluation on grids shaped (grid, row, column, CHANNELS), kept to be differentiated."""

    def __init__(self, weights: Weights, grids: np.ndarray) -> None:
        self._weights = weights
        self._gradient: Weights = {}
        features, self._back = self._level(0, _fold(grids))
        logits, self._back_from_logits = self._dense("logits", features)
        self.logits = _unfold(logits)[..., 0]

    def gradient(self, by_logit: np.ndarray) -> Weights:
        self._back(self._back_from_logits(_fold(by_logit[..., None])))
        return self._gradient

    def _level(self, level: int, values: np.ndarray) -> tuple[np.ndarray, _Back]:
        values, back_down = self._convolve(f"down{level}", values)
        steps = [back_down]
        if level:
            values, back = self._convolve(f"across{level}", values)
            steps.append(back)
        if level + 1 in _LEVELS:
            coarse, back_coarse = self._level(level + 1, _pool(values) / 4)
            lifted, back_lift = self._dense(f"lift{level + 1}", coarse)
            steps.append(lambda by: by + _spread(back_coarse(back_lift(_pool(by))) / 4))
            values, back = self._convolve(f"up{level + 1}", values + _spread(lifted))
            steps.append(back)

        def back_through(by: np.ndarray) -> np.ndarray:
            for step in reversed(steps):
                by = step(by)
            return by

        return values, back_through

    def _affine(self, name: str, values: np.ndarray) -> np.ndarray:
        output = values.reshape(-1, values.shape[-1]) @ self._weights[name][:-1]
        output += self._weights[name][-1]
        return output.reshape(*values.shape[:-1], -1)

    def _note(self, name: str, values: np.ndarray, by: np.ndarray) -> None:
        by = by.reshape(-1, by.shape[-1])
        ones = np.ones(len(by), by.dtype)
        self._gradient[name] = np.vstack([values.reshape(len(by), -1).T @ by, ones @ by])

    def _dense(self, name: str, values: np.ndarray) -> tuple[np.ndarray, _Back]:
        def back(by: np.ndarray) -> np.ndarray:
            self._note(name, values, by)
            return by @ self._weights[name][:-1].T

        return self._affine(name, values), back

    def _convolve(self, name: str, values: np.ndarray) -> tuple[np.ndarray, _Back]:
        patches = _patches(values)
        output = np.maximum(self._affine(name, patches), 0)

        def back(by: np.ndarray) -> np.ndarray:
            by = by * (output > 0)
            self._note(name, patches, by)
            if name == "down0":  # nothing is learned before it
                return by
            mirrored = self._weights[name][:-1].reshape(9, -1, by.shape[-1])[::-1]
            kernel = mirrored.transpose(0, 2, 1).reshape(-1, values.shape[-1])
            return (_patches(by).reshape(-1, len(kernel)) @ kernel).reshape(values.shape)

        return output, back


def _patches(values: np.ndarray) -> np.ndarray:
    """Each cell's 3x3 neighbourhood, as its channels."""
    grids, rows, columns, channels = values.shape
    padded = np.zeros((grids, rows + 2, columns + 2, channels), values.dtype)
    padded[:, 1:-1, 1:-1] = values
    windows = sliding_window_view(padded, (3, 3), axis=(1, 2))
    return windows.transpose(0, 1, 2, 4, 5, 3).reshape(grids, rows, columns, -1)


def _pool(values: np.ndarray) -> np.ndarray:
    rows = values[:, ::2] + values[:, 1::2]
    return rows[:, :, ::2] + rows[:, :, 1::2]


def _spread(values: np.ndarray) -> np.ndarray:
    return values.repeat(2, axis=2).repeat(2, axis=1)


def _fold(values: np.ndarray) -> np.ndarray:
    """Each 2x2 block of cells as one, with four times the channels."""
    grids, rows, columns, _ = values.shape
    blocks = values.reshape(grids, rows // 2, 2, columns // 2, -1).swapaxes(2, 3)
    return blocks.reshape(grids, rows // 2, columns // 2, -1)


def _unfold(values: np.ndarray) -> np.ndarray:
    grids, rows, columns, _ = values.shape
    blocks = values.reshape(grids, rows, columns, 2, -1).swapaxes(2, 3)
    return blocks.reshape(grids, 2 * rows, 2 * columns, -1)
