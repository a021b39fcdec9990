"""Fit the shipped curve model and, for the benchmarks, one without each fold of anatomies."""

import argparse
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from fitting.curves.labelled_sets import FOLDS, TRAINING, specks, training_examples
from fitting.curves.readers import reader
from fitting.runs import arguments, cached
from imageconfidence.curves.geometry import polygons
from imageconfidence.curves.learned import extents
from imageconfidence.curves.learned.model import DEFAULT_PATH, CurveModel
from imageconfidence.curves.training import marginal_fit
from imageconfidence.curves.training.examples import TrainingExample
from imageconfidence.curves.training.marginal_fit import MarginalLesson

EXAMPLES = 14_000  # for the marginal net
FOR_EXTENTS = 2500
GOOD, GOOD_WEIGHT = 0.3, 4  # of the widest scale, which is a tenth of a radius
EPOCHS, RATE = 2, 0.002  # longer, and it learns its anatomies by heart


@dataclass(frozen=True)
class Taught:
    anatomy: str
    real: bool
    lesson: MarginalLesson


def unseen_lessons(options: argparse.Namespace, fold: int) -> list[Taught]:
    """New examples of a fold's anatomies, as a model that has never seen those reads them."""
    lessons = cached(options, f"marginal lessons {fold}", partial(_lessons, options), [fold])[0]
    return lessons + cached(options, f"speck lessons {fold}", partial(_specks, options), [fold])[0]


def _unaware(options: argparse.Namespace, fold: int) -> CurveModel:
    return CurveModel(*reader(options, FOLDS[fold]), {}, np.zeros(0), np.zeros(0))


def _drawn(data: Path, fold: int, count: int) -> list[tuple[str, TrainingExample]]:
    return training_examples(data, count, 1 + fold, FOLDS[fold], 1 / len(FOLDS))


def _speck_examples(data: Path, fold: int) -> list[tuple[str, TrainingExample]]:
    rng, sources = np.random.default_rng(fold), [s for s in TRAINING if s.anatomy in FOLDS[fold]]
    return [(source.anatomy, each) for source in sources for each in specks(data, source, rng)]


def _taught(drawn: list[tuple[str, TrainingExample]], model: CurveModel) -> list[Taught]:
    return [Taught(name, each.real, marginal_fit.lesson(each, model)) for name, each in drawn]


def _lessons(options: argparse.Namespace, fold: int) -> list[Taught]:
    return _taught(_drawn(options.data, fold, EXAMPLES), _unaware(options, fold))


def _specks(options: argparse.Namespace, fold: int) -> list[Taught]:
    return _taught(_speck_examples(options.data, fold), _unaware(options, fold))


def _missed_parts(options: argparse.Namespace, fold: int) -> list[tuple]:
    """Where the extent net suspects one: the anatomy, its evidence, and the truth."""
    model, found = _unaware(options, fold), []
    for name, each in _drawn(options.data, fold, FOR_EXTENTS) + _speck_examples(options.data, fold):
        ring = each.problem.ring
        if not ring.is_hole and (chance := extents.chance_of_missed_part(each.problem, model)):
            far = each.truth[~polygons.contains(ring.polygon, each.truth)]
            reach = polygons.distance_to(ring.polygon, far).max(initial=0) / polygons.radius(
                ring.polygon
            )
            evidence = [*extents.evidence_of(chance, each.problem), not each.real]
            found.append((name, evidence, reach > extents.REACHES[0]))
    return found


def _weighed(taught: Taught) -> MarginalLesson:
    """Most outlines in use are a tool's or a reader's, and good. Few of the examples are."""
    lesson = taught.lesson
    is_good = np.median(abs(lesson.truth).min(axis=1)) < GOOD * lesson.input.scales[0, -1]
    weight = np.float32((1 + taught.real) * (GOOD_WEIGHT if is_good else 1))
    return replace(lesson, counts=lesson.counts * weight)


def fitted(options: argparse.Namespace, left_out: tuple[str, ...]) -> CurveModel:
    folds = range(len(FOLDS))
    taught = [each for fold in folds for each in unseen_lessons(options, fold)]
    lessons = [_weighed(each) for each in taught if each.anatomy not in left_out]
    net = marginal_fit.fit_marginal_net(lessons, epochs=EPOCHS, rate=RATE)
    parts = cached(options, "missed parts", partial(_missed_parts, options), folds)
    kept = [rest for own in parts for name, *rest in own if name not in left_out]
    # Simulated outlines lose a part more often than real ones, so they get an intercept apart.
    odds = LogisticRegression(fit_intercept=False).fit(*map(np.array, zip(*kept, strict=True)))
    shared = marginal_fit.fit_shared(lessons, net)
    return CurveModel(*reader(options, left_out), net, shared, odds.coef_[0, :-1])


def main() -> None:
    options = arguments(__doc__)
    fitted(options, ()).save(DEFAULT_PATH, overwrite=True)
    for fold in FOLDS:
        model = fitted(options, fold)
        for anatomy in fold:
            model.save(options.cache / f"without-{anatomy}.json", overwrite=True)


if __name__ == "__main__":
    main()
