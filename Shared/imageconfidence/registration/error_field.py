"""The regions at every node of a lattice over the pair, from which maps and findings are made."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .defaults import LEVEL
from .pair import lattice
from .pair.grid import WorkingGrid
from .report import ErrorReport

NODES = 70_000
MAPS: dict[str, Callable[[ErrorReport, float], np.ndarray]] = {
    "error": lambda report, level: report.errors,
    "bound": lambda report, level: report.bounds(level),
    "variance": lambda report, level: report.variances(level),
}


def step_over(grid: WorkingGrid) -> int:
    return int(np.ceil((np.prod(grid.shape) / NODES) ** (1 / grid.dimension)))


def node_points(grid: WorkingGrid) -> np.ndarray:
    """In fixed space. A node past the last pixel stands on it."""
    step = step_over(grid)
    pixels = lattice.rows(lattice.nodes(lattice.lattice_shape(grid.shape, step), step))
    return grid.to_world(np.minimum(pixels, np.array(grid.shape) - 1))


@dataclass(frozen=True)
class ErrorField:
    grid: WorkingGrid
    report: ErrorReport  # at `node_points`

    @property
    def step(self) -> int:
        return step_over(self.grid)

    def on_lattice(self, values: np.ndarray) -> np.ndarray:
        """(nodes, ...) as (..., *lattice)."""
        shape = lattice.lattice_shape(self.grid.shape, self.step)
        return np.moveaxis(values, 0, -1).reshape(*values.shape[1:], *shape)

    def known(self, level: float = LEVEL) -> np.ndarray:
        return self.on_lattice(self.report.has_region(level))

    def map(self, kind: str, level: float) -> np.ndarray:
        return np.where(self.known(level), self.on_lattice(MAPS[kind](self.report, level)), np.nan)
