"""What the matches say at a point: candidate offsets, shapes of doubt, and their features."""

from dataclasses import dataclass

import numpy as np

from ...progress import Progress, part
from ..pair import lattice
from ..pair.registered import RegisteredPair
from .correspondence import Correspondence, correspond
from .fields import Field
from .stages import Measurement
from .starts import Start

CANDIDATES = ("forward", "backward", "half", "coarse", "regional", "pooled")
SHAPES = (
    "voxel",
    "ball",
    "peak",
    "wide_peak",
    "half_peak",
    "coarse_rivals",
    "half_rivals",
    "full_rivals",
    "variation",
    "wide_variation",
    "pooled",
    "from_backward",
    "from_first_backward",
    "from_half",
    "from_coarse",
    "from_regional",
    "from_pooled",
    "regional_from_pooled",
    "from_given",
    "given_from_pooled",
)
PAIR_FEATURES = (
    "likeness",
    "pooled_similarity",
    "typical_similarity",
    "typical_half_similarity",
    "typical_coarse_similarity",
    "typical_regional_similarity",
    "typical_regional_from_pooled",
    "typical_from_backward",
    "typical_from_first_backward",
    "typical_from_half",
    "typical_from_pooled",
    "typical_from_given",
    "typical_variation",
    "typical_coarse_rivals",
    "typical_pooled",
    "voxel_size",
    "voxel_elongation",
)
LOCAL_FEATURES = (
    "similarity",
    "wide_similarity",
    "backward_similarity",
    "half_similarity",
    "coarse_similarity",
    "structure",
    "seen",
    "backward_seen",
    "disagreement_nearby",
    "regional_similarity",
    *SHAPES[2:-2],
)
FEATURES = PAIR_FEATURES + LOCAL_FEATURES
NEGLIGIBLE = 0.05  # pixels; keeps logarithms of distances finite
BLUNT = 0.003  # the sharpness of a peak that no longer says anything
BODY_POINTS = 200


@dataclass(frozen=True)
class PointEvidence:
    """At n points of one pair, in grid pixels."""

    candidates: np.ndarray  # (n, CANDIDATES, d): offsets from the point to its anatomy
    shapes: np.ndarray  # (n, SHAPES, d, d): covariances, each right up to a factor
    features: np.ndarray  # (n, FEATURES)


@dataclass(frozen=True)
class PairEvidence:
    """What the pair's grade rests on."""

    start: Start
    features: np.ndarray  # (PAIR_FEATURES,)
    body: PointEvidence  # at points spread over the anatomy
    spacing: float  # mm to a pixel
    extent: float  # pixels across the fixed image


class Evidence:
    def __init__(self, pair: RegisteredPair, found: Correspondence) -> None:
        self._found, self._affine, self._voxel = found, pair.affine, pair.voxel_covariance()
        self._maps = _maps(found)
        points = pair.body_points(BODY_POINTS, np.random.default_rng(0))
        places = pair.grid.to_pixels(points), np.nan_to_num(pair.mapping(points))
        local = self._local(*places)[2]
        # Flat tissue fits no better when it is matched rightly, so it says little about the pair.
        weights = local["structure"] * local["seen"] + 1e-6
        deviations = np.log(np.linalg.eigvalsh(self._voxel)) / 2
        self._overall = {
            "likeness": found.likeness,
            "pooled_similarity": found.pooled.similarity,
            "voxel_size": deviations.mean(),
            "voxel_elongation": np.ptp(deviations),
        }
        for name, values in local.items():
            self._overall[f"typical_{name}"] = values @ weights / max(weights.sum(), 1e-6)
        sides = np.linalg.norm(pair.fixed_box.matrix[:-1, :-1], axis=0) * pair.fixed_box.size
        self.pair = PairEvidence(
            found.start,
            np.array([self._overall[name] for name in PAIR_FEATURES]),
            self.at(*places),
            pair.grid.spacing,
            float(np.sort(sides)[-2] / pair.grid.spacing),
        )

    def at(self, pixels: np.ndarray, mapped: np.ndarray) -> PointEvidence:
        """`mapped` is where the transform takes each pixel, in moving-space millimetres."""
        candidates, shapes, local = self._local(pixels, mapped)
        features = np.broadcast_arrays(*((self._overall | local)[name] for name in FEATURES))
        return PointEvidence(
            np.stack([candidates[name] for name in CANDIDATES], axis=1),
            np.stack([shapes[name] for name in SHAPES], axis=1),
            np.stack(features, axis=1),
        )

    def _local(self, pixels: np.ndarray, mapped: np.ndarray) -> tuple[dict[str, np.ndarray], ...]:
        unwarped = self._affine.pixels(mapped)
        (n, d), forward, backward = pixels.shape, self._found.forward, self._found.backward
        cell, move = forward.last.field.cell, forward.last.field.at(unwarped)
        pooled, pooled_covariance = self._found.pooled.at(pixels)
        moves = {
            "forward": move,
            "backward": backward.last.field.back(unwarped, move),
            "first_backward": backward.half.field.back(unwarped, move),
            "half": forward.half.field.at(unwarped),
            "coarse": forward.coarse.field.at(unwarped),
        }
        candidates = {name: unwarped - pixels + value for name, value in moves.items()}
        regional = self._found.regional
        candidates |= {"regional": regional.field.at(pixels), "pooled": pooled}
        candidates["given"] = np.zeros((n, d))
        sampled = lattice.sample_each(self._maps, cell, unwarped)
        shapes = {name: sampled.pop(name) for name in SHAPES if name in sampled}
        shapes |= {"pooled": pooled_covariance}
        for name, candidate in candidates.items():
            shapes[f"from_{name}"] = _outer(candidate - candidates["forward"])
            shapes[f"{name}_from_pooled"] = _outer(candidate - pooled)
        local = sampled | {name: _log_size(np.einsum("nii->n", s)) for name, s in shapes.items()}
        here = {"regional_similarity": regional.similarity}
        local |= lattice.sample_each(here, regional.field.cell, pixels)
        there = {"backward_similarity": backward.last.similarity, "backward_seen": backward.seen}
        local |= lattice.sample_each(there, cell, unwarped + move)
        for name, matrix in (("voxel", self._voxel), ("ball", np.eye(d))):
            shapes[name] = np.broadcast_to(matrix, (n, d, d))
        return candidates, shapes, local


