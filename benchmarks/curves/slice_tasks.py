"""One slice and one outline at a time: the tasks, and their scores."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from benchmarks.curves import scores
from imageconfidence import sample_curves
from imageconfidence.curves.geometry import polygons, raster
from imageconfidence.curves.simulation import largest_piece
from imageconfidence.images import bounding_box

PADDING = 12  # pixels, which keep every outline off the slice's border
# The widths, in radii, that the blurred outline is tuned over. Real outlines need finer ones.
ROUGH_BLURS = (0.08, 0.12, 0.16, 0.2, 0.25)
ALL_BLURS = (0.005, 0.01, 0.02, 0.03, 0.05, *ROUGH_BLURS, 0.35)
SECOND_OUTLINES = {"machine": "auto", "reader": "label_reader2", "crowd": "crowd1"}  # by file
SLICES_PER_SET = 24
SMALLEST = 40  # pixels, on a structure's largest slice


class Anatomy(NamedTuple):
    folders: tuple[str, ...]
    slices: int = 1  # of each structure
    label: str = "label"
    axis: int = 0  # of the array
    values: tuple[int, ...] = ()  # each is a structure; by default all labels together are one


ANATOMIES = {
    "prostate": Anatomy(("prostate-mr-human", "prostate-mr-auto"), slices=4),
    "thalamus": Anatomy(("thalamus-mr",), slices=4, values=(1, 2)),
    "hippocampus": Anatomy(("hippocampus-mr",), axis=2),
    "nodule": Anatomy(("lung-nodule-ct-4raters",), label="rater1"),
}


@dataclass(frozen=True)
class SliceTask:
    case: str  # "folder/name"
    image: np.ndarray
    spacing: scores.Spacing
    outline: np.ndarray
    reference: np.ndarray  # which no method may look at


def case_files(folder: Path) -> list[Path]:
    return sorted(folder.glob("*_image.nii.gz"))


def beside(image: Path, suffix: str) -> Path:
    return image.with_name(f"{image.name.partition('_')[0]}_{suffix}.nii.gz")


def read_array(path: Path, pixel: int = sitk.sitkUnknown) -> tuple[np.ndarray, scores.Spacing]:
    image = sitk.ReadImage(path, pixel)
    return sitk.GetArrayFromImage(image), image.GetSpacing()[::-1]


def to_image(values: np.ndarray, spacing: scores.Spacing) -> sitk.Image:
    image = sitk.GetImageFromArray(values.view(np.uint8) if values.dtype == bool else values)
    image.SetSpacing(tuple(map(float, spacing))[::-1])
    return image


def generator_for(name: str, seed: int) -> np.random.Generator:
    """A case's own, so that adding a case changes no other's tasks."""
    return np.random.default_rng([seed, zlib.crc32(name.encode())])


def rough_outline(reference: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The boundary, moved by a smooth field of 8 to 22% of the radius (root mean square).

    It is kept apart from the package's own simulation, which the models learned from.
    """
    size, distance = scores.radius(reference), scores.signed_distance(reference)
    rounded, outline = ndimage.gaussian_filter(distance, size / 10), np.zeros_like(reference)
    while outline.sum() <= 0.3 * reference.sum():
        noise = ndimage.gaussian_filter(rng.standard_normal(distance.shape), size / 2, mode="wrap")
        on_boundary = np.sqrt(np.square(noise[abs(distance) < 1]).mean())
        push = noise * (size * rng.uniform(0.08, 0.22) / on_boundary)
        outline = largest_piece((rounded < push) & (distance < size))
    return outline


def large_slices(mask: np.ndarray, count: int | None = None) -> np.ndarray:
    """Those with over half the largest area: all, the largest alone, or so many evenly spread."""
    areas = mask.sum(axis=(1, 2))
    large = np.flatnonzero(2 * areas > areas.max())
    if count is None:
        return large
    return (
        large[np.linspace(0, len(large) - 1, count).astype(int)]
        if count > 1
        else areas.argmax(keepdims=True)
    )


def padded_task(
    case: str,
    pixels: np.ndarray,
    spacing: scores.Spacing,
    outline: np.ndarray,
    reference: np.ndarray,
) -> SliceTask:
    masks = np.pad(outline, PADDING), np.pad(reference, PADDING)
    return SliceTask(case, np.pad(pixels, PADDING, "edge"), spacing, *masks)


def rough_task(
    case: str,
    pixels: np.ndarray,
    spacing: scores.Spacing,
    mask: np.ndarray,
    rng: np.random.Generator,
) -> SliceTask:
    task = padded_task(case, pixels, spacing, mask, largest_piece(mask))
    return replace(task, outline=rough_outline(task.reference, rng))


