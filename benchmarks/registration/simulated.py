"""The residual models on simulated pairs of an anatomy that was left out of their fit.

These have exact truth, so the allowance for real anatomy is left off.
"""

from collections import defaultdict

import numpy as np

from benchmarks.registration.scores import COLUMNS, judged, percent, scores
from fitting.registration.corpus import corpus
from fitting.registration.fit import left_out_models
from fitting.runs import arguments, print_table


def main() -> None:
    options, rows = arguments(__doc__), []
    for d in (3, 2):
        pairs, kinds, refused = corpus(options, d), defaultdict(list), []
        for pair, model in zip(pairs, left_out_models(options, d), strict=True):
            if pair.is_one_subject:
                kinds[pair.kind].append(judged(model, pair.example))
            else:
                refused.append(model.grade(pair.example.pair).name == "unreliable")
        rows += [[f"{d}D, {kind}", len(found), *scores(found)] for kind, found in kinds.items()]
        print(f"{d}D: {percent(np.array(refused))}% of {len(refused)} wrong subjects refused\n")
    print_table(["Pairs", "Count", *COLUMNS], rows)


if __name__ == "__main__":
    main()
