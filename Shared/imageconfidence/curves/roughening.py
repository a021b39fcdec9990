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


def _slope(distance: np.ndarray) -> np.ndarray:
    slope = np.array(np.gradient(ndimage.gaussian_filter(distance, 2)))
    return slope / abs(slope).max()


def ellipse_like(boundary: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """An ellipse of about the boundary's shape, a little off in size and place."""
    terms = np.fft.fft(polygons.resample(boundary, 64))
    terms[2:-1] = 0
    terms[0] += 0.08 * abs(terms[1]) * complex(*rng.normal(size=2))
    terms[-1] *= rng.uniform(0.5, 1.1)
    terms[1:] *= rng.lognormal(0, 0.16)
    return np.fft.ifft(terms)


def roughen(
    mask: np.ndarray, spacing: tuple[float, float], amount: float, rng: np.random.Generator
) -> np.ndarray:
    """The mask with its boundary moved by `amount` radii (root mean square), in a random style."""
    radius = polygons.equal_area_radius(mask.sum() * spacing[0] * spacing[1])
    pixels = radius / np.array(spacing[::-1])
    box = raster.bounding_box(mask, int(pixels.max()) + 2)
    distance = raster.signed_distance(mask[box], spacing)
    error = smooth_noise(distance.shape, pixels * rng.uniform(0.3, 0.7), rng)
    if rng.random() < 0.3:  # drawn generously or tightly, or beside the structure
        error = error * rng.uniform(0, 1.2) ** 2 + rng.normal()
        error += rng.choice([0, 1.5]) * np.tensordot(rng.normal(size=2), _slope(distance), 1)
    if rng.random() < 0.2:  # with a shaky hand
        error += rng.uniform(0.1, 0.6) * smooth_noise(distance.shape, pixels * 0.12, rng)
    on_boundary = abs(distance) < max(spacing)
    error *= amount * radius / np.sqrt(np.mean(error[on_boundary] ** 2))
    simplified = ndimage.gaussian_filter(distance, pixels * rng.uniform(0.04, 0.14))
    rough = np.zeros_like(mask)
    rough[box] = largest_piece(simplified < np.minimum(error, 0.9 * radius))
    return rough if rough.sum() > 0.25 * mask.sum() else mask
