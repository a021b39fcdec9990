"""The samples of one closed contour."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..geometry import polygons
from ..inputs.rings import Ring
from ..inputs.stack import Stack
from ..mcmc.diagnostics import Convergence
from .clusters import Cluster, find_clusters


@dataclass(frozen=True)
class SampledContour:
    stack: Stack
    ring: Ring
    points: np.ndarray  # (sample, vertex), in the plane, single precision
    fixed: np.ndarray  # which vertices belong to pins and stretches
    fixed_points: np.ndarray  # those vertices, exactly
    energies: np.ndarray
    probes: np.ndarray  # places on a typical curve
    positions: np.ndarray  # (sample, probe): how far outside it each curve passes, mm
    convergence: Convergence
    roughness: float | None = None  # mm, as stated or estimated
    extents: np.ndarray | None = None  # which of several each sample has

    @property
    def label(self) -> int:
        return self.ring.label

    @property
    def index(self) -> int:
        return self.ring.index

    @property
    def is_hole(self) -> bool:
        return self.ring.is_hole

    @property
    def outline(self) -> np.ndarray:
        """What the samples started from, shaped (n, d), in mm."""
        return self.stack.to_world(self.ring.polygon, self.index)

    @cached_property
    def curves(self) -> np.ndarray:
        """Shaped (sample, n, d), in mm."""
        return self._in_world(self.points)

    def most_likely(self, count: int = 2) -> np.ndarray:
        """The best samples first, shaped (count, n, d), in mm."""
        return self._in_world(self.points[np.argsort(self.energies)[:count]])

    def _in_world(self, points: np.ndarray) -> np.ndarray:
        exact = points.astype(complex)
        exact[:, self.fixed] = self.fixed_points
        return self.stack.to_world(exact, self.index)

    @cached_property
    def areas(self) -> np.ndarray:
        return polygons.area(self.points).astype(float)

    @cached_property
    def corners(self) -> np.ndarray:
        """Of the box that holds every sample."""
        x, y = self.points.real, self.points.imag
        return np.array([complex(x.min(), y.min()), complex(x.max(), y.max())])

    @cached_property
    def clusters(self) -> list[Cluster]:
        return find_clusters(self.positions, self.stack.pixel, self.extents)

    def subset(self, members: np.ndarray) -> "SampledContour":
        chosen = {
            name: getattr(self, name)[members] for name in ("points", "energies", "positions")
        }
        extents = None if self.extents is None else self.extents[members]
        return replace(self, extents=extents, **chosen)

    @cached_property
    def lengths(self) -> np.ndarray:
        sides = abs(polygons.edges(self.probes))
        return (sides + np.roll(sides, 1)) / 2

    @property
    def length(self) -> float:
        return float(self.lengths.sum())

    @cached_property
    def spreads(self) -> np.ndarray:
        """Standard deviations from Gini's mean difference, which a rare mode does not inflate."""
        count = len(self.positions)
        ranks = (2 * np.arange(count) + 1 - count) / count**2
        return np.sqrt(np.pi) * ranks @ np.sort(self.positions, axis=0)

    @property
    def doubt(self) -> float:
        """The boundary's spread, summed along it: mm²."""
        return float(self.lengths @ self.spreads)
