"""A small network that blends the candidate offsets, and sums the shapes into a covariance."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from ...files.models import Content, checked_array
from ..matching.evidence import CANDIDATES, FEATURES, SHAPES, PointEvidence

FEATURE_LIMIT = 3.5  # deviations; nothing is extrapolated further from the training data


@dataclass(frozen=True)
class Design:
    """Which features a model reads, and their spread in its training data."""

    features: tuple[str, ...]
    means: np.ndarray
    deviations: np.ndarray

    @classmethod
    def of(cls, features: Sequence[str], rows: np.ndarray) -> Self:
        chosen = rows[:, _positions(features, FEATURES)]
        return cls(tuple(features), chosen.mean(axis=0), chosen.std(axis=0) + 1e-3)

    def matrix(self, rows: np.ndarray) -> np.ndarray:
        """From rows in the order of FEATURES: those chosen, standardised, and a column of ones."""
        scaled = (rows[:, _positions(self.features, FEATURES)] - self.means) / self.deviations
        return np.column_stack([np.clip(scaled, -FEATURE_LIMIT, FEATURE_LIMIT), np.ones(len(rows))])

    @classmethod
    def from_json(cls, content: Content) -> Self:
        shape = (len(_positions(content["features"], FEATURES)),)
        return cls(
            tuple(content["features"]),
            checked_array(content["means"], shape),
            checked_array(content["deviations"], shape, positive=True),
        )


@dataclass(frozen=True)
class RegionNetwork:
    design: Design
    candidates: tuple[str, ...]
    shapes: tuple[str, ...]
    hidden: np.ndarray  # (features + 1, units); the last row is the intercept
    output: np.ndarray  # (features + 1 + units, candidates + shapes): their log weights

    def inputs(self, evidence: PointEvidence) -> PointEvidence:
        """The part of the evidence that it reads, with the design matrix as features."""
        return PointEvidence(
            evidence.candidates[:, _positions(self.candidates, CANDIDATES)],
            evidence.shapes[:, _positions(self.shapes, SHAPES)],
            self.design.matrix(evidence.features),
        )

    def weights(self, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The candidates' shares, the shapes' factors, and the layer that they come from."""
        layer = np.hstack([matrix, np.tanh(matrix @ self.hidden)])
        gates, logs = np.split(layer @ self.output, [len(self.candidates)], axis=1)
        return special.softmax(gates, axis=1), np.exp(np.clip(logs, -16, 8)), layer

    def regions(self, evidence: PointEvidence) -> tuple[np.ndarray, np.ndarray]:
        """Offsets (n, d) and covariances (n, d, d), in pixels."""
        inputs = self.inputs(evidence)
        shares, factors, _ = self.weights(inputs.features)
        return blend(shares, inputs.candidates), blend(factors, inputs.shapes)

    def scaled(self, factor: float) -> Self:
        """With every region `factor` times as large."""
        output = self.output.copy()
        output[len(self.hidden) - 1, len(self.candidates) :] += 2 * np.log(factor)
        return replace(self, output=output)

    @classmethod
    def from_json(cls, content: Content) -> Self:
        design, units = Design.from_json(content["design"]), len(content["hidden"][0])
        candidates, shapes = tuple(content["candidates"]), tuple(content["shapes"])
        rows = len(design.features) + 1
        outputs = len(_positions(candidates, CANDIDATES) + _positions(shapes, SHAPES))
        hidden = checked_array(content["hidden"], (rows, units))
        output = checked_array(content["output"], (rows + units, outputs))
        return cls(design, candidates, shapes, hidden, output)


def blend(weights: np.ndarray, parts: np.ndarray) -> np.ndarray:
    """(n, k) and (n, k, ...) summed over k."""
    return np.einsum("nk,nk...->n...", weights, parts)


def _positions(names: Sequence[str], known: Sequence[str]) -> list[int]:
    """Raises ValueError for an unknown name, or for none."""
    if not names:
        raise ValueError
    return [known.index(name) for name in names]
