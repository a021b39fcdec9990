"""The paper's Tables 1 and 2 by its protocol, with region sizes and the residual method beside."""

import argparse
from functools import partial
from pathlib import Path

import numpy as np

from fitting.registration.cases import SETTINGS, generator, observe_registered, succeeded
from fitting.registration.sources import aligned_slices
from fitting.runs import arguments, cached, print_table
from imageconfidence.registration.landmarks import conformal_radius
from imageconfidence.registration.models import Model, shipped_model
from imageconfidence.registration.paper import PaperSettings
from imageconfidence.registration.simulation import Protocol
from imageconfidence.registration.training.model_fit import AT_95, paper_model, score
from imageconfidence.registration.training.observations import Observation
from imageconfidence.registration.training.residual_fit import fit_regions

PAIRS = 100
TABLE_1 = {
    "MR/MR": (80.42, 83.25, 86.15, 90.38, 94.46),
    "CT/CT": (77.92, 79.88, 81.79, 84.22, 86.87),
    "PET/PET": (75.16, 76.66, 78.03, 79.14, 79.87),
    "CT/MR": (79.25, 83.40, 88.31, 94.16, 99.17),
    "PET/MR": (84.88, 87.40, 90.25, 92.84, 95.78),
    "PET/CT": (83.61, 86.11, 88.32, 90.65, 94.14),
}
TABLE_2 = {
    ("MR/MR", "patch"): (83.01, 85.2, 88.34, 91.72, 95.14),
    ("MR/MR", "centroid"): (80.36, 83.19, 86.14, 90.33, 94.42),
    ("MR/MR", "harris"): (81.04, 83.99, 87.05, 90.36, 94.48),
    ("CT/MR", "patch"): (77.53, 81.31, 85.97, 92.14, 98.56),
    ("CT/MR", "centroid"): (77.90, 82.54, 87.38, 93.70, 98.97),
    ("CT/MR", "harris"): (78.51, 82.32, 86.54, 92.37, 98.32),
}


def _case(data: Path, setting: str, index: int) -> Observation | None:
    rng = generator("protocol", setting, index)
    subject, *modalities = SETTINGS[setting][index % len(SETTINGS[setting])]
    images = aligned_slices(data, subject, (modalities[0], modalities[1]), rng)
    return observe_registered(images, Protocol(), ["paper", "residual"], rng)


def halves(options: argparse.Namespace, setting: str) -> list[list[Observation]]:
    """Training pairs, then test pairs."""
    work = partial(_case, options.data, setting)
    found = cached(options, f"protocol {setting}", work, range(2 * PAIRS))
    return [[o for o in half if o] for half in (found[:PAIRS], found[PAIRS:])]


def scored(model: Model, test: list[Observation]) -> tuple[np.ndarray, float, float]:
    """Coverage per level, the median 95% radius, and that radius rescaled to exactly 95%."""
    distances, radii = (np.vstack(c) for c in zip(*(score(model, o) for o in test), strict=True))
    radius = float(np.median(radii[:, AT_95]))
    stretch = np.quantile(distances[:, AT_95], 0.95)
    return 100 * np.mean(distances <= 1, axis=0), radius, radius * stretch


def listed(values: np.ndarray | tuple) -> str:
    return " / ".join(f"{value:.1f}" for value in values)


def comparison(train: list[Observation], test: list[Observation]) -> list[str]:
    """Both methods and a constant radius, each trained and tested on the same pairs."""
    # Every pair gets regions here, whatever its grade, as it does from the paper's method.
    start = shipped_model("residual", 2)
    model = fit_regions(start, [o.example for o in train])
    coverage, radius, exact = scored(model, test)
    by_pair = [np.mean(score(model, o)[0][:, 0] <= 1) for o in test]
    paper_exact = scored(paper_model(train, PaperSettings()), test)[2]
    known, errors = (
        np.linalg.norm(np.vstack([o.errors for o in h]), axis=1) for h in (train, test)
    )
    constant = conformal_radius(known, 0.95)
    return [
        listed(coverage),
        f"{100 * np.std(by_pair) / np.sqrt(len(by_pair)):.1f}",
        f"{radius:.2f}",
        f"{constant:.1f} ({np.mean(errors <= constant):.0%})",
        f"{(exact / paper_exact) ** 2:.3f}",
        f"{(exact / np.quantile(errors, 0.95)) ** 2:.3f}",
    ]


def main() -> None:
    options = arguments(__doc__)
    data = {setting: halves(options, setting) for setting in SETTINGS}

    def paper_row(setting: str, settings: PaperSettings, published: tuple) -> list[str]:
        train, test = data[setting]
        coverage, radius, _ = scored(paper_model(train, settings), test)
        return [listed(published), listed(coverage), f"{radius:.1f}"]

    columns = ["Published 80 / 85 / 90 / 95 / 99", "Reproduced", "Radius, mm"]
    print_table(
        ["Table 1", *columns],
        ([name, *paper_row(name, PaperSettings(), row)] for name, row in TABLE_1.items()),
    )
    print_table(
        ["Table 2", "Measure", *columns],
        (
            [name, measure, *paper_row(name, PaperSettings((measure,)), row)]
            for (name, measure), row in TABLE_2.items()
        ),
    )
    columns = ["Coverage 80 / 85 / 90 / 95 / 99", "Standard error at 80", "Radius, mm"]
    columns += ["Constant radius (coverage)", "Area / paper's", "Area / constant's"]
    rows = []
    for name, both in data.items():
        train, test = ([o for o in half if succeeded(o)] for half in both)
        rows.append([name, PAIRS - len(test), *comparison(train, test)])
    print_table(["Failures left out", "Failed, of 100", *columns], rows)


if __name__ == "__main__":
    main()
