"""The default model on single slices of every set in a folder, from rough and real outlines."""

from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.curves.reporting import arguments, print_header, print_row
from benchmarks.curves.slice_tasks import ALL_BLURS, probability, score, set_tasks
from fitting.curves.labelled_sets import TRAINING
from imageconfidence import load_curve_model

TITLES = ("Error", "Brier", "80% band holds", "95% band holds")


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--seed", type=int, default=0, help="other slices, and other outlines")
    parser.add_argument("--models", type=Path, help="use the models fitted without each anatomy")
    options, by_origin = parser.parse_args(), defaultdict(list)
    anatomies = {Path(source.folder).name: source.anatomy for source in TRAINING}
    print_header(["Set", "Outline", "Tasks", *TITLES])
    for folder in sorted(options.data.iterdir()):
        method = partial(probability, samples=300, seed=1)
        if options.models:
            path = options.models / f"without-{anatomies[folder.name]}.json"
            method = partial(method, model=load_curve_model(path))
        found = list(set_tasks(folder, options.seed))
        for kind in dict.fromkeys(kind for kind, _ in found):
            tasks = [task for each, task in found if each == kind]
            row = list(score(tasks, method, ALL_BLURS, (0.8, 0.95)).values())
            by_origin["simulated" if kind == "rough" else "real"].append(row)
            print_row(folder.name, kind, len(tasks), *(f"{value:.2f}" for value in row))
    print_header(["Median (range) over sets", "Sets", *TITLES])
    for origin, rows in by_origin.items():
        spreads = np.quantile(rows, [0.5, 0, 1], axis=0).T
        print_row(origin, len(rows), *("{:.2f} ({:.2f}-{:.2f})".format(*each) for each in spreads))


if __name__ == "__main__":
    main()
