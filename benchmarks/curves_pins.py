"""Four suggested pins against four evenly spaced ones, each put on the nearest reference point."""

from functools import partial

import numpy as np
import SimpleITK as sitk

from curves_tasks import (
    ANATOMIES,
    arguments,
    as_images,
    cell,
    print_header,
    print_row,
    probability,
    rough_tasks,
    scoring,
)
from imageconfidence import sample_curves
from imageconfidence.curves import polygons, raster

PINS = 4


def boundary(task, mask: np.ndarray) -> np.ndarray:
    pixels = max(raster.trace(mask), key=len)
    return pixels.real * task.spacing[1] + 1j * pixels.imag * task.spacing[0]


def as_pins(points: np.ndarray) -> np.ndarray:
    return np.column_stack([points.real, points.imag])


def evenly_spaced(task, along: str, rng: np.random.Generator) -> np.ndarray:
    even = polygons.resample(boundary(task, getattr(task, along)), 50 * PINS)
    pins, _ = polygons.nearest_on(boundary(task, task.reference), even[rng.integers(50) :: 50])
    return probability(task, pins=as_pins(pins))


def suggested(task) -> np.ndarray:
    images, truth, placed = as_images(task), boundary(task, task.reference), np.zeros(0, complex)
    for _ in range(PINS):
        (place,) = sample_curves(*images, as_pins(placed)).suggested_pins()
        placed = np.append(placed, polygons.nearest_on(truth, np.array([complex(*place)]))[0])
    return sitk.GetArrayFromImage(sample_curves(*images, as_pins(placed)).probability)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--every", type=int, default=1, help="use every nth task")
    options = parser.parse_args()
    score, rng = scoring(options.data).score, np.random.default_rng(0)
    print_header(["Anatomy", "Suggested", "Even on the outline", "Even on the reference"])
    for anatomy in ANATOMIES:
        tasks = rough_tasks(options.data, anatomy)[:: options.every]
        ours = score(tasks, suggested)
        evens = [
            score(tasks, partial(evenly_spaced, along=along, rng=rng))
            for along in ("outline", "reference")
        ]
        cells = [f"{cell(even)} ({ours['error'] / even['error'] - 1:+.0%})" for even in evens]
        print_row(anatomy, cell(ours), *cells)


if __name__ == "__main__":
    main()
