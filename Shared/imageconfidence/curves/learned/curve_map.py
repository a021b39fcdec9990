"""From a chain's state to a curve.

The state is an offset on each of the last stage's columns, and a smooth Gaussian field for the
errors that a whole stretch shares. Together they give each vertex a normal score, and the vertex
lies at that quantile of the marginal net's answer.
"""

import numpy as np
from scipy import special

from ..inputs.constraints import Splice
from .columns import OFFSETS, REACH, STEP, along
from .marginal_net import MarginalPass
from .network import Weights
from .reading import Reading

SCORES = np.linspace(-3.6, 3.6, 37)
SHARED_KINDS = 4  # the prior's smoothest kernels
MODES = 16  # of the smooth field


class CurveMap:
    def __init__(self, reading: Reading, net: Weights, shared: np.ndarray) -> None:
        """`shared` is the share of the scores' variance that each smooth kernel has."""
        self._reading, stage = reading, reading.last
        given, marginals = stage.input, stage.approximation.marginals
        # The normal score of each edge between two cells.
        edges = np.cumsum(np.pad(marginals, ((0, 0), (1, 0))), axis=1)
        self._scores = special.ndtri(np.clip(edges, 1e-4, 1 - 1e-4)).astype(np.float32)
        self._scores[~np.isnan(given.pins)] = 0
        self._own = np.float32(np.sqrt(1 - shared.sum()))
        variances, modes = np.linalg.eigh(np.tensordot(shared, given.kernels[:SHARED_KINDS], 1))
        self.modes = modes[:, -MODES:].astype(np.float32)
        self._colour = (modes * np.sqrt(np.abs(variances))).T[-MODES:].astype(np.float32)

        levels = special.ndtr(SCORES)
        self._table = reading.points(MarginalPass(net, reading.input).quantiles(levels))
        if np.isfinite(reading.pin_distance).any():
            # Beside a pin, the stage's own posterior takes over, as that passes through it.
            between = np.append(OFFSETS, REACH + STEP) - STEP / 2
            offsets = np.array([np.interp(levels, row, between) for row in edges]).T
            pinned = given.columns.points(np.where(np.isnan(given.pins), offsets, given.pins))
            nearness = np.exp(-(reading.pin_distance[:, None] ** 2))
            self._table += nearness * (reading.at_vertices(pinned.T) - self._table)
        count, vertices = given.columns.count, np.arange(reading.count + 1)
        numbers = np.append(reading.numbers, count)
        places = [
            np.interp(given.columns.locate(path)[0] % count, numbers, vertices)
            for path in reading.problem.paths
        ]
        self.splice = Splice(reading.count, reading.problem.paths, places)

    def points(self, offsets: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """Vertices before the splice, from offsets (sample, column) and noise (sample, MODES)."""
        scores = self._own * along(self._scores, (offsets + REACH) / STEP + 0.5)
        scores = self._reading.at_vertices((scores + noise @ self._colour).T).T
        return along(self._table, (scores - SCORES[0]) / (SCORES[1] - SCORES[0]))
