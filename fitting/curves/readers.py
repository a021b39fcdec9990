"""The parts of a curve model that read the image: for each fold of anatomies, and for all."""

import argparse
from functools import cache, partial
from pathlib import Path

from fitting.curves import labelled_sets
from fitting.runs import cached
from imageconfidence.curves.learned.network import Weights
from imageconfidence.curves.learned.stages import Stage
from imageconfidence.curves.learned.tuning import Tuning
from imageconfidence.curves.training import extent_fit, stage_fit
from imageconfidence.curves.training.examples import TrainingExample

EXAMPLES, FOR_STAGES = 16_000, 0.7  # the stages' features of more would not fit in 12 GB


def reader(
    options: argparse.Namespace, left_out: tuple[str, ...]
) -> tuple[Weights, tuple[Stage, ...]]:
    """The extent net and the stages."""
    name = " ".join(["reader without", *left_out])
    return cached(options, name, partial(_fitted, options.data), [left_out])[0]


@cache
def _examples(data: Path) -> list[tuple[str, TrainingExample]]:
    return labelled_sets.training_examples(data, EXAMPLES)


def _fitted(data: Path, left_out: tuple[str, ...]) -> tuple[Weights, tuple[Stage, ...]]:
    kept = [example for anatomy, example in _examples(data) if anatomy not in left_out]
    extent_net = extent_fit.fit_extent_net(list(map(extent_fit.lesson, kept)), epochs=7, rate=0.004)
    few = [example for k, example in enumerate(kept) if k % 10 < 10 * FOR_STAGES]
    return extent_net, stage_fit.fit_stages(few, Tuning(), epochs=4, rate=0.01, use_placement=False)
