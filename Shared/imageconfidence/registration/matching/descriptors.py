"""Three ways to make two images of any modalities comparable by correlation.

Each descriptor turns an image into channels of about zero mean, shaped (channels, *shape).
"""

from itertools import combinations

import numpy as np
from scipy import ndimage

from ...progress import Tick
from ..pair.lattice import gradients

NEIGHBOURHOOD = 13
BINS = 24
TINY = 1e-6


def soften(values: np.ndarray) -> np.ndarray:
    """A (1, 2, 1) / 4 filter along every axis."""
    for axis in range(values.ndim):
        source = np.moveaxis(values, axis, 0)
        result = source + source
        result[1:] += source[:-1]
        result[:-1] += source[1:]
        result[0] += source[0]
        result[-1] += source[-1]
        values = np.moveaxis(result, 0, axis)
    return values * np.float32(0.25**values.ndim)


def detail(values: np.ndarray) -> np.ndarray:
    return values - ndimage.uniform_filter(values, NEIGHBOURHOOD, mode="nearest")


def edge_orientation(image: np.ndarray, tick: Tick) -> np.ndarray:
    """The normalised structure tensor: where edges are and how they lie, whatever their sign."""
    slopes = gradients(image)
    tick()
    squares = [slope * slope for slope in slopes]
    energy = sum(squares[1:], squares[0])
    channels = [squares[0] - squares[1]]
    if image.ndim == 3:
        channels.append((squares[0] + squares[1] - 2 * squares[2]) * np.float32(3**-0.5))
    channels += [2 * first * second for first, second in combinations(slopes, 2)]
    tick()
    scale = 1 / (soften(energy) + np.float32(0.3 * energy.mean() + TINY**2))
    result = np.empty((len(channels) + 1, *image.shape), np.float32)
    for target, channel in zip(result, channels, strict=False):
        np.multiply(channel, scale, out=target)
    tick()
    result[-1] = detail(energy * scale)
    return result


def local_contrast(image: np.ndarray, tick: Tick) -> np.ndarray:
    """Detail, evened out so that one strong edge does not outvote the texture beside it."""
    values = detail(image)
    tick()
    energy = ndimage.uniform_filter(values * values, 5, mode="nearest")
    return (values / np.sqrt(np.abs(energy) + np.float32(0.3 * energy.mean() + TINY**2)))[None]


def shared_intensity(
    first: np.ndarray, second: np.ndarray, valid: np.ndarray, tick: Tick
) -> tuple[np.ndarray, np.ndarray]:
    """Each image beside what it predicts of the other through their joint histogram."""
    stride = max(int(valid.sum()) // 100_000, 1)
    seen = first[valid][::stride], second[valid][::stride]
    channels = []
    for image, own, other in ((first, *seen), (second, *seen[::-1])):
        bins = np.rint(own * (BINS - 1)).astype(int)
        counts = ndimage.gaussian_filter1d(np.bincount(bins, minlength=BINS).astype(float), 0.7)
        sums = ndimage.gaussian_filter1d(np.bincount(bins, other, BINS).astype(float), 0.7)
        filled = np.flatnonzero(counts > 0.5) if counts.max() > 0.5 else np.arange(BINS)
        expected = sums[filled] / np.maximum(counts[filled], 0.5)
        table = np.interp(np.linspace(0, BINS - 1, 1024), filled, expected).astype(np.float32)
        predicted = table[(image * 1023).astype(np.int16)]
        tick()
        channels.append([detail(image), detail(predicted)])
        tick()
    return np.stack(channels[0]), np.stack(channels[1][::-1])
