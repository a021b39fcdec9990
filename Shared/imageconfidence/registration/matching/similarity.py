"""How well each cell of the template fits the target, at every displacement within a radius."""

from functools import lru_cache
from itertools import product

import numpy as np
from numpy.lib.stride_tricks import as_strided, sliding_window_view

from ...progress import Tick
from ..pair import lattice
from .descriptors import Channels, energy_of

SLAB_VALUES = 1_000_000
FLAT = np.float32(0.1)  # energy at which a cell counts half
UNSEEN = np.float32(0.15)  # the score of a match that is out of view: poor, but not ruled out


def similarities(
    template: Channels, target: Channels, known: np.ndarray, block: int, radius: int, tick: Tick
) -> np.ndarray:
    """Shaped (2 radius + 1,) * d + cells: near 1 for a perfect fit and 0 for an unrelated one.

    `known` is where the target has data.
    """
    scores = _correlations(template, target, block, radius, tick)
    own = _block_means(energy_of(template), block, 0)
    tick()
    scores /= (_block_means(energy_of(target), block, radius) + own) / 2 + FLAT
    tick()
    unseen = 1 - _block_means(known.astype(np.float32), block, radius)
    scores += unseen * (UNSEEN * own / (own + FLAT))
    return scores


def offsets(radius: int, dimension: int) -> np.ndarray:
    """The displacements of `similarities`, flattened, shaped (d, labels)."""
    steps = np.indices((2 * radius + 1,) * dimension, np.float32) - radius
    return steps.reshape(dimension, -1)


def _correlations(
    template: Channels, target: Channels, block: int, radius: int, tick: Tick
) -> np.ndarray:
    """Mean products, a slab of cells at a time, so that the copies stay in the cache."""
    shape, width = template[0].shape, 2 * radius + 1
    cells = lattice.lattice_shape(shape, block)
    sums = np.empty((width,) * len(shape) + cells, np.float32)
    thickness = max(SLAB_VALUES // (block * len(template) * template[0][0].size), 1)
    for first in range(0, cells[0], thickness):
        span = range(first, min(first + thickness, cells[0]))
        slabs = _slab(template, span, block, 0), _slab(target, span, block, radius)
        _dot_products(*slabs, block, np.moveaxis(sums, len(shape), 0)[first : span.stop], tick)
    sums /= block ** len(shape)
    return sums


def _slab(channels: Channels, span: range, block: int, margin: int) -> np.ndarray:
    """These cells along x, padded with zeros, with the channels last."""
    shape = channels[0].shape
    cells = len(span), *lattice.lattice_shape(shape[1:], block)
    slab = np.zeros((*(count * block + 2 * margin for count in cells), len(channels)), np.float32)
    start = span.start * block - margin
    low, high = max(start, 0), min(start + len(slab), shape[0])
    inner = slab[low - start : high - start, *(slice(margin, margin + n) for n in shape[1:])]
    np.stack([channel[low:high] for channel in channels], axis=-1, out=inner)
    return slab


def _dot_products(
    template: np.ndarray, target: np.ndarray, block: int, out: np.ndarray, tick: Tick
) -> None:
    """Fills (x cells, *displacements, *other cells).

    Each block is laid out as one run of memory, so that a displacement is one dot product.
    """
    d, width = template.ndim - 1, out.shape[1]
    cells, length = out.shape[d + 1 :], block**d * template.shape[-1]
    blocks = _columns(template, block).reshape(*cells, len(out), 1, length)
    for phase in product(range(min(block, width)), repeat=d - 1):
        tick()
        spans = [
            slice(start, start + (count + (width - 1 - start) // block) * block)
            for start, count in zip(phase, cells, strict=True)
        ]
        columns = _columns(target[:, *spans], block)
        plane = length // block * columns.itemsize
        strides = *columns.strides[:-1], block * plane, plane, columns.itemsize
        runs = as_strided(columns, (*columns.shape[:-1], len(out), width, length), strides)
        for shift in product(*(range(start, width, block) for start in phase)):
            chosen = [
                slice(step // block, step // block + count)
                for step, count in zip(shift, cells, strict=True)
            ]
            place: tuple[slice | int, ...] = (slice(None), slice(None), *shift)
            out[place] = np.moveaxis(np.vecdot(runs[*chosen], blocks), (-2, -1), (0, 1))


def _columns(values: np.ndarray, block: int) -> np.ndarray:
    """(x, y[, z], channels) as one row per column of cells along x."""
    counts = [size // block for size in values.shape[1:-1]]
    split = values.reshape(len(values), *(n for count in counts for n in (count, block)), -1)
    # A block's innermost row moves as one item, which halves the time of the copy.
    rows = split.reshape(*split.shape[:-2], -1)
    rows = rows.view(f"V{rows.shape[-1] * rows.itemsize}")[..., 0]
    ordered = rows.transpose(*range(1, rows.ndim, 2), 0, *range(2, rows.ndim, 2))
    return np.ascontiguousarray(ordered).reshape(*counts, -1).view(np.float32)


def _block_means(values: np.ndarray, block: int, radius: int) -> np.ndarray:
    """The mean over each displaced block, shaped as `similarities`."""
    d = values.ndim
    means = lattice.along_axes(values, [_box_matrix(size, block, radius) for size in values.shape])
    if radius:
        means = sliding_window_view(means, (2 * radius + 1,) * d)[(slice(None, None, block),) * d]
        return means.transpose(*range(d, 2 * d), *range(d))
    return means.reshape((1,) * d + means.shape)


@lru_cache(maxsize=256)
def _box_matrix(size: int, block: int, radius: int) -> np.ndarray:
    last = (size - 1) // block * block
    starts = np.arange(-radius, last + radius + 1, 1 if radius else block)[:, None]
    within = (np.arange(size) >= starts) & (np.arange(size) < starts + block)
    return (within / block).astype(np.float32)
