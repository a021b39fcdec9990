"""The shipped model under conditions it was not promised, and on pairs it should refuse.

A subject that the shipped model learned from is scored by the same fit made without that subject.
A locally unreliable point counts as a miss.
"""

import argparse
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from fitting.registration.cases import (
    SETTINGS,
    Condition,
    arguments,
    cached,
    generator,
    observe_case,
    print_table,
    varied,
)
from fitting.registration.corpus import corpus
from fitting.registration.fit import fit_simulated
from fitting.registration.sources import LIMBS, aligned_slices, aligned_volumes
from imageconfidence.registration.models import shipped_model
from imageconfidence.registration.residual.model import WIDEST_REGION, ResidualModel
from imageconfidence.registration.simulation import Protocol
from imageconfidence.registration.training.model_fit import AT_95, score
from imageconfidence.registration.training.observations import Observation

PAIRS = 20
FAIR = {
    "Protocol": Condition(Protocol(), "rigid"),
    **{f"Off {offset}": Condition(offset=offset) for offset in (2, 5, 10, 25)},
    "Warp 8": varied(Condition(), warp=8),
    "Rough": varied(Condition(), knot_spacing=12),
    "Missing tissue": Condition(missing=True),
    "B-spline": Condition(transform="B-spline"),
}
UNFAIR = {"Off 60": Condition(offset=60), "Wrong patient": Condition(transform="rigid")}
VOLUMES = {
    "Colin27 T1": ("colin", "t1", "t1"),
    "Lung CT": ("lung", "ct", "ct"),
    "Templates T2/T1": ("templates", "t1", "t2"),
    "Templates CT/T1": ("templates", "t1", "ct"),
    "Templates PET/T1": ("templates", "t1", "pet"),
}
# Someone else's scan of the same part of the body, where the data has one.
OTHERS = {"colin": ["rire"], "rire": ["colin"]} | {
    limb: [other for other in LIMBS if other != limb] for limb in LIMBS
}


def _case(data: Path, setting: str, name: str, index: int) -> tuple[str, Observation | None]:
    rng = generator("shifts", setting, name, index)
    sources = [s for s in SETTINGS[setting] if name != "Wrong patient" or s[0] in OTHERS]
    subject, *modalities = sources[index % len(sources)]
    images = aligned_slices(data, subject, (modalities[0], modalities[1]), rng)
    if name == "Wrong patient":
        other = str(rng.choice(OTHERS[subject]))
        images[1] = aligned_slices(data, other, (modalities[0], modalities[1]), rng)[1]
    return subject, observe_case(images, (FAIR | UNFAIR)[name], rng)


def _volume_case(data: Path, job: tuple[str, str]) -> Observation | None:
    subject, *modalities = VOLUMES[job[0]]
    images = aligned_volumes(data, subject, (modalities[0], modalities[1]), 1)
    return observe_case(images, (FAIR | UNFAIR)[job[1]], generator("volumes", *job))


def print_volumes(options: argparse.Namespace) -> None:
    """One 3D pair per cell, on images that no shipped coefficient was simulated from."""
    model, names, rows = shipped_model("residual", 3), [*list(FAIR)[2:], "Off 60"], []
    for source in VOLUMES:
        jobs, cells = [(source, name) for name in names], []
        for found in cached(
            options, f"volumes {source}", partial(_volume_case, options.data), jobs
        ):
            answer = answered(model, found)
            cells.append(
                "refused"
                if answer is None
                else f"{100 * answer[:, 0].mean():.0f} ({np.median(answer[:, 1]):.1f})"
            )
        rows.append([source, *cells])
    print_table(["3D: coverage (radius, mm)", *names], rows)


def answered(model: ResidualModel, found: Observation | None) -> np.ndarray | None:
    """Each point's (inside, radius) at 95%; None if the pair is refused."""
    if found is None or found.example.grade(model) == "unreliable":
        return None
    distances, radii = (values[:, AT_95] for values in score(model, found))
    given = radii / found.example.spacing <= WIDEST_REGION
    return np.column_stack([(distances <= 1) & given, radii])


def main() -> None:
    options = arguments(__doc__)
    shipped, learned = shipped_model("residual", 2), corpus(options, 2)

    @cache
    def model_for(subject: str) -> ResidualModel:
        others = [case for case in learned if subject not in case.subjects]
        if len(others) == len(learned):
            return shipped
        return replace(fit_simulated(others), allowance=shipped.allowance)

    def graded(setting: str, name: str) -> list[np.ndarray]:
        work = partial(_case, options.data, setting, name)
        cases = cached(options, f"shifts {setting} {name}", work, range(PAIRS))
        answers = [answered(model_for(subject), found) for subject, found in cases]
        return [answer for answer in answers if answer is not None]

    def caught(setting: str, name: str) -> str:
        """Refused, plus not refused but measured so well that its regions hold."""
        answers = graded(setting, name)
        measured = sum(answer[:, 0].mean() >= 0.8 for answer in answers) if name == "Off 60" else 0
        return f"{PAIRS - len(answers)}" + (f" + {measured} measured" if measured else "")

    def cell(answers: list[np.ndarray]) -> str:
        coverage = f"{100 * np.vstack(answers)[:, 0].mean():.0f}" if answers else "-"
        return f"{coverage} ({PAIRS - len(answers)})"

    rows = []
    for setting in SETTINGS:
        fair = [graded(setting, name) for name in FAIR]
        pooled = [answer for answers in fair for answer in answers]
        refused = f"{1 - len(pooled) / (PAIRS * len(FAIR)):.0%}"
        radius = f"{np.median(np.vstack(pooled)[:, 1]):.1f}" if pooled else "-"
        unfair = [caught(setting, name) for name in UNFAIR]
        rows.append([setting, *map(cell, fair), refused, radius, *unfair])
    header = [f"95% coverage (refused, of {PAIRS})", *FAIR, "Refused", "Radius, mm"]
    print_table([*header, *(f"{name}: refused" for name in UNFAIR)], rows)
    print_volumes(options)


if __name__ == "__main__":
    main()
