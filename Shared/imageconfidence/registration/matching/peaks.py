"""The shape of each cell's similarity around one displacement, to a fraction of a pixel."""

from functools import cache

import numpy as np

from .similarity import offsets


def local_quadratics(scores: np.ndarray, near: np.ndarray) -> tuple[np.ndarray, ...]:
    """Fits `similarities` around the (n, d) displacements `near`, one for each cell.

    Returns the whole displacement used as the origin, and there the slope and minus the Hessian.
    """
    d, width = near.shape[1], len(scores)
    radius, strides = width // 2, width ** np.arange(d)[::-1]
    origins = np.clip(np.rint(near), 1 - radius, radius - 1)
    around = (strides @ offsets(1, d))[:, None] + (origins + radius) @ strides
    terms = _fit(d) @ np.take_along_axis(scores.reshape(width**d, -1), around.astype(int), 0)
    return origins, terms[1 : d + 1].T, -terms[d + 1 :].T.reshape(-1, d, d)


def peaks(scores: np.ndarray, near: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's nearest peak (n, d), and its sharpness by direction (n, d, d)."""
    origins, slopes, curvatures = local_quadratics(scores, near)
    sharpness, directions = np.linalg.eigh(curvatures)
    rise = np.einsum("ni,nij->nj", slopes, directions)
    # On a slope without a peak, move one step and no further.
    sharpness = np.maximum(sharpness, np.abs(rise)) + np.float32(1e-6)
    places = origins + np.einsum("nij,nj->ni", directions, rise / sharpness)
    return places, (directions * sharpness[:, None]) @ directions.swapaxes(1, 2)


@cache
def _fit(dimension: int) -> np.ndarray:
    """Least squares from the 3^d scores to a quadratic's terms, weighted to the middle."""
    x = offsets(1, dimension).T.astype(float)
    squares = (x[:, :, None] * x[:, None]).reshape(len(x), -1) / 2
    roots = np.exp(-0.5 * np.square(x).sum(axis=1))
    design = np.column_stack([np.ones(len(x)), x, squares])
    return (np.linalg.pinv(design * roots[:, None]) * roots).astype(np.float32)
