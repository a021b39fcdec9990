"""One rigid motion from all cells together, for images that share too little to match locally."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ...progress import Tick
from ..pair import lattice
from .peaks import local_quadratics
from .similarity import offsets
from .stages import Stage

NEWTON_STEPS = 8
TURNING = 0.3  # resistance to a turn, as a share of the images' own: weak pairs rarely show one
CLUSTER = 3  # cells across a group whose errors are not independent


@dataclass(frozen=True)
class RigidResidual:
    """A shift and small turns. The covariance is from how the parts of the image disagree."""

    centre: np.ndarray
    lever: float  # pixels at which a turn's parameter is its displacement
    parameters: np.ndarray
    covariance: np.ndarray
    similarity: float

    def at(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Displacements (n, d) and their covariances (n, d, d)."""
        design = _design((pixels - self.centre) / self.lever)
        return design @ self.parameters, design @ self.covariance @ design.swapaxes(1, 2)


def pool_rigid(
    scores: np.ndarray, structure: np.ndarray, stage: Stage, shift: np.ndarray, tick: Tick
) -> RigidResidual:
    """From a stage's similarities around `shift`, and how much each cell shows."""
    d, cells, weights = len(shift), structure.shape, structure.ravel() + 1e-9
    pixels = lattice.rows(lattice.nodes(cells, stage.cell))
    centre = np.average(pixels, axis=0, weights=weights)
    lever = float(np.sqrt(np.average(np.square(pixels - centre).sum(axis=1), weights=weights))) + 1
    design = _design((pixels - centre) / lever)
    count = design.shape[2]
    totals = scores.reshape(-1, len(pixels)).sum(axis=1)
    parameters = np.zeros(count)
    parameters[:d] = offsets(stage.radius, d)[:, totals.argmax()]
    for _ in range(NEWTON_STEPS):
        tick()
        moves = design @ parameters
        origins, slopes, curvatures = local_quadratics(scores, moves)
        slopes = slopes - np.einsum("nij,nj->ni", curvatures, np.clip(moves - origins, -1, 1))
        pulls = np.einsum("ni,nik->nk", slopes, design)
        stiffness = np.tensordot(design, curvatures @ design, ((0, 1), (0, 1)))
        values, vectors = np.linalg.eigh(stiffness)
        values = np.maximum(values, 0.02 * np.abs(values).max() + 1e-6)
        prior = TURNING * values.mean() * (np.arange(count) >= d) / d
        inverse = np.linalg.inv((vectors * values) @ vectors.T + np.diag(prior))
        parameters += np.clip(0.7 * inverse @ (pulls.sum(axis=0) - prior * parameters), -0.5, 0.5)
    clusters = np.stack([lattice.pool(pull.reshape(cells), CLUSTER).ravel() for pull in pulls.T])
    influence = inverse @ clusters * CLUSTER**d * stage.shrink
    parameters *= stage.shrink
    parameters[:d] += shift
    similarity = float(totals.max() / weights.sum())
    return RigidResidual(centre, lever, parameters, influence @ influence.T, similarity)


def _design(places: np.ndarray) -> np.ndarray:
    """(n, d, parameters): how each place moves with the shifts and the turns."""
    n, d = places.shape
    planes = list(combinations(range(d), 2))
    design = np.zeros((n, d, d + len(planes)))
    design[:, :, :d] = np.eye(d)
    for column, (first, second) in enumerate(planes, start=d):
        design[:, first, column], design[:, second, column] = -places[:, second], places[:, first]
    return design
