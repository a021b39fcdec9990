"""Aligned images for the simulated registration benchmarks, by subject and modality."""

from functools import cache
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from fitting.registration.real import read

LIMBS = [f"limb {case}" for case in range(1, 6)]
PROSTATES = [f"prostate {case}" for case in range(1, 11)]
NODULES = [f"nodule {case}" for case in range(1, 31)]
SLICE_RANGE = {"templates": (0.35, 0.65), "colin": (0.3, 0.7), "icbm": (0.35, 0.7)}


def image_path(data: Path, subject: str, modality: str) -> Path:
    kind, _, number = subject.partition(" ")
    case = int(number or 0)
    prostate = f"human/case{case - 8:02}" if case > 8 else f"auto/case{case:02}"
    name = {
        "limb": f"limb-ct-pet-mr/case{case:02}_{modality}",
        "prostate": f"prostate-mr-{prostate}_image",
        "nodule": f"lung-nodule-ct-4raters/case{case:02}_image",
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
