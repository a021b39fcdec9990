"""Error, Brier score and coverage from rough outlines: peers, the default, trained models."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import SimpleITK as sitk

from benchmarks.curves.peers import PEERS
from benchmarks.curves.reporting import arguments, cell, print_header, print_row
from benchmarks.curves.slice_tasks import (
    ANATOMIES,
    Anatomy,
    probability,
    rough_tasks,
    score,
    wide_band,
)
from imageconfidence import load_curve_model, train_curve_model
from imageconfidence.parallel import run_each


class Run(NamedTuple):
    scores: dict[str, float]
    seconds: float
    wide_coverage: float
    wide_width: float


def timed(data: Path, anatomy: str, method: Callable) -> Run:
    spent, wide = [], []

    def clocked(task):
        start = time.process_time()
        answer = method(task)
        spent.append(time.process_time() - start)
        wide.append(wide_band(task, np.asarray(answer, float)))
        return answer

    scores = score(rough_tasks(data, anatomy), clocked)
    return Run(scores, float(np.mean(spent)), *np.mean(wide, axis=0))


def best_of(data: Path, anatomy: str, methods: list) -> Run:
    """Tuned on the very tasks it is scored on, for error and for Brier score apart."""
    runs = [timed(data, anatomy, method) for method in methods]
    best = min(runs, key=lambda run: run.scores["brier"])
    return best._replace(scores={**best.scores, "error": min(r.scores["error"] for r in runs)})


def training_case(data: Path, source: Anatomy, case: str) -> tuple[sitk.Image, sitk.Image]:
    """A case turned the way its tasks are: slices last, and no direction."""
    images = []
    for suffix in ("image", source.label):
        image = sitk.ReadImage(data / f"{case}_{suffix}.nii.gz")
        voxels = np.moveaxis(sitk.GetArrayFromImage(image), source.axis, 0)
        if suffix == source.label and not source.values:
            voxels = (voxels > 0).astype(np.uint8)
        spacing = list(image.GetSpacing()[::-1])
        images.append(sitk.GetImageFromArray(voxels))
        images[-1].SetSpacing([spacing.pop(source.axis), *spacing][::-1])
    return tuple(images)


def trained_elsewhere(data: Path, anatomy: str, start) -> Callable:
    """Each task goes to a model trained on other cases, from one that never saw the anatomy."""
    cases = sorted({task.case for task in rough_tasks(data, anatomy)})
    folds, models = 3 if len(cases) < 5 else 2, {}
    for fold in range(folds):
        others = [case for case in cases if case not in cases[fold::folds]]
        pairs = [training_case(data, ANATOMIES[anatomy], case) for case in others]
        model = train_curve_model(pairs, axis=2, start=start)
        models |= dict.fromkeys(cases[fold::folds], model)
    return lambda task: probability(task, model=models[task.case])


def column(data: Path, models: Path, anatomy: str) -> dict[str, Run]:
    unseen = load_curve_model(models / f"without-{anatomy}.json")
    methods = {
        **PEERS,
        "Default, as shipped": [probability],
        "Default, anatomy left out": [partial(probability, model=unseen)],
        "Trained on other cases": [trained_elsewhere(data, anatomy, unseen)],
    }
    return {name: best_of(data, anatomy, settings) for name, settings in methods.items()}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("models", type=Path, help="the folder of models fitted without an anatomy")
    options = parser.parse_args()
    columns = list(run_each(partial(column, options.data, options.models), ANATOMIES, workers=-1))
    print_header(["Method", *ANATOMIES, "CPU per slice"])
    for name in columns[0]:
        runs = [results[name] for results in columns]
        seconds = np.mean([run.seconds for run in runs])
        print_row(name, *(cell(run.scores) for run in runs), f"{seconds:.3f} s")
    print_header(["95% band: holds, width", *ANATOMIES])
    for name in columns[0]:
        runs = [results[name] for results in columns]
        print_row(name, *(f"{run.wide_coverage:.0%}, {run.wide_width:.1f} mm" for run in runs))


if __name__ == "__main__":
    main()
