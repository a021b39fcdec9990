"""Fit the shipped model of whole structures.

The networks first learn without the anatomies of the benchmark's `fit` sets. That model is saved
in the cache, for scores with those anatomies left out, and the shipped one goes on from it.
A last round teaches it not to follow the image where the outlines do not.
"""

from functools import partial

import numpy as np

from fitting.runs import arguments, cached
from fitting.solids.calibration import calibrated, trial
from fitting.solids.descent import Schedule, descend, initial_weights
from fitting.solids.examples import example
from fitting.solids.scenes import Mix
from imageconfidence.curves.solid.model import DEFAULT_PATH, EVIDENCE, FIELD_WIDTHS, SolidModel

ROUNDS = (
    ("solids-left-out", Mix(without=("abdomen", "sarcoma")), Schedule(2500)),
    ("solids", Mix(), Schedule(15000)),
    ("solids-varied", Mix(is_varied=True), Schedule(1800, batch=4, rate=5e-4)),
)
TRIALS = 400


def main() -> None:
    options = arguments(__doc__)
    weights = initial_weights(np.random.default_rng(0))
    for seed, (name, mix, schedule) in enumerate(ROUNDS):
        make = partial(example, options.data, mix)
        (weights,) = cached(options, name, partial(descend, weights, make, schedule), [seed])
        model = SolidModel(weights, 1.0, np.ones(1 + len(FIELD_WIDTHS)), np.zeros(EVIDENCE))
        work = partial(trial, options.data, model, mix)
        model = calibrated(model, cached(options, f"{name}-trials", work, range(TRIALS)))
        model.save(options.cache / f"{name}.json", overwrite=True)
    model.save(DEFAULT_PATH, overwrite=True)


if __name__ == "__main__":
    main()
