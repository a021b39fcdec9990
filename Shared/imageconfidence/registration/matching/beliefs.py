"""Belief propagation between cells, which keeps every rival displacement and lets organs slide.

Messages run along one axis after another. Each cell thus hears every other once, over a comb-shaped
tree of its own.
"""

from itertools import pairwise

import numpy as np

from ...progress import Tick

SLIDING, SLIDING_AT_EDGE = 0.01, 0.1  # the chance that two neighbours are unrelated
EDGE = 0.1  # the step in mean intensity between two cells that suggests two organs
LEAST_LOG_LIKELIHOOD = -12.0
TEMPER = np.float32(0.5)  # neighbouring cells share pixels, so their evidence is not independent


def edges_between(intensities: np.ndarray, axis: int) -> np.ndarray:
    """From 0 between cells of one tissue to 1 across a strong edge."""
    return 1 - np.exp(-np.square(np.diff(intensities, axis=axis) / np.float32(EDGE)))


def beliefs(
    log_likelihoods: np.ndarray, intensities: np.ndarray, strain: float, tick: Tick
) -> np.ndarray:
    """From (labels, *cells), the probability of each label. `intensities` are the cells' means."""
    relative = log_likelihoods - log_likelihoods.max(axis=0)
    tick()
    belief = np.exp(np.maximum(relative, LEAST_LOG_LIKELIHOOD, out=relative), out=relative)
    for axis in range(intensities.ndim):
        tick()
        if axis:
            belief = np.maximum(belief, np.float32(1e-20)) ** TEMPER
        edges = np.moveaxis(edges_between(intensities, axis), axis, 0)
        planes = np.ascontiguousarray(np.moveaxis(belief, axis + 1, 0))
        heard = _along_chains(planes, SLIDING + SLIDING_AT_EDGE * edges, strain, tick)
        belief = np.moveaxis(heard, 0, axis + 1)
    return belief / belief.sum(axis=0)


def _along_chains(planes: np.ndarray, sliding: np.ndarray, strain: float, tick: Tick) -> np.ndarray:
    """The forward-backward algorithm along the first axis of (length, labels, *chains)."""
    count, labels = planes.shape[:2]
    d = planes.ndim - 1
    width = round(labels ** (1 / d))
    kernel = np.exp(-np.abs(np.subtract.outer(range(width), range(width))) / strain)
    kernel = (kernel / kernel.sum(axis=1, keepdims=True)).astype(np.float32)
    heard = planes.copy()
    for order in (range(count), range(count - 1, -1, -1)):
        message = planes[order[0]]
        for here, there in pairwise(order):
            tick()
            total = message.sum(axis=0)
            for axis in range(d):
                message = kernel @ message.reshape(width**axis, width, -1)
            message = message.reshape(planes.shape[1:])
            message /= total
            message += sliding[min(here, there)] / np.float32(labels)
            heard[there] *= message
            message *= planes[there]
    heard /= heard.max(axis=1, keepdims=True)
    return heard