@cache
def rough_tasks(data: Path, name: str) -> list[SliceTask]:
    """Two rough outlines on each chosen slice of one of `ANATOMIES`."""
    anatomy, tasks = ANATOMIES[name], []
    for path in (path for folder in anatomy.folders for path in case_files(data / folder)):
        case, (voxels, spacing) = _case_name(path), read_array(path, sitk.sitkFloat32)
        labels, rng = read_array(beside(path, anatomy.label))[0], generator_for(case, 0)
        voxels, labels = (np.moveaxis(each, anatomy.axis, 0) for each in (voxels, labels))
        spacing = tuple(np.delete(spacing, anatomy.axis))
        for mask in [labels == value for value in anatomy.values] or [labels > 0]:
            for k in np.repeat(large_slices(mask, anatomy.slices), 2):
                tasks.append(cropped(rough_task(case, voxels[k], spacing, mask[k], rng)))
    return tasks


def set_tasks(folder: Path, seed: int = 0) -> Iterator[tuple[str, SliceTask]]:
    """Random slices of any set, each with a "rough" outline and with its `SECOND_OUTLINES`."""
    paths = case_files(folder)[:SLICES_PER_SET]
    for path in paths:
        case, (voxels, spacing) = _case_name(path), read_array(path, sitk.sitkFloat32)
        labels, rng = read_array(beside(path, "label"))[0], generator_for(case, seed)
        files = {kind: beside(path, suffix) for kind, suffix in SECOND_OUTLINES.items()}
        seconds = {kind: read_array(file)[0] for kind, file in files.items() if file.exists()}
        values = [v for v in np.unique(labels)[1:] if (labels == v).sum((1, 2)).max() >= SMALLEST]
        if not values:
            continue
        for value in rng.choice(values, SLICES_PER_SET // len(paths) if len(voxels) > 1 else 1):
            k = rng.choice(large_slices(labels == value))
            where, reference = (case, voxels[k], spacing[1:]), labels[k] == value
            yield "rough", rough_task(*where, reference, rng)
            for kind, second in seconds.items():
                outline = second[k] == value
                # With less overlap, the two have outlined different things.
                if 4 * (outline & reference).sum() > max(outline.sum(), reference.sum()):
                    yield kind, padded_task(*where, outline, reference)


def _case_name(path: Path) -> str:
    return f"{path.parent.name}/{path.name.partition('_')[0]}"


def cropped(task: SliceTask) -> SliceTask:
    """Two radii around both masks. No score looks farther, and whole slices take long to score."""
    box = bounding_box(task.outline | task.reference, 2 * round(scores.radius(task.reference)) + 4)
    return replace(task, **{k: getattr(task, k)[box] for k in ("image", "outline", "reference")})


def as_images(task: SliceTask) -> tuple[sitk.Image, sitk.Image]:
    return to_image(task.image, task.spacing), to_image(task.outline, task.spacing)


def probability(task: SliceTask, **settings: Any) -> np.ndarray:
    return sitk.GetArrayFromImage(sample_curves(*as_images(task), **settings).probability)


def score(
    tasks: Sequence[SliceTask],
    method: Callable[[SliceTask], np.ndarray],
    blurs: Sequence[float] = ROUGH_BLURS,
    levels: Sequence[float] = (0.8,),
) -> dict[str, float]:
    """Error over the outlines', Brier score over their best blur's, and each band's coverage."""
    ours, theirs = [], []
    for task in tasks:
        found, truth = np.asarray(method(task), float), task.reference
        held = (scores.band_coverage(found, truth, level) for level in levels)
        ours.append([scores.boundary_error(found >= 0.5, truth), scores.brier(found, truth), *held])
        plain = (scores.brier(scores.blurred(task.outline, width), truth) for width in blurs)
        theirs.append([scores.boundary_error(task.outline, truth), *plain])
    (error, brier, *coverages), (before, *briers) = np.mean(ours, axis=0), np.mean(theirs, axis=0)
    bands = {f"{level:.0%} band": value for level, value in zip(levels, coverages, strict=True)}
    return {"error": error / before, "brier": brier / min(briers), **bands}


def wide_band(task: SliceTask, inside: np.ndarray) -> tuple[float, float]:
    """The 2.5-97.5% band: the share of the reference boundary it holds, and its width in mm."""
    truth = raster.longest_boundary(task.reference)
    length = polygons.length(polygons.smooth(truth, 1, len(truth)))
    width = np.sum(abs(inside - 0.5) < 0.475) / length * np.sqrt(np.prod(task.spacing))
    return scores.band_coverage(inside, task.reference, 0.95), width
