"""What the methods see at points whose true error is known."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...progress import Progress, silent
from ..matching.evidence import PairEvidence, PointEvidence, gather_evidence
from ..pair.geometry import Geometry
from ..pair.registered import RegisteredPair
from ..pair.transforms import PointTransform, Transform
from ..paper.features import MEASURES, Similarities
from ..regions.status import OK


@dataclass(frozen=True)
class Example:
    """One matched pair with true offsets at some points, in grid pixels."""

    evidence: PointEvidence
    offsets: np.ndarray
    pair: PairEvidence


@dataclass(frozen=True)
class Observation:
    """What one pair with known errors gives each method."""

    errors: np.ndarray  # (n, d) in mm along the grid's axes
    similarities: np.ndarray | None  # (n, MEASURES)
    example: Example | None


def observe(
    pair: RegisteredPair,
    points: np.ndarray,
    truth: np.ndarray,
    methods: Sequence[str],
    progress: Progress = silent,
) -> Observation | None:
    """The evidence at fixed-space points whose anatomy truly lies at `truth`; None without any."""
    mapped, pixels, status = Geometry(pair).locate(points)
    usable = (status == OK) & np.isfinite(truth).all(axis=1)
    if not usable.any():
        return None
    pixels, spacing = pixels[usable], pair.grid.spacing
    offsets = pair.grid.to_pixels(truth[usable]) - pixels
    similarities = example = None
    if "paper" in methods:
        similarities = Similarities(pair, MEASURES, progress).at(pixels)
    if "residual" in methods:
        evidence = gather_evidence(pair, progress)
        example = Example(evidence.at(pixels, mapped[usable]), offsets, evidence.pair)
    return Observation(offsets * spacing, similarities, example)


def observe_simulated(
    pair: RegisteredPair,
    truth: Transform,
    count: int,
    rng: np.random.Generator,
    methods: Sequence[str],
    progress: Progress = silent,
) -> Observation | None:
    """At `count` random points of the anatomy. `truth` maps moving to fixed."""
    points = pair.body_points(count, rng)
    anatomy = PointTransform(truth, points.shape[1])(pair.mapping(points))
    return observe(pair, points, anatomy, methods, progress)
