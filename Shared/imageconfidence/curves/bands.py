"""The confidence bands of a probability map."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Band:
    value: int
    name: str
    colour: tuple[float, float, float]  # red, green and blue, 0 to 1
    lowest: float  # probability


# The truth's boundary lies in the first four bands 95% of the time, and in the middle two 80%.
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
