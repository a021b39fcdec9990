"""Scores of a probability map against a reference mask. Spacings are in the array's order."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy import ndimage

Spacing = Sequence[float]


def radius(mask: np.ndarray, spacing: Spacing | None = None) -> float:
    """Of the disc or ball of the same size; in pixels if there is no spacing."""
    size = mask.sum() * np.prod(spacing or 1)
    return float(np.sqrt(size / np.pi) if mask.ndim == 2 else np.cbrt(size * 3 / 4 / np.pi))


def signed_distance(mask: np.ndarray, spacing: Spacing | None = None) -> np.ndarray:
    """To the faces between the mask and the rest, and negative inside."""
    inward, outward = (ndimage.distance_transform_edt(side, spacing) for side in (mask, ~mask))
    return outward - inward + np.where(mask, 0.5, -0.5) * min(spacing or [1])


def across_faces(
    values: np.ndarray, mask: np.ndarray, spacing: Spacing | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The two values that meet at each face of the mask, shaped (face, 2), and the faces' sizes."""
    pairs, sizes = [], []
    for axis, step in enumerate(spacing or [1] * mask.ndim):
        before = np.argwhere(np.diff(mask, axis=axis))
        after = before + np.eye(mask.ndim, dtype=int)[axis]
        pairs.append(np.column_stack([values[tuple(before.T)], values[tuple(after.T)]]))
        sizes += [1 / step] * len(before)
    return np.vstack(pairs), np.array(sizes)


def band_coverage(
    probability: np.ndarray, reference: np.ndarray, level: float, spacing: Spacing | None = None
) -> float:
    """The share of the reference's boundary that lies in the central band of this level."""
    pairs, sizes = across_faces(probability, reference, spacing)
    return float(np.average(abs(pairs.mean(axis=1) - 0.5) < level / 2, weights=sizes))


def boundary_error(
    mask: np.ndarray, reference: np.ndarray, spacing: Spacing | None = None
) -> float:
    """The mean distance from each boundary to the other, in radii. An empty mask scores 1."""
    if not mask.any():
        return 1.0

    def one_way(source: np.ndarray, target: np.ndarray) -> float:
        pairs, sizes = across_faces(signed_distance(target, spacing), source, spacing)
        if mask.ndim == 2:
            return abs(pairs.mean(axis=1)).mean()
        # Between thick slices the mean would not vanish even on the target's own faces.
        is_shared = pairs[:, 0] * pairs[:, 1] <= 0
        return np.average(np.where(is_shared, 0, abs(pairs).min(axis=1)), weights=sizes)

    return (one_way(mask, reference) + one_way(reference, mask)) / 2 / radius(reference, spacing)


def brier(probability: np.ndarray, reference: np.ndarray) -> float:
    """Summed over the pixels, for each pixel of the reference."""
    return float(np.square(probability - reference).sum() / reference.sum())


def blurred(outline: np.ndarray, width: float) -> np.ndarray:
    """A map that ignores the image. `width` is in radii."""
    return (1 - np.tanh(signed_distance(outline) / (width * radius(outline)))) / 2


def interpolated(outline: np.ndarray, spacing: Spacing) -> np.ndarray:
    """A mask that ignores the image: each gap's two distance maps, blended linearly."""
    filled, drawn = outline.copy(), np.flatnonzero(outline.any(axis=(1, 2)))
    for below, above in pairwise(drawn):
        first, last = (signed_distance(outline[k], spacing[1:]) for k in (below, above))
        for k in range(below + 1, above):
            filled[k] = (above - k) * first + (k - below) * last < 0
    return filled
