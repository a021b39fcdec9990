"""Fit the shipped model of whole structures.

The networks first learn without the anatomies of the benchmark's `fit` sets. That model is saved
in the cache, for scores with those anatomies left out, and the shipped one goes on from it.
"""

from functools import partial

import numpy as np

from fitting.runs import arguments, cached
from fitting.solids.calibration import calibrated, trial
from fitting.solids.descent import descend, initial_weights
from fitting.solids.examples import example
from imageconfidence.curves.solid.model import DEFAULT_PATH, EVIDENCE, FIELD_WIDTHS, SolidModel

ROUNDS = ("solids-left-out", ("abdomen", "sarcoma"), 5000), ("solids", (), 15000)  # steps
TRIALS = 400


def main() -> None:
    options = arguments(__doc__)
    weights = initial_weights(np.random.default_rng(0))
    for seed, (name, without, steps) in enumerate(ROUNDS):
        make = partial(example, options.data, without)
        (weights,) = cached(options, name, partial(descend, weights, make, steps), [seed])
        model = SolidModel(weights, 1.0, np.ones(1 + len(FIELD_WIDTHS)), np.zeros(EVIDENCE))
        work = partial(trial, options.data, model, without)
        model = calibrated(model, cached(options, f"{name}-trials", work, range(TRIALS)))
        model.save(options.cache / f"{name}.json", overwrite=True)
    model.save(DEFAULT_PATH, overwrite=True)


if __name__ == "__main__":
    main()
