"""Refit the four shipped registration models, and write them into the package."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from imageconfidence.registration.evidence import FUSED
from imageconfidence.registration.models import save_model, shipped_path
from imageconfidence.registration.residual import ResidualModel
from imageconfidence.registration.residual_fit import Example, fit_failure, fit_regions, untrained
from imageconfidence.registration.simulation import Protocol
from imageconfidence.registration.training import (
    LandmarkPair,
    Observation,
    fit_model,
    observe_landmarks,
)
from registration_cases import Condition, arguments, cached, generator, observe_case, succeeded
from registration_corpus import Case, corpus
from registration_real import TOOLS, real_pairs, registered
from registration_sources import LIMBS, PROSTATES, aligned_slices, aligned_volumes

# The other two pairs use an image whose terms forbid commercial use.
COMMERCIAL_PAIRS = ("lung", "brain 1-3")
FAILED_BEYOND = 5.0  # pixels between the truth and the best candidate, at the median point
ALLOWANCES = np.array(list(product(np.arange(1.25, 3.01, 0.05), np.arange(0.05, 1.5, 0.025))))
PAPER_PAIRS = {2: 100, 3: 30}


def fit_simulated(cases: Sequence[Case]) -> ResidualModel:
    """Everything but the allowance for real anatomy."""
    cases = [case for case in cases if case.observation is not None]
    examples = [case.observation.example for case in cases]
    failed = np.array([has_failed(case) for case in cases])
    model = fit_failure(untrained(examples), examples, failed)
    kept = [
        index
        for index, case in enumerate(cases)
        if len(set(case.subjects)) == 1 and examples[index].grade(model) != "unreliable"
    ]
    subjects = np.unique([cases[index].subjects[0] for index in kept], return_inverse=True)[1]
    return fit_regions(model, [examples[index] for index in kept], subjects.tolist())


def has_failed(case: Case) -> bool:
    example = case.observation.example
    errors = np.linalg.norm(example.evidence.candidates - example.offsets[:, None], axis=2)
    best = np.median(errors, axis=0)[FUSED:].min()
    return len(set(case.subjects)) > 1 or best > FAILED_BEYOND


def real_examples(options: argparse.Namespace) -> dict[tuple[str, str], Example]:
    jobs = list(product(real_pairs(options.data), TOOLS))
    found = cached(options, "landmarks", partial(_observe_real, options.cache), jobs)
    return {(pair.name, tool): o.example for (pair, tool), o in zip(jobs, found, strict=True)}


def _observe_real(cache: Path, job: tuple) -> Observation | None:
    pair, tool = job
    transform = registered(pair, tool, cache)
    given = LandmarkPair(pair.fixed, pair.moving, transform, pair.fixed_points, pair.moving_points)
    return observe_landmarks(["residual"], given)


def fit_allowance(
    model: ResidualModel, examples: dict[tuple[str, str], Example], pairs: Sequence[str]
) -> np.ndarray:
    """The allowance with the smallest regions that hold 95% of each pair's landmarks.

    The two worst landmarks of a pair may miss in any case: each set has gross errors of placement.
    """
    sizes = np.zeros(len(ALLOWANCES))
    for name in pairs:
        own = [examples[name, tool] for tool in TOOLS]
        for index, allowance in enumerate(ALLOWANCES):
            trial = replace(model, allowance=allowance)
            inside = [e.scores(trial) <= trial.radius(0.95, e.grade(trial)) for e in own]
            regions = [trial.regions(example.evidence, example.grain)[1] for example in own]
            enough = np.mean(inside) >= min(0.95, 1 - 2 / len(inside[0])) - 1e-9
            sizes[index] += np.log(np.linalg.det(np.vstack(regions))).mean() if enough else np.inf
    if np.isinf(sizes.min()):
        raise SystemExit("No allowance on the grid holds the landmarks.")
    return ALLOWANCES[sizes.argmin()]


def _paper_case(data: Path, dimension: int, index: int) -> Observation | None:
    rng = generator("paper", dimension, index)
    sources = [
        (limb, pair) for limb in LIMBS for pair in (("t1", "t1"), ("ct", "ct"), ("t1", "ct"))
    ]
    sources += [("rire", ("t1", "t1"))] * 3 + [(case, ("t2", "t2")) for case in PROSTATES[:2]]
    subject, modalities = sources[index % len(sources)]
    if dimension == 2:
        images, protocol = aligned_slices(data, subject, modalities, rng), Protocol()
    else:
        images, protocol = aligned_volumes(data, subject, modalities, 3), Protocol(rotation=15)
    return observe_case(images, Condition(protocol, "rigid"), rng)


def main() -> None:
    options = arguments(__doc__)
    models = {d: fit_simulated(corpus(options, d)) for d in (2, 3)}
    allowance = fit_allowance(models[3], real_examples(options), COMMERCIAL_PAIRS)
    print("Allowance for real anatomy:", allowance)
    summary = "Calibrated on simulations, with an allowance for real anatomy from landmarks."
    for d, model in models.items():
        model = replace(model, allowance=allowance, summary=summary)
        save_model(model, shipped_path("residual", d), overwrite=True)
        work = partial(_paper_case, options.data, d)
        observations = cached(options, f"paper {d}d", work, range(PAPER_PAIRS[d]))
        registered_ones = [replace(o, example=None) for o in observations if o and succeeded(o)]
        training = fit_model(registered_ones, "paper", simulated=True)
        print(f"Paper's method, {d}D:", training.summary)
        save_model(training.model, shipped_path("paper", d), overwrite=True)


if __name__ == "__main__":
    main()
