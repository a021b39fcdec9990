"""Fit the shipped curve model or, for the accuracy benchmarks, models without one anatomy."""

from pathlib import Path

import curves_data
from curves_tasks import arguments
from imageconfidence.curves.learning import fitting, scout_fitting
from imageconfidence.curves.model import DEFAULT_PATH, CurveModel

# Examples are drawn in rounds. The scout learns from all of them, and the stages from the first.
ROUND = 2700  # about; the shares in curves_data add up to a little more
SCOUT_ROUNDS, STAGE_ROUNDS = 5, 2


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--without", nargs="+", default=[None], metavar="ANATOMY")
    parser.add_argument("--models", type=Path, default=Path(), help="where those models go")
    options = parser.parse_args()
    grids, examples = [], []
    for seed in range(SCOUT_ROUNDS):
        drawn = curves_data.training_examples(options.data, ROUND, seed)
        grids += [(anatomy, scout_fitting.lesson(example)) for anatomy, example in drawn]
        examples += drawn if seed < STAGE_ROUNDS else []
    for left_out in options.without:
        kept = [grid for anatomy, grid in grids if anatomy != left_out]
        scout = scout_fitting.fit_scout(kept, epochs=10, rate=0.004)
        kept = [example for anatomy, example in examples if anatomy != left_out]
        stages = fitting.fit_stages(kept, epochs=3, rate=0.01, use_placement=False)
        path = options.models / f"without-{left_out}.json" if left_out else DEFAULT_PATH
        CurveModel(scout, stages, cautious=True).save(path, overwrite=True)
        print("Wrote", path, flush=True)


if __name__ == "__main__":
    main()
