"""The simulated pairs that the shipped residual models learn from.

Every source allows commercial use. No landmark, and no image of the sets that judge the product,
is used, except that one scan of the first lung pair is the only lung that may be.
"""

import argparse
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from fitting.registration.cases import generator, random_mask
from fitting.registration.motion import between, deformable_registration, deformation, rigid
from fitting.registration.scanners import Scanner, recoloured, with_changes, with_uptake
from fitting.registration.sources import ABDOMENS, LIMBS, PICTURES, PROSTATES, patches
from fitting.runs import cached
from imageconfidence.errors import InputError
from imageconfidence.registration.matching.fields import Field
from imageconfidence.registration.pair.resampling import prepare_pair
from imageconfidence.registration.phantoms import phantom_pair
from imageconfidence.registration.training.observations import Example, observe_simulated

PAIRS = {2: 2400, 3: 640}
STRANGERS = {2: 480, 3: 160}  # further pairs, of two subjects wherever a source has two
BATCH = 80  # pairs to a file of the cache
POINTS = {2: 40, 3: 100}
BORDER = 10  # pixels cut off all round, so that anatomy can move into view
WRONG_SUBJECT, GROSS = 0.1, 0.03
PHANTOMS = [f"phantom {seed}" for seed in range(10, 30)]
# (share in 2D, in 3D, subjects, the two modalities, least and greatest pixel in mm)
SOURCES = [
    (0.14, 0.22, ABDOMENS, ("ct", "ct"), (1.3, 3.0)),
    (0.08, 0.14, ["lung"], ("ct", "ct"), (1.4, 2.5)),
    (0.06, 0.07, LIMBS, ("t1", "t1"), (1.0, 2.5)),
    (0.05, 0.06, LIMBS, ("ct", "ct"), (1.0, 2.5)),
    (0.02, 0.03, LIMBS, ("pet", "pet"), (2.0, 3.3)),
    (0.06, 0.08, LIMBS, ("t1", "ct"), (1.3, 3.0)),
    (0.01, 0.02, LIMBS, ("t1", "pet"), (2.5, 3.3)),
    (0.03, 0.12, LIMBS, ("ct", "pet"), (2.5, 3.3)),
    (0.12, 0.12, PROSTATES, ("t2", "t2"), (0.6, 1.5)),
    (0.05, 0.06, ["rire"], ("t1", "t1"), (1.3, 2.5)),
    (0.08, 0.08, PHANTOMS, ("", ""), (1.0, 2.0)),
    (0.30, 0.00, PICTURES, ("", ""), (1.0, 2.0)),
]


@dataclass(frozen=True)
class SimulatedPair:
    subjects: tuple[str, str]  # of the fixed and of the moving image
    kind: str
    example: Example

    @property
    def is_one_subject(self) -> bool:
        return self.subjects[0] == self.subjects[1]

    @property
    def anatomy(self) -> str:
        return self.subjects[0].split()[0]


def corpus(options: argparse.Namespace, dimension: int) -> list[SimulatedPair]:
    work, pairs = partial(_simulated, options.data, dimension), []
    for first in range(0, PAIRS[dimension] + STRANGERS[dimension], BATCH):
        pairs += cached(options, f"corpus {dimension}d {first}", work, range(first, first + BATCH))
    pairs += cached(
        options, f"whole phantoms {dimension}d", partial(_whole, dimension), range(BATCH)
    )
    return [pair for pair in pairs if pair]


def _whole(d: int, index: int) -> SimulatedPair | None:
    """Uncut phantoms. Two subjects of these have one outline, and differ only inside it."""
    rng = generator("whole", d, index)
    seeds = 1000 + 2 * index, 1000 + 2 * index + index % 2
    is_multimodal = bool(rng.random() < 0.4)
    settings = {
        "warp": rng.uniform(1, 5),
        "multimodal": is_multimodal,
        "noise": between(rng, 0.01, 0.06),
    }
    one, other = (phantom_pair(d, seed=seed, **settings) for seed in seeds)
    pair = prepare_pair(one.fixed, other.moving, other.transform)
    observed = observe_simulated(pair, other.truth, POINTS[d], rng, ["residual"])
    subjects = f"phantom {seeds[0]}", f"phantom {seeds[1]}"
    return SimulatedPair(subjects, "recoloured" if is_multimodal else "/", observed.example)


