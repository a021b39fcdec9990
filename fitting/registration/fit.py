"""Refit the four shipped registration models, and write them into the package."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from pathlib import Path

import numpy as np
from sklearn.neural_network import MLPClassifier

from fitting.registration.allowance import for_real_anatomy, with_tails
from fitting.registration.cases import generator, observe_registered, succeeded
from fitting.registration.corpus import SimulatedPair, corpus
from fitting.registration.measured import measured_slices, measured_volumes
from fitting.registration.real import RealPair, breathing_pairs, other_pairs
from fitting.registration.sources import LIMBS, PROSTATES, aligned_slices, aligned_volumes
from fitting.runs import arguments, cached
from imageconfidence.folds import folds_of
from imageconfidence.registration.matching.evidence import CANDIDATES, FEATURES
from imageconfidence.registration.models import save_model, shipped_path
from imageconfidence.registration.residual.failure import FailureNetwork, described
from imageconfidence.registration.residual.model import LEVELS, Allowance, ResidualModel, regime_of
from imageconfidence.registration.simulation import Protocol
from imageconfidence.registration.training.model_fit import fit_model
from imageconfidence.registration.training.network_fit import FREEDOM, fit_network, untrained
from imageconfidence.registration.training.observations import Observation

# The other brain pairs use an image whose terms forbid commercial use.
COMMERCIAL_PAIRS = ("follow-up lung", "brain 1-3")
# What each network blends, and the features that it may not read. Simulated transforms are too
# often right where matching is hard, so a network that sees them, or the stiff matches made through
# them, learns to take their word.
NETWORKS = {
    "local": (("forward", "backward", "half"), ("given", "pooled", "regional")),
    "pooled": (CANDIDATES, ("given",)),
}
ITERATIONS = 200
FAILED_BEYOND = 5.0  # pixels between the truth and the best candidate, at the median point
PAPER_PAIRS = {2: 100, 3: 30}


def fit_simulated(pairs: Sequence[SimulatedPair]) -> ResidualModel:
    """Everything but the allowance for real anatomy."""
    failed = np.array([has_failed(pair) for pair in pairs])
    regimes, networks = np.array([regime_of(pair.example.pair) for pair in pairs]), {}
    for regime, (blended, withheld) in NETWORKS.items():
        own = [pair.example for pair in compress(pairs, (regimes == regime) & ~failed)]
        read = [name for name in FEATURES if not any(word in name for word in withheld)]
        networks[regime] = fit_network(untrained(own, read, blended), own, ITERATIONS)
    dimension = pairs[0].example.offsets.shape[1]
    model = ResidualModel(
        dimension, networks, fit_failure(pairs, failed), np.ones_like(LEVELS), Allowance()
    )
    return with_tails(model, FREEDOM)


def fit_failure(pairs: Sequence[SimulatedPair], failed: np.ndarray) -> FailureNetwork:
    """The mean of a few small networks' log odds, as one wider network."""
    seen = np.array([len(pair.example.pair.body.features) > 0 for pair in pairs])
    rows = np.array([described(pair.example.pair) for pair in compress(pairs, seen)])
    means, deviations = rows.mean(axis=0), rows.std(axis=0) + 1e-3
    settings = {"activation": "tanh", "solver": "lbfgs", "alpha": 2, "max_iter": 2000, "tol": 1e-3}
    nets = [
        MLPClassifier([12], random_state=seed, **settings).fit(
            (rows - means) / deviations, failed[seen]
        )
        for seed in range(4)
    ]
    first = np.hstack([net.coefs_[0] for net in nets]) / deviations[:, None]
    hidden = np.vstack([first, np.hstack([net.intercepts_[0] for net in nets]) - means @ first])
    output = np.append([net.coefs_[1] for net in nets], sum(net.intercepts_[1] for net in nets))
    return FailureNetwork(hidden.round(5), (output / len(nets)).round(5))


def has_failed(pair: SimulatedPair) -> bool:
    example = pair.example
    errors = np.linalg.norm(example.evidence.candidates - example.offsets[:, None], axis=2)
    return not pair.is_one_subject or np.median(errors, axis=0).min() > FAILED_BEYOND


def simulated_model(options: argparse.Namespace, dimension: int) -> ResidualModel:
    return cached(options, f"model {dimension}d", fit_simulated, [corpus(options, dimension)])[0]


def left_out_models(options: argparse.Namespace, dimension: int) -> list[ResidualModel]:
    """For each pair of the corpus, a model that saw nothing of its anatomy."""
    pairs = corpus(options, dimension)
    folds = folds_of(np.unique([pair.anatomy for pair in pairs], return_inverse=True)[1], 4)
    rest = [list(compress(pairs, folds != fold)) for fold in np.unique(folds)]
    models = cached(options, f"left-out models {dimension}d", fit_simulated, rest)
    return [models[fold] for fold in folds]


def free_pairs(data: Path) -> list[RealPair]:
    return [pair for pair in other_pairs(data) if pair.name in COMMERCIAL_PAIRS]


def residual_models(options: argparse.Namespace) -> list[ResidualModel]:
    """For volumes and for slices. Three constants in all come from the breathing pairs."""
    free = free_pairs(options.data)
    breathing = measured_volumes(options, breathing_pairs(options.data))
    volumes = for_real_anatomy(
        simulated_model(options, 3), breathing, measured_volumes(options, free)
    )
    # In the free pairs' slices, unlikeness hides how finely alike images fix a point.
    cut, pixels = measured_slices(options, free), volumes.allowance.pixels
    return [volumes, for_real_anatomy(simulated_model(options, 2), cut, cut, pixels)]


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
    return observe_registered(images, protocol, ["paper"], rng)


def main() -> None:
    options = arguments(__doc__)
    summary = "Fitted on simulations, with an allowance for real anatomy from landmarks."
    for model in residual_models(options):
        d = model.dimension
        print(f"{d}D:", model.allowance, f"99% radius {model.radius(0.99):.2f}")
        save_model(replace(model, summary=summary), shipped_path("residual", d), overwrite=True)
        work = partial(_paper_case, options.data, d)
        observations = cached(options, f"paper {d}d", work, range(PAPER_PAIRS[d]))
        registered_ones = [o for o in observations if o and succeeded(o)]
        training = fit_model(registered_ones, "paper", simulated=True)
        print(f"Paper's method, {d}D:", training.summary)
        save_model(training.model, shipped_path("paper", d), overwrite=True)


if __name__ == "__main__":
    main()
