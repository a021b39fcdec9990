"""Generated structures to train on, far more varied than the few labelled anatomies.

Without them a model learns that the strongest edge nearby is the boundary, and that organs are
round. Neither holds on an anatomy that it has not seen.
"""

import numpy as np
import SimpleITK as sitk
from scipy import ndimage, special

from imageconfidence.curves.geometry import raster
from imageconfidence.curves.simulation import largest_piece, smooth_noise
from imageconfidence.images import bounding_box, image_like


def _band(radius: float, rng: np.random.Generator) -> np.ndarray:
    """A long, bent shape that swells and narrows."""
    along = np.linspace(-1, 1, 24)
    half = radius * rng.uniform(1.3, 2.7)
    heading = 2 * np.pi * rng.random() + along * rng.normal(0, 0.6) + along**2 * rng.normal(0, 0.4)
    spine = np.cumsum(np.exp(1j * heading)) * half / 12
    swell = np.cos(np.outer(along + 1, [1, 2, 3]) * np.pi / 2) @ rng.normal(0, [0.25, 0.3, 0.15])
    widths = np.maximum(0.65 * radius**2 / half * np.exp(swell), 1.2)
    steps = np.arange(int(7 * radius) + 12) - 3.5 * radius - 6
    grid = steps + 1j * steps[:, None] + spine.mean()
    return (abs(grid[..., None] - spine) < widths).any(axis=-1)


def _shape(radius: float, rng: np.random.Generator) -> np.ndarray:
    """Distance in pixels to a round, long, bent or lobed shape."""
    if rng.random() < 0.35:
        mask = largest_piece(_band(min(radius, rng.uniform(7, 18)), rng))
    else:
        mask = largest_piece(_blob(radius, rng))
    # Off centre, so that the image's border says nothing of where the shape ends.
    margins = (rng.uniform(0.4, 3, (2, 2)) * radius + 3).astype(int)
    return raster.signed_distance(np.pad(mask[bounding_box(mask)], margins), (1, 1))


def _blob(radius: float, rng: np.random.Generator) -> np.ndarray:
    size = (int(6 * radius) + 12,) * 2
    y, x = (np.indices(size) - size[0] / 2) / radius
    turned = (x + 1j * y) * np.exp(2j * np.pi * rng.random())
    stretch = rng.uniform(1.5, 2.2) if rng.random() < 0.35 else max(1, rng.uniform(0.85, 1.5))
    x = turned.real / stretch
    y = (turned.imag * stretch + rng.normal(0, stretch - 1) * x**2) * np.exp(rng.normal(0, 0.2) * x)
    level = np.hypot(x, y) - 1
    level += max(0, rng.uniform(-0.04, 0.15)) * smooth_noise(
        size, radius * rng.uniform(0.15, 0.6), rng
    )
    return level < 0


def _as_read(pixels: np.ndarray, distance: np.ndarray, slack: float, rng) -> tuple[sitk.Image, ...]:
    """The image, and the contour of a reader who strays from its edge by about `slack` pixels."""
    stray = rng.normal(0.4) + 0.7 * smooth_noise(distance.shape, rng.uniform(1.5, 6), rng)
    label = distance < np.maximum(slack * stray, distance.min() / 3)
    image = sitk.GetImageFromArray(pixels.astype(np.float32))
    return image, image_like(label.astype(np.uint8), image)


def _twin(distance: np.ndarray, radius: float, rng: np.random.Generator) -> np.ndarray:
    """Often, a round neighbour that touches the shape and will look like it."""
    size = radius * rng.uniform(0.25, 1)
    places = np.argwhere(abs(distance - size * rng.uniform(-0.4, 0.9)) < 1)
    if rng.random() > 0.3 or len(places) == 0:
        return np.zeros(distance.shape)
    apart = np.hypot(*(np.indices(distance.shape) - rng.choice(places)[:, None, None]))
    return special.expit((size - apart) / (0.1 + size * max(0, rng.uniform(-0.2, 0.2))))


