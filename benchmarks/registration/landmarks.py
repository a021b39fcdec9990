"""The shipped model on real lung and brain landmarks, each anatomy left out of the allowance."""

import argparse
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from scipy import stats

from fitting.registration.cases import arguments, cached, print_table
from fitting.registration.fit import COMMERCIAL_PAIRS, fit_allowance, real_examples
from fitting.registration.real import TOOLS, RealPair, real_pairs, registered
from imageconfidence import match_pair
from imageconfidence.registration.landmarks import conformal_radius
from imageconfidence.registration.models import shipped_model
from imageconfidence.registration.pair.resampling import prepare_pair
from imageconfidence.registration.pair.transforms import PointTransform
from imageconfidence.registration.paper.features import Similarities
from imageconfidence.registration.report import ErrorReport
from imageconfidence.registration.residual.model import ResidualModel
from imageconfidence.registration.training.model_fit import AT_95, score
from imageconfidence.registration.training.observations import Observation

GIVEN = 19
DRAWS = 2000


def ball_radii(report: ErrorReport) -> np.ndarray:
    return np.prod(report.radii(), axis=1) ** (1 / 3)


def with_landmarks(report: ErrorReport) -> tuple[float, float, float]:
    """Coverage and radius over random draws of landmarks, and the constant radius they give."""
    rng, whole, results = np.random.default_rng(0), report.calibration, []
    for _ in range(DRAWS):
        given = rng.permutation(len(whole.scores)) < GIVEN
        drawn = replace(whole, scores=np.where(given, whole.scores, np.nan))
        inside = whole.scores[~given] <= drawn.radius(0.95)
        radius = np.nanmedian(ball_radii(replace(report, calibration=drawn)))
        constant = conformal_radius(whole.measured[given & whole.used], 0.95)
        results.append((inside.mean(), radius, constant))
    coverage, radii, constants = np.transpose(results)
    return coverage.mean(), np.median(radii), np.median(constants)


def _reverse_points(cache: Path, job: tuple[RealPair, str]) -> np.ndarray:
    """The lung's moving landmarks through the same tool's registration the other way."""
    pair, tool = job
    reverse = RealPair(
        "lung reversed", pair.moving, pair.fixed, pair.moving_points, pair.fixed_points
    )
    return PointTransform(registered(reverse, tool, cache), 3)(pair.moving_points)


def lung_row(
    pair: RealPair, transform: sitk.Transform, report: ErrorReport, back: np.ndarray
) -> list[str]:
    """Mean absolute error and rank correlation of three predictors of the error's size."""
    measured = report.calibration.measured
    prepared = prepare_pair(pair.fixed, pair.moving, transform)
    difference = Similarities(prepared, ["patch"]).at(prepared.grid.to_pixels(report.points))[:, 0]
    # Intensity is not a distance, so it gets the best line through these very landmarks.
    in_mm = np.polyval(np.polyfit(difference, measured, 1), difference)
    consistency = np.linalg.norm(back - report.points, axis=1)
    return [
        f"{np.abs(size - measured).mean():.2f} / {stats.spearmanr(ranked, measured).statistic:.2f}"
        for size, ranked in (
            (report.calibration.predicted,) * 2,
            (consistency,) * 2,
            (in_mm, difference),
        )
    ]


def left_out_models(options: argparse.Namespace) -> dict[str, ResidualModel]:
    """Per anatomy, the shipped model with its allowance fitted on the other anatomy alone."""
    shipped, examples, models = shipped_model("residual", 3), real_examples(options), {}
    for anatomy in ("lung", "brain"):
        others = [name for name in COMMERCIAL_PAIRS if not name.startswith(anatomy)]
        models[anatomy] = replace(shipped, allowance=fit_allowance(shipped, examples, others))
        print(f"Allowance without the {anatomy}: {models[anatomy].allowance}\n")
    return models


def main() -> None:
    options = arguments(__doc__)
    models, pairs = left_out_models(options), list(real_pairs(options.data))
    examples, shipped = real_examples(options), shipped_model("residual", 3)
    work = partial(_reverse_points, options.cache)
    reverse = cached(options, "reversed", work, [(pairs[0], tool) for tool in TOOLS])
    rows, lung = [], []
    for pair, tool in product(pairs, TOOLS):
        transform = registered(pair, tool, options.cache)
        match = match_pair(pair.fixed, pair.moving, transform, model=models[pair.name.split()[0]])
        alone = match.report(pair.moving_points, space="moving")
        report = replace(
            alone, calibration=match.calibrate((pair.fixed_points, pair.moving_points))
        )
        before = np.nanmedian(report.calibration.measured)
        after = np.nanmedian(np.linalg.norm(alone.centres - pair.fixed_points, axis=1))
        left_out = as_shipped = "-"
        if alone.grade != "unreliable":
            inside = alone.contains(pair.fixed_points).mean()
            left_out = f"{100 * inside:.0f} ({np.nanmedian(ball_radii(alone)):.1f})"
            example = examples[pair.name, tool]
            distances, radii = score(
                shipped, Observation(example.offsets * example.spacing, None, example)
            )
            as_shipped = (
                f"{100 * np.mean(distances[:, AT_95] <= 1):.0f} ({np.median(radii[:, AT_95]):.1f})"
            )
        coverage, radius, constant = with_landmarks(report)
        calibrated = [f"{100 * coverage:.1f} ({radius:.1f})", f"{constant:.1f}"]
        errors = f"{before:.1f}, {after:.1f}"
        rows.append([pair.name, tool, errors, alone.grade, left_out, as_shipped, *calibrated])
        if pair.name == "lung":
            lung.append([tool, *lung_row(pair, transform, report, reverse[TOOLS.index(tool)])])
    header = ["Pair", "Registration", "Median error, and from our centre", "Grade"]
    header += ["Left out: % (radius)", "As shipped", f"With {GIVEN} landmarks", "Constant radius"]
    print_table(header, rows)
    print_table(["MAE, mm / Spearman", "Ours", "Inverse consistency", "Intensity difference"], lung)


if __name__ == "__main__":
    main()