def _simulated(data: Path, d: int, index: int) -> SimulatedPair | None:
    rng = generator("corpus", d, index)
    *_, group, modalities, pixels = SOURCES[rng.choice(len(SOURCES), p=[s[d - 2] for s in SOURCES])]
    subjects, fate = [str(rng.choice(group))] * 2, rng.random()
    if (fate < WRONG_SUBJECT or index >= PAIRS[d]) and len(group) > 1:
        alike = [other for other in group if other.split()[0] == subjects[0].split()[0]]
        subjects[1] = str(rng.choice([other for other in alike if other != subjects[0]]))
    across = (
        between(rng, 128, 300) if d == 2 else rng.choice([56, 64, 72, 96], p=[0.4, 0.3, 0.2, 0.1])
    )
    largest = (across * np.exp(rng.uniform(-0.2, 0.2, d))).astype(int) + 2 * BORDER
    # Neighbouring slices differ as serial sections do.
    apart = rng.choice([0, 0, 1, 2, 4]) if d == 2 and modalities[0] == modalities[1] else 0
    pixel = between(rng, *pixels)
    tissues = patches(data, subjects, modalities, pixel, largest, BORDER, apart, rng)
    kind, change = "/".join(modalities), rng.random()
    if modalities[0] == modalities[1] and change < 0.3:
        kind = "recoloured" if change < 0.2 else "uptake"
        tissues[1] = (recoloured if change < 0.2 else with_uptake)(tissues[1], rng)
    if rng.random() < 0.3:
        tissues[1] = with_changes(tissues[1], rng)
    scanners = [Scanner.random(d, rng) for _ in range(2)]
    if kind == "uptake" or "pet" in modalities:
        scanners[1] = replace(scanners[1], voxel=np.array([*[rng.uniform(1, 2)] * 2, 1][:d]))
    if "pet" in modalities:  # these are noisy as they come, and their pixels are large
        scanners = [Scanner(np.minimum(s.voxel, scanners[1].voxel), 0, 0.002, 0) for s in scanners]
    elif kind != "uptake" and rng.random() < 0.7:
        scanners[1] = scanners[0]
    if rng.random() < 0.5:
        tissues, scanners = tissues[::-1], scanners[::-1]

    shape = tissues[0].shape
    # A functional image is mostly taken on the same couch as its anatomy.
    bent, most = (0.5, 2.0) if kind.endswith("t/pet") or kind == "uptake" else (0.85, 3.0 * (6 - d))
    truth = np.zeros((d, *shape), np.float32)
    if rng.random() < bent:
        truth += deformation(shape, between(rng, most / 12, most), rng)
    deformable = rng.random() < 0.4
    if fate > 1 - GROSS:
        truth += rigid(shape, between(rng, 5, 40), between(rng, 20, 120), rng)
    else:
        offset = between(rng, 0.3, 6 if deformable else 3 * most)
        truth += rigid(shape, offset, min(offset * rng.uniform(0, 1) ** 2, 12), rng)
    moved = ndimage.map_coordinates(tissues[1], np.indices(shape) + truth, order=1, mode="nearest")
    inner = (slice(BORDER, -BORDER),) * d
    fixed, moving = (
        s.scan(v[inner], rng) for s, v in zip(scanners, (tissues[0], moved), strict=True)
    )
    truth = truth[:, *inner]
    transform: sitk.Transform | partial = sitk.TranslationTransform(d)
    if deformable and fate <= 1 - GROSS:
        transform = partial(_through, deformable_registration(truth, rng))
    mask = random_mask(fixed, rng) if rng.random() < 0.1 else None
    try:
        pair = prepare_pair(fixed, moving, transform, mask)
    except InputError:  # a blank patch
        return None
    anatomy = partial(_through, Field(truth, 1))
    observed = observe_simulated(pair, anatomy, POINTS[d], rng, ["residual"])
    if observed is None or observed.example is None:
        return None
    return SimulatedPair(
        (subjects[0], subjects[1]), kind + " apart" * bool(apart), observed.example
    )


def _through(field: Field, points: np.ndarray) -> np.ndarray:
    return points + field.at(points)
