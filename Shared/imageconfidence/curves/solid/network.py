"""The two networks: a U-Net on the lattice, and a perceptron that carries it to the voxels.

Each is defined here alone. Fitting passes in operations that can be differentiated.
"""

from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

CHANNELS = 16
FEATURES = 13
INSIDE, MISTAKE, ROUGH = range(3)  # the outputs that are logits; the rest are for the perceptron
OUTPUTS = 10
# The last outputs say how far to trust these features: the grey value's odds, and the first guess.
_TRUSTED = [4, 6]
_WIDTHS = (16, 32, 48, 64)  # per level, each half as fine as the last
LEAK = 0.1  # of the rectifier, without which the coarse levels die in fitting
MULTIPLE = 2 ** (len(_WIDTHS) - 1)

Tensor = Any  # (*cells, channel)
Weights = Mapping[str, Tensor]


def _shapes() -> dict[str, tuple[int, int]]:
    """Each layer is one matrix, whose last row is its bias."""
    shapes, before = {}, CHANNELS
    for level, width in enumerate(_WIDTHS):
        shapes[f"down{level}"] = (27 * before + 1, width)
        if level:
            shapes[f"across{level}"] = (27 * width + 1, width)
            shapes[f"lift{level}"] = (width + 1, before)
            shapes[f"up{level}"] = (27 * before + 1, before)
        before = width
    return {
        **shapes,
        "whole": (_WIDTHS[-1] + 1, _WIDTHS[-1]),
        "outputs": (_WIDTHS[0] + 1, OUTPUTS),
        "voxel0": (OUTPUTS + FEATURES + 1, 32),
        "voxel1": (33, 16),
        "voxel2": (17, 1),
    }


SHAPES = _shapes()


class Operations(Protocol):
    def convolve(self, values: Tensor, layer: Tensor) -> Tensor:
        """Over 3x3x3 cells, with zeros past the edge."""

    def relu(self, values: Tensor) -> Tensor: ...

    def pool(self, values: Tensor) -> Tensor:
        """The mean of each 2x2x2 block."""

    def spread(self, values: Tensor) -> Tensor:
        """Each cell as a 2x2x2 block."""


class _Numpy:
    def convolve(self, values: np.ndarray, layer: np.ndarray) -> np.ndarray:
        depth, rows, columns, _ = values.shape
        padded = np.pad(values, ((0, 0), (1, 1), (1, 1), (0, 0)))
        patches = sliding_window_view(padded, (3, 3), axis=(1, 2)).transpose(0, 1, 2, 4, 5, 3)
        kernels = layer[:-1].reshape(3, -1, layer.shape[1])
        output = np.empty((depth + 2, rows * columns, layer.shape[1]), np.float32)
        output[:] = layer[-1]
        for index, plane in enumerate(patches):  # one at a time, to stay in the cache
            flat = plane.reshape(rows * columns, -1)
            for step, kernel in enumerate(kernels):
                output[index + 2 - step] += flat @ kernel
        return output[1:-1].reshape(depth, rows, columns, -1)

    def relu(self, values: np.ndarray) -> np.ndarray:
        return np.maximum(values, LEAK * values, out=values)

    def pool(self, values: np.ndarray) -> np.ndarray:
        return block_sums(values) / 8

    def spread(self, values: np.ndarray) -> np.ndarray:
        return values.repeat(2, axis=2).repeat(2, axis=1).repeat(2, axis=0)


NUMPY = _Numpy()


def on_lattice(weights: Weights, channels: Tensor, do: Operations = NUMPY) -> Tensor:
    def level(number: int, values: Tensor) -> Tensor:
        values = do.relu(do.convolve(values, weights[f"down{number}"]))
        if number == len(_WIDTHS) - 1:  # such as how closely the whole drawing follows the image
            values = values + _dense(values.mean((0, 1, 2)), weights["whole"])
        if number:
            values = do.relu(values + do.convolve(values, weights[f"across{number}"]))
        if (below := number + 1) < len(_WIDTHS):
            lifted = _dense(level(below, do.pool(values)), weights[f"lift{below}"])
            values = values + do.spread(lifted)
            values = do.relu(values + do.convolve(values, weights[f"up{below}"]))
        return values

    return _dense(level(0, channels), weights["outputs"])


def at_voxels(
    weights: Weights, outputs: Tensor, features: Tensor, do: Operations = NUMPY
) -> Tensor:
    """The logit of being inside, from the lattice's outputs at some voxels and their features."""
    first = weights["voxel0"]
    hidden = do.relu(outputs @ first[:OUTPUTS] + _dense(features, first[OUTPUTS:]))
    hidden = do.relu(_dense(hidden, weights["voxel1"]))
    trusted = (outputs[..., -len(_TRUSTED) :] * features[..., _TRUSTED]).sum(-1)
    return outputs[..., INSIDE] + trusted + _dense(hidden, weights["voxel2"])[..., 0]


def block_sums(values: Tensor) -> Tensor:
    values = values[::2] + values[1::2]
    values = values[:, ::2] + values[:, 1::2]
    return values[:, :, ::2] + values[:, :, 1::2]


def _dense(values: Tensor, layer: Tensor) -> Tensor:
    flat = values.reshape(-1, values.shape[-1]) @ layer[:-1] + layer[-1]
    return flat.reshape(*values.shape[:-1], -1)
