"""A classifier of pairs whose matches mean nothing: two subjects, or a failed registration."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ...files.models import Content, checked_array
from ..matching.evidence import FEATURES, PAIR_FEATURES, PairEvidence

# Chance fits everywhere about equally. True matches are excellent in places.
SPREAD_OF = (
    *("similarity", "wide_similarity", "half_similarity", "coarse_similarity"),
    *("regional_similarity", "structure", "peak", "full_rivals", "half_rivals", "coarse_rivals"),
    *("from_backward", "from_half", "variation", "wide_variation", "disagreement_nearby"),
)
PERCENTILES = (15, 50, 85)
NAMES = (*PAIR_FEATURES, *(f"{name}_{p}" for p in PERCENTILES for name in SPREAD_OF))


def described(pair: PairEvidence) -> np.ndarray:
    """In the order of NAMES."""
    local = pair.body.features[:, [FEATURES.index(name) for name in SPREAD_OF]]
    return np.append(pair.features, np.percentile(local, PERCENTILES, axis=0))


@dataclass(frozen=True)
class FailureNetwork:
    hidden: np.ndarray  # (NAMES + 1, units); the last row is the intercept, as in the next
    output: np.ndarray  # (units + 1,)
    features: tuple[str, ...] = NAMES

    def log_odds(self, pair: PairEvidence) -> float:
        if not len(pair.body.features):
            return np.inf
        units = np.tanh(np.append(described(pair), 1) @ self.hidden)
        return float(np.append(units, 1) @ self.output)

    @classmethod
    def from_json(cls, content: Content) -> Self:
        if tuple(content["features"]) != NAMES:
            raise ValueError
        units = len(content["output"]) - 1
        hidden = checked_array(content["hidden"], (len(NAMES) + 1, units))
        return cls(hidden, checked_array(content["output"], (units + 1,)))
