"""Simulated registrations with known truth, and what the benchmarks share to run them."""

import argparse
import pickle
import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from fitting.registration.sources import LIMBS
from imageconfidence.images import image_like
from imageconfidence.parallel import run_each
from imageconfidence.registration.pair.resampling import prepare_pair
from imageconfidence.registration.registrars import register_rigid
from imageconfidence.registration.simulation import Protocol, misalign, rigid_motion
from imageconfidence.registration.training.observations import Observation, observe_simulated

Outcome = TypeVar("Outcome")

# Floating / reference, as in the paper: (subject, reference modality, floating modality).
# The brain templates are averages with little texture, so real scans are used where there are any.
BRAINS_AND_LIMBS = ["templates"] * 5 + LIMBS
SETTINGS = {
    "MR/MR": [(subject, "t1", "t1") for subject in ["colin", "colin", "rire", *LIMBS]]
    + [("templates", "t1", "t2"), ("templates", "t1", "pd")],
    "CT/CT": [(subject, "ct", "ct") for subject in ["lung"] * 5 + LIMBS],
    "PET/PET": [(subject, "pet", "pet") for subject in BRAINS_AND_LIMBS],
    "CT/MR": [(subject, "t1", "ct") for subject in BRAINS_AND_LIMBS],
    "PET/MR": [(subject, "t1", "pet") for subject in BRAINS_AND_LIMBS],
    "PET/CT": [(subject, "ct", "pet") for subject in BRAINS_AND_LIMBS],
}


@dataclass(frozen=True)
class Condition:
    """How a pair is misaligned, and how the transform under test is made."""

    protocol: Protocol = Protocol(rotation=15)  # noqa: RUF009 - frozen
    transform: str = "true rigid"  # or "rigid" or "B-spline", found by registration
    offset: float = 0.0  # mm added to the transform, with a turn of a third as many degrees
    missing: bool = False  # a ball of the moving image is blank
    masked: bool = False  # only a random organ-like part of the fixed image is matched


def generator(*key: object) -> np.random.Generator:
    return np.random.default_rng(zlib.crc32(repr(key).encode()))


def simulate(
    images: Sequence[sitk.Image], condition: Condition, rng: np.random.Generator
) -> tuple[sitk.Image, sitk.Image, sitk.Transform, sitk.Transform]:
    """Fixed, moving, the transform under test, and the true moving-to-fixed transform."""
    fixed, moving = images
    if condition.missing:
        moving = with_hole(moving, rng)
    fixed, moving, truth = misalign(fixed, moving, condition.protocol, rng)
    transform = truth.GetNthTransform(0).GetInverse()
    if condition.transform == "rigid":
        transform = register_rigid(fixed, moving)
    elif condition.transform == "B-spline":
        transform = register_spline(fixed, moving, transform)
    if condition.offset:
        shift = rng.standard_normal(fixed.GetDimension())
        shift *= condition.offset / np.linalg.norm(shift)
        error = rigid_motion(fixed, rng.uniform(-1, 1) * condition.offset / 3, shift, rng)
        transform = sitk.CompositeTransform([transform, error])
    return fixed, moving, transform, truth


def observe_case(
    images: Sequence[sitk.Image], condition: Condition, rng: np.random.Generator
) -> Observation | None:
    try:
        fixed, moving, transform, truth = simulate(images, condition, rng)
    except RuntimeError:  # the registration left the overlap
        return None
    mask = random_mask(fixed, rng) if condition.masked else None
    pair = prepare_pair(fixed, moving, transform, mask)
    return observe_simulated(pair, truth, condition.protocol.points, rng, ["paper", "residual"])


def succeeded(observation: Observation) -> bool:
    """A registration has failed if its median error is over 10 mm."""
    return bool(np.median(np.linalg.norm(observation.errors, axis=1)) <= 10)


def with_hole(image: sitk.Image, rng: np.random.Generator) -> sitk.Image:
    values = sitk.GetArrayFromImage(image)
    centre = rng.uniform(0.35, 0.65, values.ndim)
    axes = np.ogrid[tuple(slice(0, 1, size * 1j) for size in values.shape)]
    distance = sum((axis - at) ** 2 for axis, at in zip(axes, centre, strict=True))
    values[distance < (0.11 if values.ndim == 2 else 0.17) ** 2] = np.percentile(values, 2)
    return image_like(values, image)


def random_mask(image: sitk.Image, rng: np.random.Generator) -> sitk.Image:
    """An oval near the middle, half the time cut down to its brighter or darker tissue."""
    values = ndimage.uniform_filter(sitk.GetArrayFromImage(image), 5)
    axes = np.ogrid[tuple(slice(0, 1, size * 1j) for size in values.shape)]
    inside = sum(((a - rng.uniform(0.4, 0.6)) / rng.uniform(0.15, 0.4)) ** 2 for a in axes) < 1
    if rng.random() < 0.5:
        values *= rng.choice([-1, 1])
        inside &= values > np.percentile(values[inside], 25)
    return image_like(inside.astype(np.uint8), image)


def register_spline(fixed: sitk.Image, moving: sitk.Image, start: sitk.Transform) -> sitk.Transform:
    spline = sitk.BSplineTransformInitializer(fixed, [4] * fixed.GetDimension())
    method = sitk.ImageRegistrationMethod()
    method.SetNumberOfWorkUnits(1)
    method.SetMetricAsMattesMutualInformation(24)
    method.SetMetricSamplingStrategy(method.RANDOM)
    method.SetMetricSamplingPercentage(min(4000 / fixed.GetNumberOfPixels(), 1), seed=1)
    method.SetInterpolator(sitk.sitkLinear)
    method.SetOptimizerAsLBFGSB(1e-7, 10, maximumNumberOfFunctionEvaluations=15)
    method.SetMovingInitialTransform(start)
    method.SetInitialTransform(spline, inPlace=True)
    method.Execute(fixed, moving)
    return sitk.CompositeTransform([start, spline])


def varied(condition: Condition, **protocol: float) -> Condition:
    return replace(condition, protocol=replace(condition.protocol, **protocol))


def arguments(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder of public images")
    parser.add_argument("cache", type=Path, help="keeps slow results; empty it after a code change")
    parser.add_argument("--workers", type=int, default=1)
    return parser.parse_args()


def cached(
    options: argparse.Namespace, name: str, work: Callable[..., Outcome], jobs: Iterable
) -> list[Outcome]:
    path = options.cache / f"{name.replace('/', '-').replace(' ', '_')}.pickle"
    if not path.exists():
        options.cache.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(list(run_each(work, jobs, options.workers))))
    return pickle.loads(path.read_bytes())


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
