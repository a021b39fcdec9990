"""Telling padding, whose edge stays put when the anatomy moves, from a plain background."""

from itertools import product

import numpy as np
from scipy import ndimage

from ...images import grey_values

LINES = 2000  # along each axis
ABRUPT = 0.6  # of the full contrast, squared, that the first voxel past a cut already has


def padding_value(voxels: np.ndarray, colour: bool) -> np.ndarray | None:
    """The corners' value, if it ends in a cut through textured anatomy.

    A real surface has partly filled voxels. A drawn shape has none, but has no texture either.
    """
    shape = voxels.shape[: voxels.ndim - colour]
    corners = np.array([voxels[corner] for corner in product((0, -1), repeat=len(shape))])
    greys = _grey(corners, colour)
    commonest = int((greys == greys[:, None]).sum(axis=1).argmax())
    first = third = 0.0
    cuts = textured = 0
    for axis in (axis for axis, size in enumerate(shape) if size >= 6):
        stride = int((np.prod(shape) / shape[axis] / LINES) ** (1 / (len(shape) - 1))) + 1
        lines = np.moveaxis(voxels, axis, 0)[:, *[slice(None, None, stride)] * (len(shape) - 1)]
        heights = _grey(lines, colour) - greys[commonest]
        for way in (heights, heights[::-1]):
            runs = np.lib.stride_tricks.sliding_window_view(way, 6, axis=0)
            runs = runs[(way[2:-3] == 0) & (way[3:-2] != 0)]
            runs = runs[(runs[:, :2] == 0).all(axis=1) & np.isfinite(runs).all(axis=1)]
            first += np.square(runs[:, 3]).sum()
            third += np.square(runs[:, 3:]).max(axis=1, initial=0).sum()
            cuts += len(runs)
            textured += int((runs[:, 4] != runs[:, 5]).sum())
    return corners[commonest] if first > ABRUPT * third and textured > cuts / 2 else None


def outer_gaps(share: np.ndarray) -> np.ndarray:
    """From the share of each pixel that is padding, those in a gap that reaches the rim.

    Elsewhere the same value is anatomy, as in a lung that a window has clipped to black.
    """
    pieces, _ = ndimage.label(share > 0.9)
    rim = np.unique(np.concatenate([pieces[[0, -1]].ravel(), pieces[:, [0, -1]].ravel()]))
    core = np.isin(pieces, rim[rim > 0])
    return ndimage.maximum_filter(core, 5) & (share > 0.01)


def _grey(voxels: np.ndarray, colour: bool) -> np.ndarray:
    return (grey_values(voxels, True) if colour else voxels).astype(float)
