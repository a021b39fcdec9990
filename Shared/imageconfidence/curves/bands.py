"""The confidence bands of a probability map."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce

import numpy as np


@dataclass(frozen=True)
class Band:
    value: int
    name: str
    colour: tuple[float, float, float]  # red, green and blue, 0 to 1
    lowest: float  # probability


# The first four bands should hold 95% of the true boundary's length, and the middle two 80%.
# That is not the chance that the whole boundary lies in them, which is far lower.
BANDS = (
    Band(1, "Unlikely inside (2.5-10%)", (0.27, 0.46, 0.85), 0.025),
    Band(2, "Possibly inside (10-50%)", (0.35, 0.80, 0.90), 0.1),
    Band(3, "Probably inside (50-90%)", (1.00, 0.88, 0.35), 0.5),
    Band(4, "Very likely inside (90-97.5%)", (0.98, 0.58, 0.22), 0.9),
    Band(5, "Almost surely inside (97.5-100%)", (0.84, 0.22, 0.18), 0.975),
)


def band_values(probability: np.ndarray) -> np.ndarray:
    values = np.zeros(probability.shape, np.uint8)
    for band in BANDS:
        values += probability >= np.float32(band.lowest)
    return values


def merged(bands: Iterable[np.ndarray]) -> np.ndarray:
    """Where structures meet or nest, each voxel shows the band that is most in doubt."""
    doubt = np.array([0, 2, 4, 5, 3, 1], np.uint8)  # by band value
    return reduce(lambda one, other: np.where(doubt[other] > doubt[one], other, one), bands)
