"""Error, Brier score and coverage from rough outlines: peers, the default, trained models."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from curves_peers import PEERS
from curves_tasks import (
    ANATOMIES,
    arguments,
    cell,
    print_header,
    print_row,
    probability,
    rough_tasks,
    scoring,
)
from imageconfidence import load_curve_model, train_curve_model
from imageconfidence.parallel import run_each


def timed(data: Path, anatomy: str, method: Callable) -> tuple[dict[str, float], float]:
    spent = []

    def clocked(task):
        start = time.process_time()
        answer = method(task)
        spent.append(time.process_time() - start)
        return answer

    return scoring(data).score(rough_tasks(data, anatomy), clocked), float(np.mean(spent))


def best_of(data: Path, anatomy: str, methods: list) -> tuple[dict[str, float], float]:
    """Tuned on the very tasks it is scored on, for error and for Brier score apart."""
    runs = [timed(data, anatomy, method) for method in methods]
    scores, seconds = min(runs, key=lambda run: run[0]["brier"])
    return {**scores, "error": min(run[0]["error"] for run in runs)}, seconds


def training_case(data: Path, source, case: str) -> tuple[sitk.Image, sitk.Image]:
    """A case turned the way its tasks are: slices last, and no direction."""
    images = []
    for suffix in (source.image, source.label):
        image = sitk.ReadImage(data / f"{case}_{suffix}.nii.gz")
        voxels = np.moveaxis(sitk.GetArrayFromImage(image), source.axis, 0)
        if suffix == source.label and not source.structures:
            voxels = (voxels > 0).astype(np.uint8)
        spacing = list(image.GetSpacing()[::-1])
        images.append(sitk.GetImageFromArray(voxels))
        images[-1].SetSpacing([spacing.pop(source.axis), *spacing][::-1])
    return tuple(images)


def trained_elsewhere(data: Path, anatomy: str, start) -> Callable:
    """Each task goes to a model trained on other cases, from one that never saw the anatomy."""
    sources = {source.folder: source for source in scoring(data).ANATOMIES[anatomy]}
    cases = sorted({task.case for task in rough_tasks(data, anatomy)})
    folds, models = 3 if len(cases) < 5 else 2, {}
    for fold in range(folds):
        others = [case for case in cases if case not in cases[fold::folds]]
        pairs = [training_case(data, sources[case.split("/")[0]], case) for case in others]
        model = train_curve_model(pairs, axis=2, start=start)
        models |= dict.fromkeys(cases[fold::folds], model)
    return lambda task: probability(task, model=models[task.case])


def column(data: Path, models: Path, anatomy: str) -> dict[str, tuple[dict[str, float], float]]:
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
        scores, seconds = zip(*(results[name] for results in columns), strict=True)
        print_row(name, *map(cell, scores), f"{np.mean(seconds):.3f} s")


if __name__ == "__main__":
    main()
