"""Four suggested pins against four evenly spaced ones, each put on the nearest reference point."""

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


def reference(task) -> np.ndarray:
    pixels = max(raster.trace(task.reference), key=len)
    return pixels.real * task.spacing[1] + 1j * pixels.imag * task.spacing[0]


def as_pins(points: np.ndarray) -> np.ndarray:
    return np.column_stack([points.real, points.imag])


def evenly_spaced(task, rng: np.random.Generator) -> np.ndarray:
    even = polygons.resample(reference(task), 50 * PINS)
    return probability(task, pins=as_pins(even[rng.integers(50) :: 50]))


def suggested(task) -> np.ndarray:
    images, truth, placed = as_images(task), reference(task), np.zeros(0, complex)
    for _ in range(PINS):
        (place,) = sample_curves(*images, as_pins(placed)).suggested_pins()
        placed = np.append(placed, polygons.nearest_on(truth, np.array([complex(*place)]))[0])
    return sitk.GetArrayFromImage(sample_curves(*images, as_pins(placed)).probability)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--every", type=int, default=1, help="use every nth task")
    options = parser.parse_args()
    score, rng = scoring(options.data).score, np.random.default_rng(0)
    print_header(["Anatomy", "Evenly spaced", "Suggested", "Less error"])
    for anatomy in ANATOMIES:
        tasks = rough_tasks(options.data, anatomy)[:: options.every]
        even, ours = score(tasks, lambda task: evenly_spaced(task, rng)), score(tasks, suggested)
        print_row(anatomy, cell(even), cell(ours), f"{1 - ours['error'] / even['error']:.0%}")


if __name__ == "__main__":
    main()
