"""Refit the four shipped registration models, and write them into the package."""

import argparse
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from fitting.registration.cases import (
    Condition,
    arguments,
    cached,
    generator,
    observe_case,
    succeeded,
)
from fitting.registration.corpus import SimulatedPair, corpus
from fitting.registration.real import TOOLS, real_pairs, registered
from fitting.registration.sources import LIMBS, PROSTATES, aligned_slices, aligned_volumes
from imageconfidence.registration.matching.evidence import FUSED
from imageconfidence.registration.models import save_model, shipped_path
from imageconfidence.registration.residual.model import ResidualModel
from imageconfidence.registration.simulation import Protocol
from imageconfidence.registration.training import LandmarkPair
from imageconfidence.registration.training.model_fit import fit_model
from imageconfidence.registration.training.observations import Observation
from imageconfidence.registration.training.residual_fit import (
    Example,
    fit_failure,
    fit_regions,
    untrained,
)
from imageconfidence.registration.training.train import observe_landmarks

# The other two pairs use an image whose terms forbid commercial use.
COMMERCIAL_PAIRS = ("lung", "brain 1-3")
FAILED_BEYOND = 5.0  # pixels between the truth and the best candidate, at the median point
WRONG_SUBJECT_WEIGHT = 3.0  # missing one costs more than refusing a fair pair
FACTORS = (1.0, 1.25, 1.5, 2.0)
MARGIN = 1.25  # on the regions' size, because the next pair will differ from these
VOXELS = np.arange(0.2, 3, 0.01).round(2)
PAPER_PAIRS = {2: 100, 3: 30}


def fit_simulated(
    cases: Sequence[SimulatedPair], like: ResidualModel | None = None
) -> ResidualModel:
    """Everything but the allowance for real anatomy, starting from the coefficients of `like`."""
    cases = [case for case in cases if case.observation is not None]
    examples = [case.observation.example for case in cases]
    failed = np.array([has_failed(case) for case in cases])
    weights = np.array([WRONG_SUBJECT_WEIGHT if len(set(c.subjects)) > 1 else 1 for c in cases])
    model = untrained(examples)
    if like is not None:
        model = replace(model, gates=like.gates, scale=like.scale, failure=like.failure)
    model = fit_failure(model, examples, failed, weights)
    kept = [
        index
        for index, case in enumerate(cases)
        if len(set(case.subjects)) == 1 and examples[index].grade(model) != "unreliable"
    ]
    subjects = np.unique([cases[index].subjects[0] for index in kept], return_inverse=True)[1]
    return fit_regions(model, [examples[index] for index in kept], subjects.tolist())


def has_failed(case: SimulatedPair) -> bool:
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
    """The allowance with the smallest regions that hold 95% of landmarks after every registration.

    Two landmarks may miss in any case, as a set of 32 cannot vouch for its worst.
    """
    own = [examples[name, tool] for name in pairs for tool in TOOLS]
    grades = [example.grade(model) for example in own]

    def holds(factor: float, voxels: float) -> bool:
        trial = replace(model, allowance=np.array([factor, voxels]))
        return all(
            np.sum(example.scores(trial) > trial.radius(0.95, grade))
            <= max(0.05 * len(example.offsets), 2)
            for example, grade in zip(own, grades, strict=True)
        )

    def size(allowance: np.ndarray) -> float:
        trial = replace(model, allowance=allowance)
        return np.log(
            np.linalg.det(np.vstack([trial.regions(e.evidence, e.grain)[1] for e in own]))
        ).mean()

    enough = [[f, VOXELS[bisect_left(VOXELS, True, key=partial(holds, f))]] for f in FACTORS]
    return MARGIN * min(np.array(enough), key=size)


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
    models = {2: fit_simulated(corpus(options, 2))}
    models[3] = fit_simulated(corpus(options, 3), like=models[2])  # 3D pairs are dear, so fewer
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
