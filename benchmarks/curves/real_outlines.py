"""The default model from real outlines, and on the sarcomas."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from benchmarks.curves.reporting import arguments, cell, print_header, print_row
from benchmarks.curves.slice_tasks import (
    cropped,
    large_slices,
    padded_task,
    probability,
    rough_outline,
    score,
    wide_band,
)
from fitting.curves import labelled_sets
from imageconfidence import load_curve_model
from imageconfidence.curves.simulation import largest_piece


def volumes(data: Path, source: labelled_sets.Source, label: str) -> Iterator[tuple]:
    for case in labelled_sets.case_names(data, source):
        image, mask = labelled_sets.load(data, source, case, label)
        arrays = (sitk.GetArrayFromImage(x) for x in (image, mask))
        yield case, image.GetSpacing()[1::-1], *arrays


def task(case, spacing, pixels, outline, reference):
    masks = (largest_piece(mask > 0) for mask in (outline, reference))
    return cropped(padded_task(case, pixels, spacing, *masks))


def other_radiologist(data: Path) -> Iterator:
    source = labelled_sets.Source("nodule", "lung-nodule-ct-4raters", 0)
    for case, spacing, pixels, first in volumes(data, source, "rater1"):
        k = first.sum(axis=(1, 2)).argmax()
        for rater in labelled_sets.RATERS[1:]:
            other = sitk.GetArrayFromImage(labelled_sets.load(data, source, case, rater)[1])[k]
            if other.any():
                yield task(case, spacing, pixels[k], other, first[k])


def neighbouring_slice(data: Path) -> Iterator:
    for folder in ("prostate-mr-human", "prostate-mr-auto"):
        source = labelled_sets.Source("prostate", folder, 0)
        for case, spacing, pixels, mask in volumes(data, source, "label"):
            for k in large_slices(mask, 4):
                for other in (k - 1, k + 1):
                    if 0 <= other < len(mask) and mask[other].any():
                        yield task(case, spacing, pixels[k], mask[other], mask[k])


def sarcoma(data: Path, modality: str) -> Iterator:
    rng = np.random.default_rng(0)
    source = labelled_sets.Source("sarcoma", "limb-ct-pet-mr", 0, image=modality)
    for case, spacing, pixels, mask in volumes(data, source, "label"):
        for k in np.repeat(large_slices(mask, 6), 2):
            rough = rough_outline(largest_piece(mask[k] > 0), rng)
            yield task(case, spacing, pixels[k], rough, mask[k])


SETS = {
    "Another radiologist's nodule contour": ("nodule", other_radiologist),
    "The neighbouring slice's prostate contour": ("prostate", neighbouring_slice),
    "Rough outline, sarcoma on MR": ("sarcoma", lambda data: sarcoma(data, "t1")),
    "Rough outline, sarcoma on PET": ("sarcoma", lambda data: sarcoma(data, "pet")),
}


def scored(tasks: list, model) -> tuple[str, str]:
    maps = {id(task): probability(task, model=model) for task in tasks}
    held, width = np.mean([wide_band(task, maps[id(task)]) for task in tasks], axis=0)
    return cell(score(tasks, lambda t: maps[id(t)])), f"{held:.0%}, {width:.1f} mm"


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("models", type=Path, help="the folder of models fitted without an anatomy")
    options = parser.parse_args()
    print_header(["Outline", "Tasks", "As shipped", "95% band", "Anatomy left out", "95% band"])
    for name, (anatomy, make) in SETS.items():
        tasks = list(make(options.data))
        unseen = load_curve_model(options.models / f"without-{anatomy}.json")
        cells = (*scored(tasks, "default"), *scored(tasks, unseen))
        print_row(name, len(tasks), *cells)


if __name__ == "__main__":
    main()
