"""Chains on free polygons, shaped (vertex, chain)."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from ..geometry import crossings, polygons
from ..mcmc.chains import accept
from .polygon_moves import Move

_PROBES = 32
_MOVES_PER_CHECK = 6
_SWEEPS_PER_DRAW = 6
SMALLEST_AREA = 4.0  # pixels


class Posterior(Protocol):
    def terms(self, curves: np.ndarray) -> np.ndarray:
        """The energy, as one term per vertex that depends on it and its neighbours alone."""
        ...


class PolygonChains:
    def __init__(
        self,
        posterior: Posterior,
        moves: Sequence[Move],
        curves: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        self.posterior, self.moves, self._rng = posterior, moves, rng
        self.curves = np.ascontiguousarray(curves, np.complex64)
        self.count: int = curves.shape[1]
        self.smallest_area = SMALLEST_AREA
        self.terms = posterior.terms(self.curves)
        typical = np.argsort(polygons.area(self.curves.T))[self.count // 2]
        self.probes = polygons.resample(self.curves[:, typical], _PROBES).astype(np.complex64)

    def apply(self, move: Move) -> np.ndarray:
        proposal = move.propose(self.curves, self._rng)
        terms = self.posterior.terms(proposal.curves)
        if proposal.blocks is None:
            log_ratio = (self.terms - terms).sum(axis=0) + proposal.log_hastings
            accepted = where = accept(log_ratio, self._rng)
        else:
            members = proposal.blocks == np.arange(proposal.blocks.max() + 1)[:, None]
            log_ratio = members.astype(np.float32) @ (self.terms - terms) + proposal.log_hastings
            accepted = accept(log_ratio, self._rng)
            where = accepted[proposal.blocks]
        self.curves = np.where(where, proposal.curves, self.curves)
        self.terms = np.where(where, terms, self.terms)
        return accepted

    def sweep(self, adapt: bool = False) -> None:
        """Moves drawn independently make a reversible kernel, so one check can undo them all."""
        curves, terms = self.curves, self.terms
        for choice in self._rng.integers(len(self.moves), size=_MOVES_PER_CHECK):
            accepted = self.apply(self.moves[choice])
            if adapt:
                self.moves[choice].step.adapt(accepted)
        valid = crossings.are_simple(self.curves.T)
        valid &= polygons.area(self.curves.T) > self.smallest_area
        if not valid.all():
            self.curves = np.where(valid, self.curves, curves)
            self.terms = np.where(valid, self.terms, terms)

    def advance(self) -> None:
        for _ in range(_SWEEPS_PER_DRAW):
            self.sweep()

    def draw(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        curves = self.curves.T
        return curves, self.terms.sum(axis=0), boundary_positions(curves, self.probes)


def boundary_positions(curves: np.ndarray, probes: np.ndarray) -> np.ndarray:
    """How far outside each probe each curve passes. Sliding vertices along it changes nothing."""
    centre = probes.mean()
    curves, probes = curves - centre, probes - centre
    lifted = np.stack([curves.real, curves.imag, -(abs(curves) ** 2) / 2], axis=1)
    nearest = (np.stack([probes.real, probes.imag, np.ones_like(probes.real)], 1) @ lifted).argmax(
        2
    )
    chain, count = np.arange(len(curves))[:, None], curves.shape[1]
    tangents = curves[chain, (nearest + 1) % count] - curves[chain, nearest - 1]
    return polygons.cross(curves[chain, nearest] - probes, polygons.unit(tangents))
