"""The default model on whole structures of every set in a folder: sparse, clean and blundered."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import SimpleITK as sitk

from benchmarks.curves import scores
from benchmarks.curves.reporting import arguments, print_header, print_row
from benchmarks.curves.slice_tasks import to_image
from benchmarks.curves.structure_tasks import StructureTask, structure_tasks
from imageconfidence import sample_curves

PLACES = 3  # suggested for a look
FOUND_WITHIN = 5  # mm of the blunder


class Scored(NamedTuple):
    error: float
    error_before: float
    coverage: float
    holds_volume: bool
    volume_width: float
    found: float  # NaN if there was no blunder


def scored(
    task: StructureTask, probability: np.ndarray, volume: tuple[float, ...], places: np.ndarray
) -> Scored:
    """`volume` is an estimate and its 90% interval in mm³, and `places` are (x, y, z) in mm."""
    truth, spacing, found = task.reference, task.spacing, np.nan
    given = scores.interpolated(task.outline, spacing) if task.kind == "sparse" else task.outline
    low, high = np.divide(volume[1:], truth.sum() * np.prod(spacing))
    if task.mistake is not None:
        wrong = (np.argwhere(task.mistake) * spacing)[:, ::-1]
        found = any(np.linalg.norm(wrong - at, axis=1).min() <= FOUND_WITHIN for at in places)
    return Scored(
        scores.boundary_error(probability >= 0.5, truth, spacing),
        scores.boundary_error(given, truth, spacing),
        scores.band_coverage(probability, truth, 0.95, spacing),
        low <= 1 <= high,
        high - low,
        found,
    )


def run(task: StructureTask) -> Scored:
    images = to_image(task.image, task.spacing), to_image(task.outline, task.spacing)
    result = sample_curves(*images, samples=200, seed=1, axis=2, whole=True)
    probability = sitk.GetArrayFromImage(result.probability)
    return scored(task, probability, result.volume(0.9), result.suggested_pins(PLACES))


def print_rows(name: str, by_kind: dict[str, list[Scored]]) -> None:
    for kind, rows in by_kind.items():
        mean, width = Scored(*np.mean(rows, axis=0)), np.median([row.volume_width for row in rows])
        values = mean.error / mean.error_before, mean.coverage, mean.holds_volume, width, mean.found
        print_row(name, kind, len(rows), *("" if np.isnan(v) else f"{v:.2f}" for v in values))


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--seed", type=int, default=0, help="other structures and outlines")
    options = parser.parse_args()
    titles = ["Error", "95% band holds", "Volume in 90% interval", "Width / volume", "Found"]
    print_header(["Set", "Outline", "Tasks", *titles])
    pooled = defaultdict(list)
    for folder in sorted(options.data.iterdir()):
        by_kind = defaultdict(list)
        for task in structure_tasks(folder, options.seed):
            by_kind[task.kind].append(run(task))
            pooled[task.kind].append(by_kind[task.kind][-1])
        print_rows(folder.name, by_kind)
    print_rows("All", pooled)


if __name__ == "__main__":
    main()
