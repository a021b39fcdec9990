"""Simulated rough outlines of a finished mask."""

import numpy as np
from scipy import ndimage

from . import polygons, raster


def smooth_noise(
    shape: tuple[int, ...], width: float | np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """A Gaussian random field of unit variance; `width` is in pixels."""
    spectrum = np.fft.rfftn(rng.standard_normal(shape))
    spectrum = ndimage.fourier_gaussian(spectrum, width, n=shape[-1])
    field = np.fft.irfftn(spectrum, shape, axes=range(len(shape)))
    return field / np.sqrt(np.mean(field**2))


def largest_piece(mask: np.ndarray) -> np.ndarray:
    pieces, count = ndimage.label(mask)
    if count == 0:
        return mask
    return ndimage.binary_fill_holes(pieces == np.argmax(np.bincount(pieces.ravel())[1:]) + 1)


def roughen(
    mask: np.ndarray, spacing: tuple[float, float], amount: float, rng: np.random.Generator
) -> np.ndarray:
    """The mask with its boundary moved by `amount` radii (root mean square), in a random style."""
    radius = polygons.equal_area_radius(mask.sum() * spacing[0] * spacing[1])
    pixels = radius / np.array(spacing[::-1])
    box = raster.bounding_box(mask, int(pixels.max()) + 2)
    distance = raster.signed_distance(mask[box], spacing)
    error = smooth_noise(distance.shape, pixels * rng.uniform(0.3, 0.7), rng)
    if rng.random() < 0.2:  # drawn generously, or tightly
        error += rng.normal(0, 1.2)
    if rng.random() < 0.25:  # with a shaky hand
        error += rng.uniform(0.1, 0.6) * smooth_noise(distance.shape, pixels * 0.12, rng)
    on_boundary = abs(distance) < max(spacing)
    error *= amount * radius / np.sqrt(np.mean(error[on_boundary] ** 2))
    simplified = ndimage.gaussian_filter(distance, pixels * rng.uniform(0.04, 0.14))
    rough = np.zeros_like(mask)
    rough[box] = largest_piece(simplified < np.minimum(error, 0.9 * radius))
    return rough if rough.sum() > 0.25 * mask.sum() else mask
