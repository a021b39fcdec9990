"""Fitting the region network: maximum likelihood of the true offsets under Student's t."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import optimize

from ...progress import Progress, silent
from ..matching.evidence import SHAPES, PointEvidence
from ..residual.network import Design, RegionNetwork, blend
from .observations import Example

UNITS = 16
FREEDOM = 6.0
PENALTY = 1.0  # in pairs: how many pairs' worth of evidence holds a coefficient at its start
FREE = 0.01  # the share of it that holds an intercept


def joined(examples: Sequence[Example]) -> tuple[PointEvidence, np.ndarray]:
    parts = zip(*(vars(example.evidence).values() for example in examples), strict=True)
    return PointEvidence(*map(np.concatenate, parts)), np.vstack([e.offsets for e in examples])


def untrained(
    examples: Sequence[Example], features: Sequence[str], candidates: Sequence[str]
) -> RegionNetwork:
    """A start that knows only the scale of each feature."""
    design = Design.of(features, np.vstack([example.evidence.features for example in examples]))
    count = len(features) + 1
    hidden = np.random.default_rng(0).normal(0, 0.5 * count**-0.5, (count, UNITS))
    output = np.zeros((count + UNITS, len(candidates) + len(SHAPES)))
    output[count - 1, len(candidates) :] = -4
    return RegionNetwork(design, tuple(candidates), SHAPES, hidden, output)


def fit_network(
    start: RegionNetwork, examples: Sequence[Example], iterations: int, progress: Progress = silent
) -> RegionNetwork:
    """Moves away from `start` as far as the examples support."""
    evidence, truth = joined(examples)
    inputs, hidden, output = start.inputs(evidence), start.hidden, start.output
    held = np.ones_like(output)
    held[len(hidden) - 1] = FREE
    origin = np.append(hidden, output)
    penalty = PENALTY / len(examples) * np.append(np.ones_like(hidden), held)

    def network(flat: np.ndarray) -> RegionNetwork:
        first, second = np.split(flat, [hidden.size])
        return replace(
            start, hidden=first.reshape(hidden.shape), output=second.reshape(output.shape)
        )

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        progress(0.5, "Fitting the model")
        value, slope = loss(network(flat), inputs, truth)
        change = flat - origin
        return value + penalty @ change**2 / 2, slope + penalty * change

    settings = {"maxiter": iterations, "maxcor": 30}
    found = optimize.minimize(objective, origin, jac=True, method="L-BFGS-B", options=settings)
    return network(found.x.round(5))


def loss(
    network: RegionNetwork, inputs: PointEvidence, truth: np.ndarray
) -> tuple[float, np.ndarray]:
    """The mean negative log likelihood, and its gradient in the hidden and the output weights."""
    (n, d), design = truth.shape, inputs.features
    shares, factors, layer = network.weights(design)
    offsets, covariances = blend(shares, inputs.candidates), blend(factors, inputs.shapes)
    precisions = np.linalg.inv(covariances)
    pulls = np.einsum("nij,nj->ni", precisions, truth - offsets)
    squares = np.einsum("ni,ni->n", pulls, truth - offsets)
    value = np.linalg.slogdet(covariances)[1] + (FREEDOM + d) * np.log1p(squares / FREEDOM)
    robust = pulls * ((FREEDOM + d) / (FREEDOM + squares))[:, None]
    along = np.einsum("nki,ni->nk", inputs.candidates, robust)
    by_gates = shares * ((shares * along).sum(axis=1, keepdims=True) - along)
    by_covariance = (precisions - robust[:, None] * pulls[..., None]) / 2
    by_logs = factors * np.einsum("nkij,nij->nk", inputs.shapes, by_covariance)
    by_outputs = np.hstack([by_gates, by_logs]) / n
    units = slice(design.shape[1], None)
    by_units = by_outputs @ network.output[units].T * (1 - layer[:, units] ** 2)
    return value.mean() / 2, np.append(design.T @ by_units, layer.T @ by_outputs)
