"""The default model on single slices of every set in a folder, from rough and real outlines."""

from collections import defaultdict
from functools import partial

import numpy as np

from benchmarks.curves.reporting import arguments, print_header, print_row
from benchmarks.curves.slice_tasks import ALL_BLURS, probability, score, set_tasks

TITLES = ("Error", "Brier", "80% band holds", "95% band holds")


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--seed", type=int, default=0, help="other slices, and other outlines")
    options = parser.parse_args()
    method, by_origin = partial(probability, samples=300, seed=1), defaultdict(list)
    print_header(["Set", "Outline", "Tasks", *TITLES])
    for folder in sorted(options.data.iterdir()):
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
