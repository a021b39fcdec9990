"""Fitting the residual model to pairs whose true errors are known."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from ...folds import folds_of
from ...progress import Progress, silent
from ..regions.ellipsoids import gaussian_radius, mahalanobis
from ..residual.model import LEVELS, Allowance, ResidualModel, regime_of
from .network_fit import fit_network
from .observations import Example

ITERATIONS = 60  # enough from the shipped coefficients


def fit_regions(
    start: ResidualModel,
    examples: Sequence[Example],
    groups: Sequence[int] | None = None,
    progress: Progress = silent,
) -> ResidualModel:
    """Centres and shapes, shrunk towards `start`, with radii from groups left out of the fit.

    A group is a subject; by default each pair is its own.
    """
    start = replace(start, allowance=Allowance())
    folds = folds_of(range(len(examples)) if groups is None else groups)

    def fitted(chosen: np.ndarray) -> ResidualModel:
        networks = dict(start.networks)
        for name, network in start.networks.items():
            if own := [e for e in compress(examples, chosen) if regime_of(e.pair) == name]:
                networks[name] = fit_network(network, own, ITERATIONS, progress)
        return replace(start, networks=networks)

    scores = []
    for fold in np.unique(folds):
        model = fitted(folds != fold) if folds.any() else start
        scores += [scores_of(model, example) for example in compress(examples, folds == fold)]
    return fitted(folds >= 0).with_radii(conformal_radii(np.concatenate(scores)))


def scores_of(model: ResidualModel, example: Example) -> np.ndarray:
    """The Mahalanobis distance of the truth from each region's centre."""
    offsets, covariances, _ = model.regions(example.evidence, example.pair)
    return mahalanobis(example.offsets - offsets, covariances)


def conformal_radii(scores: np.ndarray) -> np.ndarray:
    """For LEVELS. Past the largest score they grow as a Gaussian's would."""
    pooled = np.sort(scores) + 1e-9
    ranks = np.ceil((len(pooled) + 1) * LEVELS).astype(int)
    highest = gaussian_radius(len(pooled) / (len(pooled) + 1), 2)
    beyond = np.maximum(gaussian_radius(LEVELS, 2) / highest, 1)
    return pooled[np.minimum(ranks, len(pooled)) - 1] * beyond
