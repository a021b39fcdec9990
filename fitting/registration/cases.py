"""Simulated registrations with known truth."""

import zlib
from collections.abc import Sequence

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from fitting.registration.sources import LIMBS
from imageconfidence.images import image_like
from imageconfidence.registration.pair.resampling import prepare_pair
from imageconfidence.registration.registrars import register_rigid
from imageconfidence.registration.simulation import Protocol, misalign
from imageconfidence.registration.training.observations import Observation, observe_simulated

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


def generator(*key: object) -> np.random.Generator:
    return np.random.default_rng(zlib.crc32(repr(key).encode()))


def observe_registered(
    images: Sequence[sitk.Image], protocol: Protocol, methods: list[str], rng: np.random.Generator
) -> Observation | None:
    """Misaligned by the protocol, then registered rigidly."""
    fixed, moving, truth = misalign(images[0], images[1], protocol, rng)
    try:
        transform = register_rigid(fixed, moving)
    except RuntimeError:  # the registration left the overlap
        return None
    pair = prepare_pair(fixed, moving, transform)
    return observe_simulated(pair, truth, protocol.points, rng, methods)


def succeeded(observation: Observation) -> bool:
    """A registration has failed if its median error is over 10 mm."""
    return bool(np.median(np.linalg.norm(observation.errors, axis=1)) <= 10)


def random_mask(image: sitk.Image, rng: np.random.Generator) -> sitk.Image:
    """An oval near the middle, half the time cut down to its brighter or darker tissue."""
    values = ndimage.uniform_filter(sitk.GetArrayFromImage(image), 5)
    axes = np.ogrid[tuple(slice(0, 1, size * 1j) for size in values.shape)]
    inside = sum(((a - rng.uniform(0.4, 0.6)) / rng.uniform(0.15, 0.4)) ** 2 for a in axes) < 1
    if rng.random() < 0.5:
        values *= rng.choice([-1, 1])
        inside &= values > np.percentile(values[inside], 25)
    return image_like(inside.astype(np.uint8), image)
