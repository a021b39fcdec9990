"""Fit the shipped curve model or, for the accuracy benchmarks, models without one anatomy."""

from pathlib import Path

import curves_data
from curves_tasks import arguments
from imageconfidence.curves import fitting
from imageconfidence.curves.model import DEFAULT_PATH, CurveModel

EXAMPLES = 3000  # about; the shares in curves_data add up to a little more
EPOCHS = 4
RATE = 0.01
# Other readers differ from the reference by more than the examples' outlines show.
WIDENING = 1.08


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--without", nargs="+", default=[None], metavar="ANATOMY")
    parser.add_argument("--models", type=Path, default=Path(), help="where those models go")
    options = parser.parse_args()
    drawn = curves_data.training_examples(options.data, EXAMPLES)
    for left_out in options.without:
        examples = [example for anatomy, example in drawn if anatomy != left_out]
        stages = fitting.fit_stages(examples, epochs=EPOCHS, rate=RATE, use_placement=False)
        path = options.models / f"without-{left_out}.json" if left_out else DEFAULT_PATH
        CurveModel(stages, WIDENING, cautious=True).save(path, overwrite=True)
        print("Wrote", path, flush=True)


if __name__ == "__main__":
    main()
