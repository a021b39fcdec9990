"""The simulated pairs that the shipped models learn from.

Every source allows commercial use. The lung, Colin27, ICBM152 and SPM images are kept out, so that
they can test the result.
"""

import argparse
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from fitting.registration.cases import Condition, cached, generator, observe_case
from fitting.registration.sources import LIMBS, NODULES, PROSTATES, aligned_slices, aligned_volumes
from imageconfidence.images import image_like
from imageconfidence.registration.phantoms import phantom_pair
from imageconfidence.registration.simulation import Protocol
from imageconfidence.registration.training.observations import Observation

PAIRS = {2: 1500, 3: 300}
STRANGERS = {2: 100, 3: 90}  # further wrong subjects, of the kinds that are hardest to tell
MASKED = {2: 200, 3: 80}
FULL_SIZE = {2: 0, 3: 56}  # volumes are otherwise shrunk, to save time
WRONG_SUBJECT = 0.14
GROSS = 0.08
# (share, subjects, fixed modality, moving modality)
SOURCES = [
    (0.13, LIMBS, "t1", "t1"),
    (0.12, LIMBS, "ct", "ct"),
    (0.06, LIMBS, "pet", "pet"),
    (0.20, LIMBS, "t1", "ct"),
    (0.04, LIMBS, "t1", "pet"),
    (0.04, LIMBS, "ct", "pet"),
    (0.12, PROSTATES, "t2", "t2"),
    (0.06, NODULES, "ct", "ct"),
    (0.11, ["rire"], "t1", "t1"),
    (0.12, [f"phantom {seed}" for seed in range(20)], "", ""),
]


@dataclass(frozen=True)
class SimulatedPair:
    subjects: tuple[str, str]  # of the fixed and of the moving image
    modalities: tuple[str, str]
    condition: Condition
    observation: Observation | None


def corpus(options: argparse.Namespace, dimension: int) -> list[SimulatedPair]:
    work = partial(_case, options.data, dimension)
    cases = cached(options, f"corpus {dimension}d", work, range(PAIRS[dimension]))
    masked = range(PAIRS[dimension], PAIRS[dimension] + MASKED[dimension])
    cases += cached(options, f"masked {dimension}d", work, masked)
    work = partial(_full_size, options.data)
    cases += cached(options, f"full size {dimension}d", work, range(FULL_SIZE[dimension]))
    work = partial(_stranger, options.data, dimension)
    return cases + cached(options, f"strangers {dimension}d", work, range(STRANGERS[dimension]))


def _full_size(data: Path, index: int) -> SimulatedPair:
    """A limb at its own resolution, mostly CT against MR."""
    rng, subject = generator("full size", index), LIMBS[index % len(LIMBS)]
    modalities = [
        ("t1", "ct"),
        ("ct", "t1"),
        ("t1", "ct"),
        ("ct", "ct"),
        ("ct", "t1"),
        ("t1", "t1"),
        ("t1", "ct"),
    ][index % 7]
    images = aligned_volumes(data, subject, modalities, 1)
    protocol = Protocol(5, 10, rng.uniform(0.5, 5), rng.uniform(30, 100), rng.uniform(0, 0.02), 50)
    condition = Condition(protocol, offset=np.exp(rng.uniform(0, 3)))
    return SimulatedPair(
        (subject, subject), modalities, condition, observe_case(images, condition, rng)
    )


def _stranger(data: Path, dimension: int, index: int) -> SimulatedPair:
    """Two people scanned alike and registered well. A mirrored brain stands in for another's."""
    rng = generator("strangers", dimension, index)
    _, group, *modalities = SOURCES[[8, 8, 9, 0, 1, 1, 6, 3][index % 8]]
    first, second = rng.choice(group, 2, replace=len(group) == 1).tolist()
    images = _images(data, dimension, first, modalities, rng)
    if first == second:
        mirrored = sitk.GetArrayFromImage(images[1])[..., ::-1]
        images[1], second = image_like(mirrored, images[1]), f"{first} mirrored"
    else:
        images[1] = _laid_over(_images(data, dimension, second, modalities, rng)[1], images[0])
    protocol = Protocol(3, 5, rng.uniform(1, 4), rng.uniform(20, 50), rng.uniform(0, 0.03), 50)
    condition = Condition(protocol, str(rng.choice(["rigid", "B-spline"])))
    observation = observe_case(images, condition, rng)
    return SimulatedPair((first, second), (modalities[0], modalities[1]), condition, observation)


