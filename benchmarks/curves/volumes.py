"""Whole structures from rough outlines on every third slice, beside Fill between slices."""

import os
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import SimpleITK as sitk
import slicer
import vtk
from scipy import ndimage
from vtk.util import numpy_support

from benchmarks.curves.tasks import arguments, print_header, print_row, scoring
from fitting.curves import labelled_sets
from fitting.curves.labelled_sets import Source
from imageconfidence import load_curve_model, sample_curves
from imageconfidence.images import bounding_box, image_like

SETS = {
    "prostate": [Source("prostate", f"prostate-mr-{kind}", 0) for kind in ("human", "auto")],
    "hippocampus": [Source("hippocampus", "hippocampus-mr", 0, axes=(0,))],
    "sarcoma": [Source("sarcoma", "limb-ct-pet-mr", 0, image="t1")],
}
SMALLEST = 20  # pixels; nobody outlines less


def cases(data: Path, anatomy: str, phase: int) -> Iterator[tuple]:
    """Image, reference, outlines and slice axis. `phase` shifts which slices are outlined."""
    module = scoring(data)
    for source in SETS[anatomy]:
        (axis,) = source.axes
        for number, case in enumerate(labelled_sets.case_names(data, source)):
            image, label = labelled_sets.load(data, source, case, "label")
            rng = np.random.default_rng([phase, zlib.crc32(f"{source.folder}/{case}".encode())])
            reference = sitk.GetArrayFromImage(label) > 0
            outlines = np.zeros(reference.shape, np.uint8)
            masks, drawn = (np.moveaxis(array, 2 - axis, 0) for array in (reference, outlines))
            present = np.flatnonzero(masks.sum(axis=(1, 2)) >= SMALLEST)
            for k in present[(number + phase) % 3 :: 3]:
                box, inner = bounding_box(masks[k], 40), slice(module.MARGIN, -module.MARGIN)
                pieces, _ = ndimage.label(masks[k][box])
                for piece in 1 + np.flatnonzero(np.bincount(pieces.ravel())[1:] >= SMALLEST):
                    padded = np.pad(module.main_piece(pieces == piece), module.MARGIN)
                    drawn[k][box] |= module.roughen(padded, rng)[inner, inner]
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


def band_coverage(probability: np.ndarray, reference: np.ndarray, axis: int) -> float:
    """Of the reference's boundary within slices."""
    held = []
    for along in {0, 1, 2} - {2 - axis}:
        values, mask = (np.moveaxis(array, along, 0) for array in (probability, reference))
        held += list(abs((values[1:] + values[:-1])[mask[1:] != mask[:-1]] / 2 - 0.5) < 0.4)
    return float(np.mean(held))


def measure(image, reference, outlines, axis, model) -> tuple[float, ...]:
    result = sample_curves(image, outlines, axis=axis, whole=True, model=model)
    volume, true = result.volume(0.9), reference.sum() * np.prod(image.GetSpacing())
    masks = sitk.GetArrayFromImage(result.accepted()) > 0, fill_between_slices(outlines, axis)
    return (
        volume.low <= true <= volume.high,
        (volume.high - volume.low) / true,
        volume.estimate / true,
        band_coverage(sitk.GetArrayFromImage(result.probability), reference, axis),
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
