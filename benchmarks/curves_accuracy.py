"""Error, Brier score and coverage from rough outlines: peers, the default, trained models."""

import time
from collections.abc import Callable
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


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("models", type=Path, help="the folder of models fitted without an anatomy")
    options = parser.parse_args()
    data = options.data

    def unseen(anatomy: str):
        return load_curve_model(options.models / f"without-{anatomy}.json")

    def left_out(anatomy: str) -> list:
        model = unseen(anatomy)
        return [lambda task: probability(task, model=model)]

    rows = {name: lambda _, methods=methods: methods for name, methods in PEERS.items()}
    rows["Default, as shipped"] = lambda _: [probability]
    rows["Default, anatomy left out"] = left_out
    rows["Trained on other cases"] = lambda a: [trained_elsewhere(data, a, unseen(a))]
    print_header(["Method", *ANATOMIES, "CPU per slice"])
    for name, methods in rows.items():
        scores, seconds = zip(*(best_of(data, a, methods(a)) for a in ANATOMIES), strict=True)
        print_row(name, *map(cell, scores), f"{np.mean(seconds):.3f} s")


if __name__ == "__main__":
    main()
