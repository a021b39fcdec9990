"""What the matches say at the landmarks of real pairs."""

import argparse
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from fitting.registration.real import REGISTRATIONS, RealPair, registered, slices_of
from fitting.runs import cached
from imageconfidence.registration.training.observations import Example
from imageconfidence.registration.training.train import LandmarkPair, observe_landmarks

SLICED_LANDMARKS = 50  # of a pair, at most


@dataclass(frozen=True)
class MeasuredPair:
    name: str
    person: str
    registration: str
    example: Example


def measured_volumes(options: argparse.Namespace, pairs: Iterable[RealPair]) -> list[MeasuredPair]:
    work, found = partial(_measured, options.cache), []
    for pair in pairs:
        found += cached(options, f"measured {pair.name}", work, [(pair, r) for r in REGISTRATIONS])
    return [each for each in found if each]


def measured_slices(options: argparse.Namespace, pairs: Iterable[RealPair]) -> list[MeasuredPair]:
    work, found = partial(_measured, options.cache), []
    for pair in pairs:
        jobs = [(plane, "none") for plane in slices_of(pair, SLICED_LANDMARKS)]
        found += cached(options, f"slices of {pair.name}", work, jobs)
    return [each for each in found if each]


def _measured(cache: Path, job: tuple[RealPair, str]) -> MeasuredPair | None:
    pair, registration = job
    transform = registered(pair, registration, cache)
    given = LandmarkPair(pair.fixed, pair.moving, transform, pair.fixed_points, pair.moving_points)
    observed = observe_landmarks(["residual"], given)
    if observed is None or observed.example is None:
        return None
    return MeasuredPair(pair.name, pair.person, registration, observed.example)