def gather_evidence(pair: RegisteredPair, progress: Progress) -> Evidence:
    found = correspond(pair, part(progress, 0, 0.98))
    progress(0.98, "Weighing the evidence")
    return Evidence(pair, found)


def _maps(found: Correspondence) -> dict[str, np.ndarray]:
    """On the last stage's cells, in the unwarped moving image."""
    track = found.forward
    field, cells, d = track.last.field, track.seen.shape, track.seen.ndim

    def on_cells(stage: Measurement, values: np.ndarray, width: float) -> np.ndarray:
        return lattice.resize_linear(
            lattice.smooth(values, width, d), stage.field.cell, field.cell, cells
        )

    def looseness(stage: Measurement, width: float) -> np.ndarray:
        """Long in the directions that the peaks nearby leave open."""
        sharpness = np.moveaxis(on_cells(stage, stage.sharpness, width), (0, 1), (-2, -1))
        blunt = np.float32(BLUNT) * np.eye(d, dtype=np.float32)
        return np.moveaxis(np.linalg.inv(sharpness + blunt) * np.float32(0.1), (-2, -1), (0, 1))

    round_trip = field.then(found.backward.last.field).values
    return {
        "peak": looseness(track.last, 0.6),
        "wide_peak": looseness(track.last, 1.8),
        "half_peak": looseness(track.half, 1.5),
        "coarse_rivals": on_cells(track.coarse, track.coarse.spread, 0.5),
        "half_rivals": on_cells(track.half, track.half.spread, 0.5),
        "full_rivals": on_cells(track.full, track.full.spread, 0.5),
        "variation": _variation(field, 0.8),
        "wide_variation": _variation(field, 2.2),
        "similarity": lattice.smooth(track.last.similarity, 0.6, d),
        "wide_similarity": lattice.smooth(track.last.similarity, 2.0, d),
        "half_similarity": on_cells(track.half, track.half.similarity, 0.7),
        "coarse_similarity": on_cells(track.coarse, track.coarse.similarity, 0.7),
        "structure": lattice.smooth(track.structure, 0.6, d),
        "seen": lattice.smooth(track.seen, 1.0, d),
        "disagreement_nearby": lattice.smooth(_log_size(np.square(round_trip).sum(axis=0)), 1.2, d),
    }


def _variation(field: Field, width: float) -> np.ndarray:
    """The covariance of the displacements nearby: long along a sliding surface."""
    values, d = field.values.astype(float), len(field.values)
    mean = lattice.smooth(values, width, d)
    return lattice.smooth(values * values[:, None], width, d) - mean * mean[:, None]


def _outer(vectors: np.ndarray) -> np.ndarray:
    return vectors[:, None] * vectors[..., None]


def _log_size(squares: np.ndarray) -> np.ndarray:
    return np.log(np.abs(squares) + NEGLIGIBLE**2) / 2