def _case(data: Path, dimension: int, index: int) -> SimulatedPair:
    rng = generator("corpus", dimension, index)

    def between(low: float, high: float) -> float:
        return float(np.exp(rng.uniform(np.log(low), np.log(high))))

    _, group, *modalities = SOURCES[rng.choice(len(SOURCES), p=[s[0] for s in SOURCES])]
    group = PROSTATES if dimension == 3 and group is NODULES else group
    subjects = [str(rng.choice(group))] * 2
    fate = rng.random()
    wrong = fate < WRONG_SUBJECT and len(group) > 1
    if wrong:
        subjects[1] = str(rng.choice([other for other in group if other != subjects[0]]))
    images = _images(data, dimension, subjects[0], modalities, rng)
    if wrong:
        images[1] = _laid_over(_images(data, dimension, subjects[1], modalities, rng)[1], images[0])
    if modalities[0] == modalities[1]:
        images = _rescanned(images, rng)
    if rng.random() < 0.5:
        images = images[::-1]

    unit = 1.0 if dimension == 2 else 1.5
    knots = between(10, 96) * unit
    warp = min(between(0.3, 9) * unit, knots / 5)
    protocol = Protocol(5 * unit, 15, warp, knots, between(0.004, 0.1), points=50)
    transform = str(rng.choice(["true rigid", "rigid", "B-spline"], p=[0.65, 0.2, 0.15]))
    transform = "rigid" if wrong and transform == "true rigid" else transform
    offset = between(0.3, 30) * unit if transform == "true rigid" else 0.0
    if fate > 1 - GROSS:
        transform, offset = "true rigid", rng.uniform(45, 80) * unit
    condition = Condition(
        protocol, transform, offset, rng.random() < 0.15, index >= PAIRS[dimension]
    )
    observation = observe_case(images, condition, rng)
    return SimulatedPair(
        (subjects[0], subjects[1]), (modalities[0], modalities[1]), condition, observation
    )


def _images(
    data: Path, dimension: int, subject: str, modalities: list[str], rng: np.random.Generator
) -> list[sitk.Image]:
    if subject.startswith("phantom"):
        return [phantom_pair(dimension, noise=0, seed=int(subject.split()[1])).fixed] * 2
    if dimension == 2:
        return aligned_slices(data, subject, (modalities[0], modalities[1]), rng)
    return aligned_volumes(data, subject, (modalities[0], modalities[1]), int(rng.choice([2, 3])))


def _laid_over(image: sitk.Image, other: sitk.Image) -> sitk.Image:
    """The image, moved so that its centre is the other's."""
    centres = [
        np.array(i.TransformContinuousIndexToPhysicalPoint([(n - 1) / 2 for n in i.GetSize()]))
        for i in (image, other)
    ]
    moved = sitk.Image(image)
    moved.SetOrigin((image.GetOrigin() + centres[1] - centres[0]).tolist())
    return moved


def _rescanned(images: list[sitk.Image], rng: np.random.Generator) -> list[sitk.Image]:
    """Make two copies of one scan differ as two scans do: in blur, texture, bias and contrast."""
    changed, blur, texture = [], rng.choice([0, 0, 0.7, 1.5, 3]), rng.choice([0, 0, 0.02, 0.05])
    for remap, image in zip((False, rng.random() < 0.35), images, strict=True):
        values = sitk.GetArrayFromImage(image).astype(np.float32)
        low, high = np.percentile(values, [0.5, 99.5])
        values = np.clip((values - low) / (high - low + 1e-9), 0, 1)
        if remap:
            values = np.interp(values, np.linspace(0, 1, 5), [0, *rng.uniform(0.15, 1, 4)])
        pixels = min(image.GetSpacing()) / np.array(image.GetSpacing()[::-1])
        values = ndimage.gaussian_filter(values, blur * rng.uniform(0.5, 1) * pixels)
        mottle = ndimage.gaussian_filter(rng.standard_normal(values.shape), 2 * pixels)
        ramp = np.linspace(-1, 1, values.shape[-1]) * rng.uniform(-0.2, 0.2)
        values = values * (1 + ramp) + np.sqrt(np.abs(values)) * texture * mottle / mottle.std()
        changed.append(image_like(values.astype(np.float32), image))
    return changed
