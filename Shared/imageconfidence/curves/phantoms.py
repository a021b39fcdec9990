"""Generated images with a known boundary, for the demo and the self-tests."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ..images import image_like
from .simulation import roughen, smooth_noise


@dataclass(frozen=True)
class Phantom:
    image: sitk.Image
    truth: sitk.Image
    outline: sitk.Image


def blob_slice(seed: int = 0) -> Phantom:
    """An organ whose edge is sharp on one side and fades into a neighbour on the other."""
    return _blob((160, 160), (0.6, 0.6), seed)


def blob_volume(seed: int = 0) -> Phantom:
    """The same in 3D, roughly outlined on every third slice."""
    return _blob((20, 112, 112), (2.5, 0.8, 0.8), seed)


def _blob(shape: tuple[int, ...], spacing: tuple[float, ...], seed: int) -> Phantom:
    rng = np.random.default_rng(seed)
    steps = np.array(spacing)
    axes = [(np.arange(n) - (n - 1) / 2) * step for n, step in zip(shape, spacing, strict=True)]
    *depth, y, x = np.meshgrid(*axes, indexing="ij")
    height = depth[0] if depth else 0
    distance = np.sqrt((x / 24) ** 2 + (y / 19) ** 2 + (height / 17) ** 2)
    truth = distance + 0.06 * smooth_noise(shape, 9 / steps, rng) < 1
    neighbour = np.exp(-((((x - 20) ** 2 + (y - 17) ** 2) / 17**2) ** 2))
    pixels = ndimage.gaussian_filter(np.where(truth, 1, neighbour), 0.7 / steps)
    pixels += 0.08 * smooth_noise(shape, 3 / steps, rng) + 0.16 * rng.standard_normal(shape)
    image = sitk.GetImageFromArray((100 + 80 * pixels).astype(np.float32))
    image.SetSpacing(spacing[::-1])
    masks = truth.reshape(-1, *shape[-2:])
    outline = np.zeros_like(masks)
    present = np.flatnonzero(masks.sum(axis=(1, 2)) > 60)
    for k in present[(len(present) - 1) % 3 // 2 :: 3]:
        outline[k] = roughen(masks[k], (spacing[-1], spacing[-2]), 0.12, rng)
    labels = (image_like(mask.reshape(shape).astype(np.uint8), image) for mask in (truth, outline))
    return Phantom(image, *labels)
