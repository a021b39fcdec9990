"""Two scans from one: each with its own contrast, texture, flaws, resolution and noise."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from fitting.registration.motion import between, blob, noise


@dataclass(frozen=True)
class Scanner:
    """Lengths are in pixels, and amounts are shares of the intensity range."""

    voxel: np.ndarray
    blur: float
    noise: float
    mottle: float

    @classmethod
    def random(cls, dimension: int, rng: np.random.Generator) -> Self:
        voxel = np.ones(dimension)
        if dimension == 3:
            voxel[2] = rng.choice([1, 1, 1, 1.5, 2, 3, 4])
        blur, mottle = rng.choice([0, 0.3, 0.5, 0.8, 1.3]), rng.choice([0, 0, 0.005, 0.01, 0.03])
        return cls(voxel, blur, between(rng, 0.001, 0.06), mottle)

    def scan(self, values: np.ndarray, rng: np.random.Generator) -> sitk.Image:
        shape = values.shape
        texture = noise(shape, between(rng, 1.5, 5), 1, rng)[0] * np.sqrt(np.abs(values))
        shading = 1 + rng.uniform(0, 0.15) * noise(shape, 50, 1, rng)[0]
        values = (values + self.mottle * texture) * shading
        values = ndimage.gaussian_filter(values, np.sqrt(self.blur**2 + (self.voxel**2 - 1) / 8))
        image = sitk.GetImageFromArray(values.T.astype(np.float32), isVector=False)
        size = (shape / self.voxel).astype(int)
        origin = (self.voxel - 1) * rng.random(len(shape))
        image = sitk.Resample(
            image, size.tolist(), sitk.Transform(), sitk.sitkLinear, origin, self.voxel
        )
        grain = ndimage.gaussian_filter(rng.standard_normal(size[::-1]), rng.choice([0, 0.5, 0.8]))
        noisy = sitk.GetImageFromArray((self.noise * grain / grain.std()).astype(np.float32), False)
        noisy.CopyInformation(image)
        return image + noisy


def recoloured(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Another modality: tissues change their order, and some can no longer be told apart."""
    knots = np.unique(np.quantile(values, np.linspace(0, 1, rng.integers(4, 8))))
    knots = (knots + np.linspace(0, 1, len(knots))) / 2
    return np.interp(values, knots, [0, *rng.uniform(0.15, 1, len(knots) - 1)])


def with_uptake(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A functional image: faint anatomy, and hot spots that the other image does not show."""
    values = recoloured(values, rng) * between(rng, 0.1, 0.6)
    for _ in range(rng.integers(1, 5)):
        values += rng.uniform(0.3, 1) * (blob(values.shape, between(rng, 2, 10), rng)[0] > 0.5)
    return ndimage.gaussian_filter(values, rng.uniform(0.8, 1.6))


def with_changes(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Tissue that was resected, has grown, or has filled with gas or contrast."""
    for _ in range(rng.integers(1, 5)):
        weight = blob(values.shape, between(rng, 2, 12), rng)[0]
        weight += 0.15 * weight * noise(values.shape, 4, 1, rng)[0]
        inside = np.clip((weight - 0.5) * 10, 0, 1)
        values = values + inside * (rng.uniform(0, 1) - values * rng.choice([1, 1, 0.3]))
    return values
