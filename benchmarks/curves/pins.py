"""Four suggested pins against four evenly spaced ones, each put on the nearest reference point."""

from functools import partial
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from benchmarks.curves.reporting import arguments, cell, print_header, print_row
from benchmarks.curves.slice_tasks import ANATOMIES, as_images, probability, rough_tasks, score
from imageconfidence import sample_curves
from imageconfidence.curves.geometry import polygons, raster
from imageconfidence.curves.inputs.constraints import CLICK_ERROR
from imageconfidence.parallel import run_each

PINS = 4


def boundary(task, mask: np.ndarray) -> np.ndarray:
    pixels = raster.longest_boundary(mask)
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


def foreseen(task) -> float:
    """The best case: the change that the samples foresee, for pins planned together."""
    (contour,) = sample_curves(*as_images(task)).contours
    covariance, count = np.cov(contour.positions, rowvar=False), len(contour.probes)

    def left(pins: list[int]) -> float:
        among = covariance[np.ix_(pins, pins)] + (CLICK_ERROR * contour.stack.pixel) ** 2 * np.eye(
            PINS
        )
        explained = covariance[pins] * np.linalg.solve(among, covariance[pins])
        return np.sqrt(np.diag(covariance) - explained.sum(axis=0)).sum()

    evens = [[first + k * count // PINS for k in range(PINS)] for first in range(count // PINS)]
    best = min(evens, key=left)
    for _ in range(3 * PINS):
        best = min(([*best[1:], place] for place in range(count)), key=left)
    return left(best) / np.mean([left(pins) for pins in evens]) - 1


def row(data: Path, every: int, anatomy: str) -> list[str]:
    rng = np.random.default_rng(0)
    tasks = rough_tasks(data, anatomy)[::every]
    ours = score(tasks, suggested)
    evens = [
        score(tasks, partial(evenly_spaced, along=along, rng=rng))
        for along in ("outline", "reference")
    ]
    cells = [f"{cell(even)} ({ours['error'] / even['error'] - 1:+.0%})" for even in evens]
    return [anatomy, cell(ours), *cells, f"{np.mean([foreseen(task) for task in tasks]):+.0%}"]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--every", type=int, default=1, help="use every nth task")
    options = parser.parse_args()
    titles = ["Anatomy", "Suggested", "Even on the outline", "Even on the reference", "Foreseen"]
    print_header(titles)
    for cells in run_each(partial(row, options.data, options.every), ANATOMIES, workers=-1):
        print_row(*cells)


if __name__ == "__main__":
    main()
