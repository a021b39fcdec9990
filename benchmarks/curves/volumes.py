"""Whole structures from rough outlines on every third slice, beside Fill between slices."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import SimpleITK as sitk
import slicer
import vtk
from scipy import ndimage
from vtk.util import numpy_support

from benchmarks.curves.reporting import arguments, print_header, print_row
from benchmarks.curves.scores import band_coverage
from benchmarks.curves.slice_tasks import PADDING, generator_for, rough_outline
from fitting.curves import labelled_sets
from fitting.curves.labelled_sets import Source
from imageconfidence import load_curve_model, sample_curves
from imageconfidence.curves.simulation import largest_piece
from imageconfidence.images import bounding_box, image_like

SETS = {
    "prostate": [Source("prostate", f"prostate-mr-{kind}", 0) for kind in ("human", "auto")],
    "hippocampus": [Source("hippocampus", "hippocampus-mr", 0, axes=(0,))],
    "sarcoma": [Source("sarcoma", "limb-ct-pet-mr", 0, image="t1")],
}
SMALLEST = 20  # pixels; nobody outlines less


def cases(data: Path, anatomy: str, phase: int) -> Iterator[tuple]:
    """Image, reference, outlines and slice axis. `phase` shifts which slices are outlined."""
    for source in SETS[anatomy]:
        (axis,) = source.axes
        for number, case in enumerate(labelled_sets.case_names(data, source)):
            image, label = labelled_sets.load(data, source, case, "label")
            rng = generator_for(f"{source.folder}/{case}", phase)
            reference = sitk.GetArrayFromImage(label) > 0
            outlines = np.zeros(reference.shape, np.uint8)
            masks, drawn = (np.moveaxis(array, 2 - axis, 0) for array in (reference, outlines))
            present = np.flatnonzero(masks.sum(axis=(1, 2)) >= SMALLEST)
            for k in present[(number + phase) % 3 :: 3]:
                box, inner = bounding_box(masks[k], 40), slice(PADDING, -PADDING)
                pieces, _ = ndimage.label(masks[k][box])
                for piece in 1 + np.flatnonzero(np.bincount(pieces.ravel())[1:] >= SMALLEST):
                    padded = np.pad(largest_piece(pieces == piece), PADDING)
                    drawn[k][box] |= rough_outline(padded, rng)[inner, inner]
            yield image, reference, image_like(outlines, image), axis


def fill_between_slices(outlines: sitk.Image, axis: int) -> np.ndarray:
    """The filter behind the Segment Editor's effect of that name."""
    labels = sitk.GetArrayFromImage(outlines)
    grid = vtk.vtkImageData()
    grid.SetDimensions(outlines.GetSize())
    grid.GetPointData().SetScalars(numpy_support.numpy_to_vtk(labels.ravel(), deep=True))
    filler = slicer.vtkITKMorphologicalContourInterpolator()
    filler.SetInputData(grid)
    filler.SetAxis(axis)
    filler.Update()
    filled = numpy_support.vtk_to_numpy(filler.GetOutput().GetPointData().GetScalars())
    return filled.reshape(labels.shape) > 0


def surface_error(mask: np.ndarray, reference: np.ndarray, spacing: tuple[float, ...]) -> float:
    """Mean symmetric distance between surface voxels, in mm."""
    box = bounding_box(mask | reference, 1)
    one, other = (m[box] & ~ndimage.binary_erosion(m[box]) for m in (mask, reference))
    there = ndimage.distance_transform_edt(~other, spacing[::-1])[one].mean()
    return (there + ndimage.distance_transform_edt(~one, spacing[::-1])[other].mean()) / 2


def measure(image, reference, outlines, axis, model) -> tuple[float, ...]:
    result = sample_curves(image, outlines, axis=axis, whole=True, model=model)
    volume, true = result.volume(0.9), reference.sum() * np.prod(image.GetSpacing())
    masks = sitk.GetArrayFromImage(result.accepted()) > 0, fill_between_slices(outlines, axis)
    within_slices = [np.inf if along == axis else 1 for along in (2, 1, 0)]  # faces weigh 1 / step
    return (
        volume.low <= true <= volume.high,
        (volume.high - volume.low) / true,
        volume.estimate / true,
        band_coverage(sitk.GetArrayFromImage(result.probability), reference, 0.8, within_slices),
        *(surface_error(mask, reference, image.GetSpacing()) for mask in masks),
    )


def main() -> None:
    # The filler leaves objects on ITK's pooled threads, which crash when those end at exit.
    os.environ["ITK_GLOBAL_DEFAULT_THREADER"] = "Platform"
    parser = arguments(__doc__)
    parser.add_argument("--models", type=Path, help="use the models fitted without each anatomy")
    parser.add_argument("--phase", type=int, default=0, help="other slices, and other outlines")
    parser.add_argument("--only", nargs="+", default=list(SETS), choices=SETS)
    options = parser.parse_args()
    titles = ["Anatomy", "Volume in 90% interval", "Width / volume", "Estimate / volume"]
    print_header([*titles, "Band coverage", "Surface error", "Fill between slices", "Ratio"])
    for anatomy in options.only:
        model = "default"
        if options.models:
            model = load_curve_model(options.models / f"without-{anatomy}.json")
        rows = [measure(*case, model) for case in cases(options.data, anatomy, options.phase)]
        held, width, bias, covered, ours, theirs = np.mean(rows, axis=0)
        print_row(
            anatomy,
            f"{round(held * len(rows))} of {len(rows)}",
            f"{width:.0%}",
            *(f"{value:.2f}" for value in (bias, covered)),
            *(f"{value:.2f} mm" for value in (ours, theirs)),
            f"{ours / theirs:.2f}",
        )


if __name__ == "__main__":
    main()
