"""Time and peak memory of `sample_curves`, each job in a fresh process, reading aside."""

import multiprocessing
import resource
import time
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from benchmarks.curves.reporting import arguments, print_header, print_row
from imageconfidence import sample_curves
from imageconfidence.images import image_like


def prostate(data: Path, slices: int, size: tuple[int, ...] | None) -> list[sitk.Image]:
    """The gland's middle slices, repeated if there are too few, optionally in a larger volume."""
    folder = data / "prostate-mr-human"
    pair = [sitk.ReadImage(folder / f"case02_{name}.nii.gz") for name in ("image", "label")]
    areas = sitk.GetArrayFromImage(pair[1]).sum(axis=(1, 2))
    chosen = np.resize(np.sort(np.argsort(areas)[-min(slices, 20) :]), slices)
    images = []
    for original, kind in zip(pair, (np.int16, np.uint8), strict=True):
        image = sitk.GetImageFromArray(sitk.GetArrayFromImage(original)[chosen].astype(kind))
        image.SetSpacing(original.GetSpacing())
        if size:
            spare = np.subtract(size, image.GetSize())
            image = sitk.ConstantPad(image, (spare // 2).tolist(), (spare - spare // 2).tolist())
        images.append(image)
    return images


def job(data, slices=1, size=None, apart=False, cropped=True, **settings) -> tuple[float, float]:
    image, label = prostate(data, slices, size)
    masks = sitk.GetArrayViewFromImage(label)
    outlines = [label]
    if apart:
        outlines = [
            image_like(masks * (np.arange(slices) == k)[:, None, None], image)
            for k in range(slices)
        ]
    sample_curves(*prostate(data, 1, None), samples=10)
    start = time.perf_counter()
    for outline in outlines:
        result = sample_curves(image, outline, axis=2, **settings)
        result.probability_image(cropped=cropped), result.bands(cropped=cropped), result.table()
    return time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


LARGE = (512, 512, 600)
JOBS = {
    "One prostate slice": {},
    "The same, 10,000 samples": {"samples": 10_000},
    "The same, the paper's model": {"model": "paper"},
    "20 slices": {"slices": 20},
    "20 slices, one by one": {"slices": 20, "apart": True},
    "200 slices": {"slices": 200},
    "20 slices inside 512x512x600": {"slices": 20, "size": LARGE},
    "The same, with maps on the whole grid": {"slices": 20, "size": LARGE, "cropped": False},
}


def main() -> None:
    data = arguments(__doc__).parse_args().data
    print_header(["Job", "Wall time", "Peak memory"])
    for name, settings in JOBS.items():
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            seconds, memory = pool.apply(job, (data,), settings)
        print_row(name, f"{seconds:.2f} s", f"{memory:.2f} GB")


if __name__ == "__main__":
    main()
