"""Whole structures: simulated outlines of real references in 3D.

A "clean" mask is about half a voxel off, like a good network's. A "sparse" one keeps some of its
slices, and a "blunder" adds one leak, missed part or lost end to it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from benchmarks.curves.scores import Spacing, radius, signed_distance
from benchmarks.curves.slice_tasks import beside, case_files, generator_for, read_array
from imageconfidence.images import bounding_box

PER_SET = 8
THINNEST = 6  # slices
SURROUNDINGS = 40  # mm of image kept around a structure
WOBBLE = 8  # mm; the scale on which a clean mask strays
LOST_END = 0.08  # of the volume


@dataclass(frozen=True)
class StructureTask:
    kind: str
    image: np.ndarray
    spacing: Spacing
    outline: np.ndarray
    reference: np.ndarray
    mistake: np.ndarray | None = None  # the blunder's voxels


def structure_tasks(folder: Path, seed: int = 0) -> Iterator[StructureTask]:
    paths = case_files(folder)[:PER_SET]
    for path in paths:
        voxels, spacing = read_array(path, sitk.sitkFloat32)
        labels = read_array(beside(path, "label"))[0]
        values = [v for v in np.unique(labels)[1:] if len(_slices_of(labels == v)) >= THINNEST]
        if not values:
            continue
        rng = generator_for(f"{folder.name}/{path.name}", seed)
        for value in rng.choice(values, PER_SET // len(paths)):
            reaches = np.ceil(SURROUNDINGS / np.array(spacing)).astype(int)
            box = tuple(bounding_box(labels == value, n)[axis] for axis, n in enumerate(reaches))
            image, reference = voxels[box], labels[box] == value
            stray = _field(reference.shape, spacing, WOBBLE, rng) * rng.uniform(0.5, 1)
            clean = signed_distance(reference, spacing) < stray * min(spacing)
            mistake = _mistake(image, clean, spacing, rng)
            yield StructureTask("sparse", image, spacing, _thinned(clean, rng), reference)
            yield StructureTask("clean", image, spacing, clean, reference)
            yield StructureTask("blunder", image, spacing, clean ^ mistake, reference, mistake)


def _slices_of(mask: np.ndarray) -> np.ndarray:
    return np.flatnonzero(mask.any(axis=(1, 2)))


def _field(
    shape: tuple[int, ...], spacing: Spacing, width: float, rng: np.random.Generator
) -> np.ndarray:
    """Smooth over `width` mm, with a standard deviation of one."""
    noise = ndimage.gaussian_filter(rng.standard_normal(shape), width / np.array(spacing))
    return noise / noise.std()


def _thinned(mask: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Slices at uneven gaps, which start and stop up to two short of the ends."""
    present = _slices_of(mask)
    start, end = present[0] + rng.integers(3), present[-1] - rng.integers(3)
    gaps = rng.integers(1, max(len(present) // 4, 4), len(present))
    kept = np.minimum([start, *(start + gaps.cumsum()), end], end)
    thinned = np.zeros_like(mask)
    thinned[kept] = mask[kept]
    return thinned


def _mistake(
    image: np.ndarray, mask: np.ndarray, spacing: Spacing, rng: np.random.Generator
) -> np.ndarray:
    is_leak, is_missed = (kind := rng.choice(3)) == 0, kind == 1
    if not (is_leak or is_missed):
        shares = mask.sum(axis=(1, 2)) / mask.sum()
        reached = shares.cumsum()
        lost = reached - shares < LOST_END if rng.random() < 0.5 else reached > 1 - LOST_END
        return mask * lost.reshape(-1, 1, 1)
    size, depth = (
        max(0.55 * radius(mask, spacing), 1.5 * max(spacing)),
        signed_distance(mask, spacing),
    )
    side = ~mask if is_leak else mask
    places = np.argwhere(side & (abs(depth) < size / (2 if is_leak else 3)))
    # Of a few places, a leak takes the one that looks most like the structure.
    places = places[rng.integers(len(places), size=8 if is_leak else 1)]
    looks = ndimage.gaussian_filter(image, size / 3 / np.array(spacing))[tuple(places.T)]
    elsewhere = np.ones_like(mask)
    elsewhere[tuple(places[abs(looks - np.median(image[mask])).argmin()])] = False
    lumps = 1 + 0.15 * _field(mask.shape, spacing, size / 3, rng)
    return side & (ndimage.distance_transform_edt(elsewhere, spacing) < size * lumps)
