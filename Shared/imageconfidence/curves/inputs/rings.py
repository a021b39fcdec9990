"""A structure's closed boundaries on a slice."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..geometry import polygons, raster
from .stack import Window


@dataclass(frozen=True)
class Ring:
    """One closed boundary of a structure on a slice."""

    label: int
    index: int
    polygon: np.ndarray  # anticlockwise, even for a hole
    depth: int = 0  # how many of the structure's other rings enclose it
    outlined: bool = True  # by the user, rather than inferred from other slices
    presence: float = 1.0  # the probability that the structure reaches this slice

    @property
    def place(self) -> tuple[int, int]:
        return self.label, self.index

    @property
    def is_hole(self) -> bool:
        return self.depth % 2 == 1

    @property
    def radius(self) -> float:
        """The size that errors scale with: smaller than the area suggests for a thin shape."""
        enclosed = float(polygons.area(self.polygon))
        thickness = 4 * enclosed / float(polygons.length(self.polygon))
        return min(polygons.equal_area_radius(enclosed), thickness)


def nested_rings(label: int, index: int, boundaries: list[np.ndarray]) -> list[Ring]:
    """Rings for one structure's boundaries on a slice, outermost first."""
    sizes = [abs(polygons.area(boundary)) for boundary in boundaries]
    rings = []
    for boundary, size in zip(boundaries, sizes, strict=True):
        probes = boundary[:: max(1, len(boundary) // 8)]
        depth = sum(
            other_size > size and all(polygons.contains(other, probe) for probe in probes)
            for other, other_size in zip(boundaries, sizes, strict=True)
        )
        rings.append(Ring(label, index, polygons.anticlockwise(boundary), int(depth)))
    return sorted(rings, key=lambda ring: ring.depth)


def fill(rings: Sequence[Ring], window: Window) -> np.ndarray:
    """The mask of one structure's rings on a slice."""
    mask = np.zeros(window.shape, bool)
    for ring in sorted(rings, key=lambda ring: ring.depth):
        mask[raster.mask_of(window.to_pixels(ring.polygon), window.shape)] = not ring.is_hole
    return mask
