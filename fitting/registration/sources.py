"""Aligned images for the simulated registration benchmarks, by subject and modality."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from fitting.registration.real import read
from imageconfidence.images import image_like
from imageconfidence.registration.phantoms import phantom_pair

LIMBS = [f"limb {case}" for case in range(1, 6)]
PROSTATES = [f"prostate {case}" for case in range(1, 11)]
ABDOMENS = [f"abdomen {case}" for case in (6, 12, 15, 17, 18, 19, 21, 25, 27, 29)]
PICTURE_SETS = (
    "brain-tumour-mr-2d",
    "breast-us-breast",
    "cell-fibroblast-5raters",
    "cell-rabbit-muscle-5raters",
    "faz-octa",
    "kidney-mr-2d",
    "lumbar-spine-mr-2d",
    "ms-lesion-mr-2d",
)
PICTURES = [f"{name} {index}" for name in PICTURE_SETS for index in range(12)]
SLICE_RANGE = {"templates": (0.35, 0.65), "colin": (0.3, 0.7), "icbm": (0.35, 0.7)}


def image_path(data: Path, subject: str, modality: str) -> Path:
    kind, _, number = subject.partition(" ")
    case = int(number or 0)
    if kind in PICTURE_SETS:
        return sorted((data / "fit" / kind).glob("*_image.nii.gz"))[case]
    prostate = f"human/case{case - 8:02}" if case > 8 else f"auto/case{case:02}"
    name = {
        "limb": f"limb-ct-pet-mr/case{case:02}_{modality}",
        "prostate": f"prostate-mr-{prostate}_image",
        "abdomen": f"fit/abdomen-ct/case{case:02}_image",
        "templates": f"brain-multimodal/case01_{modality}",
        "rire": "brain-multimodal/case02_t1",
        "colin": "landmarks-brain-mr/case01_image",
        "icbm": "landmarks-brain-mr/case03_image",
        "lung": "landmarks-lung-ct/case01_fixed",
    }[kind]
    return data / f"{name}.nii.gz"


@cache
def volume(data: Path, subject: str, modality: str) -> sitk.Image:
    return read(image_path(data, subject, modality))


def aligned_slices(
    data: Path, subject: str, modalities: tuple[str, str], rng: np.random.Generator
) -> list[sitk.Image]:
    """One random axial slice in two modalities, on one grid whose pixels count as 1 mm."""
    volumes = [volume(data, subject, modality) for modality in modalities]
    reference = min(volumes, key=lambda v: np.prod(np.multiply(v.GetSize(), v.GetSpacing())))
    size, spacing = np.array(reference.GetSize()), np.array(reference.GetSpacing())
    pixel = max(min(spacing[0], 1.0), size[0] * spacing[0] / 256)
    level = round(rng.uniform(*SLICE_RANGE.get(subject, (0.2, 0.8))) * (size[2] - 1))
    plane = sitk.Image([*(size * spacing / pixel)[:2].astype(int).tolist(), 1], sitk.sitkFloat32)
    plane.SetOrigin(reference.TransformIndexToPhysicalPoint([0, 0, level]))
    plane.SetSpacing([pixel, pixel, 1.0])
    plane.SetDirection(reference.GetDirection())
    slices = []
    for image in volumes:
        values = sitk.Resample(image, plane, useNearestNeighborExtrapolator=True)
        slices.append(sitk.GetImageFromArray(sitk.GetArrayFromImage(values)[0]))
    return slices


def aligned_volumes(
    data: Path, subject: str, modalities: tuple[str, str], shrink: int
) -> list[sitk.Image]:
    """Two modalities on their own grids, with in-plane voxels `shrink` times as large."""
    volumes = []
    for modality in modalities:
        image = volume(data, subject, modality)
        factor = 1 if modality == "pet" else shrink
        volumes.append(sitk.BinShrink(image, [factor, factor, 1]))
    return volumes


def patches(
    data: Path,
    subjects: Sequence[str],
    modalities: Sequence[str],
    pixel: float,
    largest: np.ndarray,
    border: int,
    apart: float,
    rng: np.random.Generator,
) -> list[np.ndarray]:
    """One random box or axial slice of two images, in 0..1 and (x, y[, z]) order.

    The `border` may reach past the images. Two slices are `apart` pixels from each other.
    """
    d = len(largest)
    images = [
        _denoised(data, *source, d, round(2 * pixel) / 2)
        for source in zip(subjects, modalities, strict=True)
    ]
    extents = [np.multiply(np.subtract(i.GetSize(), 1), i.GetSpacing()) for i in images]
    smallest = int(np.argmin(np.prod(extents, axis=1)))
    extent = np.min(extents, axis=0)
    size = np.ones(3, int)
    size[:d] = np.minimum(largest, extent[:d] / pixel + 2 * border)
    room = np.maximum(extent - (size - 1 - 2 * border * (size > 1)) * pixel, 0)
    corner = rng.uniform(-0.35, 0.35, 3) * room - (size - 1) * pixel / 2
    found = []
    for index, image in enumerate(images):
        like = images[smallest] if subjects[0] == subjects[1] else image
        middle = like.TransformContinuousIndexToPhysicalPoint(np.subtract(like.GetSize(), 1) / 2)
        level = index * apart * pixel * (extent[2] > 0)
        origin = middle + np.reshape(like.GetDirection(), (3, 3)) @ (np.add(corner, (0, 0, level)))
        geometry = origin, [pixel] * 3, like.GetDirection()
        box = sitk.Resample(
            image,
            size.tolist(),
            sitk.Transform(),
            sitk.sitkLinear,
            *geometry,
            useNearestNeighborExtrapolator=True,
        )
        values = sitk.GetArrayFromImage(box).T.reshape(size[:d])
        low, high = np.percentile(values, [0.5, 99.8])
        found.append(np.clip((values - low) / (high - low + 1e-9), 0, 1).astype(np.float32))
    return found


@cache
def _denoised(data: Path, subject: str, modality: str, dimension: int, pixel: float) -> sitk.Image:
    """The scan's own noise would be a texture that both copies of it share."""
    if subject.startswith("phantom"):
        image = phantom_pair(dimension, noise=0, seed=int(subject.split()[1])).fixed
    else:
        image = volume(data, subject, modality)
    image = image if image.GetDimension() == 3 else sitk.JoinSeries([image])
    sigmas = np.maximum(0.45 * pixel / np.array(image.GetSpacing()), (0.6, 0.6, 0))
    return image_like(ndimage.gaussian_filter(sitk.GetArrayFromImage(image), sigmas[::-1]), image)