def drawn_scene(rng: np.random.Generator) -> tuple[sitk.Image, ...]:
    radius = np.exp(rng.uniform(np.log(6), np.log(36)))
    distance = _shape(radius, rng)
    size, plain = distance.shape, rng.random() < 0.35

    def field(low: float, high: float) -> np.ndarray:
        return smooth_noise(size, radius * rng.uniform(low, high), rng)

    pixels = np.zeros(size)
    for _ in range(0 if plain else rng.integers(1, 4)):  # some neighbours look just like it
        pixels[field(0.15, 0.9) > rng.uniform(0, 1.3)] = rng.choice([1, *rng.normal(0.4, 1, 2)])
    if not plain and rng.random() < 0.35:  # a much stronger edge close by
        pixels[distance > radius * abs(0.4 + 0.3 * field(0.5, 1))] += rng.normal(0, 4)
    for _ in range(0 if plain else rng.integers(4)):  # layers that run along a part of it
        beside = ndimage.shift(distance, radius * rng.normal(0, 0.5, 2), order=0, mode="nearest")
        grey, away = rng.normal(0.5, 1.2), radius * rng.uniform(0, 0.6)
        pixels[abs(beside - away) < radius * 0.2 * field(0.6, 1.5)] = grey
    pixels += (rng.choice([1, rng.normal(1, 0.25)]) - pixels) * _twin(distance, radius, rng)
    pixels[distance < 0] = 1
    if rng.random() < 0.25:  # a rim
        rim = (distance >= 0) & (
            distance < radius * (rng.uniform(0.05, 0.2) + 0.07 * field(0.3, 1))
        )
        pixels[rim] = rng.normal(0, 1.5)
        if not plain and rng.random() < 0.5:  # which some readers count in
            distance = raster.signed_distance(rim | (distance < 0), (1, 1))
    if rng.random() < (0.3 if plain else 0.5):  # hollow, or uneven inside
        depth = radius * (rng.uniform(0.15, 0.5) + (not plain) * 0.25 * field(0.15, 0.5))
        pixels[distance < -abs(depth)] = 0 if plain else rng.normal(1, 1)
    if not plain:
        pixels += rng.uniform(0, 0.25) * field(0.05, 0.6)
    blur = max(0, rng.uniform(-1.2, 1.8)) if plain else rng.uniform(0.3, 2)
    pixels = ndimage.gaussian_filter(pixels, blur)
    noise = np.exp(rng.uniform(np.log(0.03), np.log(radius / 10 if plain else 0.5)))
    pixels += noise * (rng.random() > 0.1) * smooth_noise(size, rng.choice([0, 0, 0.6, 1]), rng)
    return _as_read(pixels * rng.choice([-1, 1]), distance, 0.3 * (not plain) + blur / 2, rng)


def inserted_scene(background: np.ndarray, centre: np.ndarray, rng) -> tuple[sitk.Image, ...]:
    """A lesion, often a faint one, put into a real slice near a point."""
    radius = np.exp(rng.uniform(np.log(6), np.log(max(8, min(background.shape) / 7))))
    distance = _shape(min(radius, 30), rng)
    corner = centre + rng.normal(0, radius, 2) - np.array(distance.shape) / 2
    places = np.indices(distance.shape) + corner.round()[:, None, None]
    pixels = ndimage.map_coordinates(background, places, order=0, mode="mirror").astype(float)
    near, blur = pixels[distance < radius / 2], rng.uniform(0.4, 1.8)
    scale = near.std() + 1e-6
    lesion = np.median(near) + scale * rng.normal(0, 1)
    lesion += scale * rng.uniform(0.1, 0.5) * smooth_noise(pixels.shape, rng.uniform(0.4, 3), rng)
    if rng.random() < 0.4:  # real tissue from elsewhere, with edges of its own
        elsewhere = np.roll(pixels, rng.integers(len(pixels), size=2), axis=(0, 1))
        lesion += elsewhere[::-1, ::-1] - near.mean()
    shown = np.maximum(distance < 0, _twin(distance, radius, rng))
    inside = ndimage.gaussian_filter(shown, blur) * min(1, rng.uniform(0, 1.5))
    return _as_read(pixels + inside * (lesion - pixels), distance, 0.3 + blur / 2, rng)


def walled_scene(rng: np.random.Generator) -> tuple[sitk.Image, np.ndarray, np.ndarray, float]:
    """A hollow organ: its image, the masks of the whole and of the cavity, and the wall's width."""
    radius = rng.uniform(12, 45)
    distance = raster.signed_distance(largest_piece(_blob(radius, rng)), (1, 1))
    wall = np.exp(rng.uniform(np.log(2), np.log(radius / 3)))
    uneven = np.exp(rng.uniform(0, 0.3) * smooth_noise(distance.shape, radius / 2, rng))
    rim, hole = distance < 0, largest_piece(distance < -wall * uneven)
    pixels = np.where(hole, rng.choice([0, rng.normal(0.5, 1.5)]), 1.0 * rim)
    if rng.random() < 0.6:
        pixels += ~rim * rng.normal(0, 0.7) * (smooth_noise(rim.shape, radius / 3, rng) > 0.3)
    pixels = ndimage.gaussian_filter(pixels, rng.uniform(0, 1.5))
    pixels += rng.uniform(0, 0.55) ** 2 * rng.standard_normal(rim.shape)
    return sitk.GetImageFromArray(pixels.astype(np.float32) * rng.choice([-1, 1])), rim, hole, wall
