"""Fit the shipped curve model or, for the accuracy benchmarks, models without one anatomy."""

import argparse
from pathlib import Path

from fitting.curves import labelled_sets
from imageconfidence.curves.learned.caution import Caution
from imageconfidence.curves.learned.model import DEFAULT_PATH, CurveModel
from imageconfidence.curves.learned.tuning import Tuning
from imageconfidence.curves.training import extent_fit, stage_fit

# Examples are drawn in rounds. The extent net learns from all, and the stages from the first.
ROUND = 2700  # about; the shares in curves_data add up to a little more
EXTENT_ROUNDS, STAGE_ROUNDS = 5, 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("--without", nargs="+", default=[None], metavar="ANATOMY")
    parser.add_argument("--models", type=Path, default=Path(), help="where those models go")
    options = parser.parse_args()
    grids, examples = [], []
    for seed in range(EXTENT_ROUNDS):
        drawn = labelled_sets.training_examples(options.data, ROUND, seed)
        grids += [(anatomy, extent_fit.lesson(example)) for anatomy, example in drawn]
        examples += drawn if seed < STAGE_ROUNDS else []
    for left_out in options.without:
        kept = [grid for anatomy, grid in grids if anatomy != left_out]
        extent_net = extent_fit.fit_extent_net(kept, epochs=10, rate=0.004)
        kept = [example for anatomy, example in examples if anatomy != left_out]
        stages = stage_fit.fit_stages(kept, Tuning(), epochs=3, rate=0.01, use_placement=False)
        path = options.models / f"without-{left_out}.json" if left_out else DEFAULT_PATH
        CurveModel(extent_net, stages, caution=Caution()).save(path, overwrite=True)
        print("Wrote", path, flush=True)


if __name__ == "__main__":
    main()
