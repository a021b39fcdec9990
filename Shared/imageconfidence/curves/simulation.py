"""Simulated rough outlines of a finished mask."""

import numpy as np
from scipy import ndimage

from ..images import bounding_box
from .geometry import polygons, raster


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
    box = bounding_box(mask, int(pixels.max()) + 2)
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


def redrawn(mask: np.ndarray, pixels: float, rng: np.random.Generator) -> np.ndarray:
    """As a careful second reader would draw it: every detail kept, and about `pixels` off."""
    distance = ndimage.gaussian_filter(raster.signed_distance(mask, (1, 1)), rng.uniform(0, 1.5))
    width = rng.uniform(1.5, 4) * max(pixels, 1)
    error = smooth_noise(mask.shape, width, rng) + rng.normal(0, 0.6)
    error *= np.exp(rng.uniform(0, 0.8) * smooth_noise(mask.shape, 3 * width, rng))
    return largest_piece(distance < pixels * error)


def resized(mask: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Too small or too large all round, as a seed or a generous margin is."""
    distance = raster.signed_distance(mask, (1, 1))
    return largest_piece(distance < distance.min() * rng.uniform(-0.35, 0.5))


def with_a_mistake(mask: np.ndarray, pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """With a leak or a missed part: a patch of any shape, or of one grey, at the boundary."""
    radius = polygons.equal_area_radius(mask.sum())
    centre, size = rng.choice(raster.longest_boundary(mask)), radius * rng.uniform(0.2, 1)
    rows, columns = np.indices(mask.shape)
    turned = (columns + 1j * rows - centre) * np.exp(2j * np.pi * rng.random()) / size
    stretch = rng.uniform(1, 2)
    level = np.hypot(turned.real / stretch, turned.imag * stretch)
    level += rng.uniform(0, 0.4) * smooth_noise(mask.shape, size / 3, rng)
    leaks = rng.random() < 0.5
    if rng.random() < 0.6 and (part := (level < 1) & (mask != leaks)).any():
        grey = ndimage.gaussian_filter(pixels.astype(float), max(size / 10, 0.7))
        unlike = abs(grey - np.median(grey[mask])) / (grey[level < 1.5].std() + 1e-30)
        level += (unlike - np.median(unlike[part])) * (1 if leaks else -1)
    return largest_piece(mask | (level < 1) if leaks else mask & (level > 1))


def without_an_end(mask: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A long shape less a part at one end, as when a tool stops at a narrowing."""
    rows, columns = np.nonzero(mask)
    places = columns - columns.mean() + 1j * (rows - rows.mean())
    turned = places * polygons.long_axis(places).conjugate() * rng.choice([-1, 1])
    if turned.real.std() < rng.uniform(1.7, 3.2) * turned.imag.std():
        return mask
    along = turned.real + 0.5 * abs(turned.imag)
    kept = np.zeros_like(mask)
    kept[rows, columns] = along < np.quantile(along, rng.uniform(0.5, 0.95))
    return largest_piece(kept)


def following_the_image(
    mask: np.ndarray, pixels: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The mask as a second reader or a tool would draw it: along a level of the grey values."""
    radius = polygons.equal_area_radius(mask.sum())
    distance = raster.signed_distance(mask, (1, 1))
    reach = max(1.5, radius * rng.uniform(0.05, 0.25))
    grey = ndimage.gaussian_filter(pixels.astype(float), reach * rng.uniform(0.2, 0.5))
    nearness = np.exp(-((distance / reach) ** 2) / 2)

    def nearby(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        sums = ndimage.gaussian_filter([values * weights, weights], 2 * reach, axes=(1, 2))
        return sums[0] / (sums[1] + 1e-12)

    inner, outer = nearby(grey, nearness * mask), nearby(grey, nearness * ~mask)
    away = grey - (inner + outer) / 2
    outside = away * (outer - inner) / ((outer - inner) ** 2 + nearby(away**2, nearness) + 1e-30)
    stray = rng.normal(0, 0.2) + rng.uniform(0.1, 0.3) * smooth_noise(mask.shape, 1.5 * reach, rng)
    pull = 0.3 * (distance / reach) * (1 + abs(distance / reach) / 2)
    return largest_piece(outside + pull < stray)
