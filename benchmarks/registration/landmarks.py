"""The shipped models on real pairs: landmarks in volumes and slices, and PET against CT."""

import argparse
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

import SimpleITK as sitk

from benchmarks.registration.scores import COLUMNS, judged, scores
from fitting.registration.allowance import for_real_anatomy
from fitting.registration.cases import generator
from fitting.registration.fit import free_pairs, simulated_model
from fitting.registration.measured import MeasuredPair, measured_slices, measured_volumes
from fitting.registration.motion import direction
from fitting.registration.real import breathing_pairs, other_pairs, read
from fitting.runs import arguments, cached, print_table
from imageconfidence.registration.models import shipped_residual
from imageconfidence.registration.pair.resampling import prepare_pair
from imageconfidence.registration.residual.model import ResidualModel
from imageconfidence.registration.training.observations import observe_simulated

SHIFTS = 3  # of each PET


def _shifted_pet(job: tuple[Path, int]) -> MeasuredPair:
    path, rng = job[0], generator("pet", job[0].name, job[1])
    shift = sitk.TranslationTransform(3, direction(rng, 3) * rng.uniform(3, 10))
    pair = prepare_pair(read(path.with_name(path.name.replace("pet", "ct"))), read(path), shift)
    observed = observe_simulated(pair, sitk.TranslationTransform(3), 200, rng, ["residual"])
    return MeasuredPair("PET/CT", path.name, "3 to 10 mm off", observed.example)


def pet_pairs(options: argparse.Namespace) -> list[MeasuredPair]:
    paths = sorted((options.data / "pairs/sarcoma-pet-ct").glob("*_pet.nii.gz"))
    jobs = [(path, shift) for path in paths for shift in range(SHIFTS)]
    return cached(options, "shifted pet", _shifted_pet, jobs)


def table(
    title: str, pairs: Sequence[MeasuredPair], model_for: Callable[[str], ResidualModel]
) -> None:
    sets = defaultdict(list)
    for pair in pairs:
        sets[pair.name.partition(" case")[0], pair.registration].append(
            judged(model_for(pair.person), pair.example)
        )
    print_table([title, "Registration", *COLUMNS], ([*key, *scores(v)] for key, v in sets.items()))


def main() -> None:
    options = arguments(__doc__)
    breathing, others = list(breathing_pairs(options.data)), list(other_pairs(options.data))
    measured, simulated = measured_volumes(options, breathing), simulated_model(options, 3)
    unlike = measured_volumes(options, free_pairs(options.data))

    @cache
    def without(key: Callable[[str], str], person: str) -> ResidualModel:
        rest = [pair for pair in measured if key(pair.person) != key(person)]
        return for_real_anatomy(simulated, rest, unlike)

    table("Person left out", measured, partial(without, str))
    table("Organ left out", measured, partial(without, lambda person: person.split()[0]))
    unseen = measured_volumes(options, others) + pet_pairs(options)
    table("As shipped", measured + unseen, lambda _: shipped_residual(3))
    table("Slices", measured_slices(options, breathing + others), lambda _: shipped_residual(2))


if __name__ == "__main__":
    main()
