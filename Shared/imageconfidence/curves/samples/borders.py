"""Contours on one slice that meet: they share a border, and never pass through each other.

In each sample one of the two has its way and the other yields, so a border's doubt is the mean of
the two opinions.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from ..geometry import crossings, polygons
from ..inputs.rings import TOUCHING
from .contour import SampledContour

WALL = 0.3  # pixels that are left between two boundaries of one structure
_SEARCHED = 5  # of the other's edges, each way from a vertex's usual partner


def with_shared_borders(contours: Sequence[SampledContour]) -> list[SampledContour]:
    """Structures that were given overlapping stay independent."""
    points = [contour.points for contour in contours]
    for pair in combinations(range(len(contours)), 2):
        one, other = (contours[k] for k in pair)
        if not _boxes_meet(one, other) or len(one.points) != len(other.points):
            continue
        contacts = _Contact.of(one, other), _Contact.of(other, one)
        if None in contacts:
            continue
        # A pin is the user's word, so a contour without any yields to it in every sample.
        yields = np.arange(len(one.points)) % 2 == 0
        if one.fixed.any() != other.fixed.any():
            yields[:] = other.fixed.any()
        # The last turn cuts off a spike that has passed between the yielding one's vertices.
        for k, rows in ((0, yields), (1, np.ones_like(yields)), (0, ~yields)):
            if (contact := contacts[k]) and contact.vertices.size:
                points[pair[k]] = contact.yielded(points[pair[k]], points[pair[1 - k]], rows)
    return [
        contour if moved is contour.points else _moved(contour, moved)
        for contour, moved in zip(contours, points, strict=True)
    ]


@dataclass(frozen=True)
class _Contact:
    """The vertices of one contour that face another."""

    vertices: np.ndarray
    partners: np.ndarray  # the other's nearest vertices, on the mean curves
    side: int  # 1 if they must stay outside the other, and -1 if inside
    is_seam: np.ndarray
    drawn: np.ndarray  # (2, vertex): the nearest places on its own outline, and on the other's
    wall: float  # mm

    @classmethod
    def of(cls, own: SampledContour, other: SampledContour) -> "_Contact | None":
        """None if its outline runs into another structure's."""
        pixel, is_one = own.stack.pixel, own.label == other.label
        typical, rival = own.points.mean(axis=0), other.points.mean(axis=0)
        drawn = polygons.nearest_on(own.ring.polygon, typical)[0]
        opposite = polygons.nearest_on(other.ring.polygon, drawn)[0]
        apart = abs(opposite - drawn)
        is_inside = polygons.contains(other.ring.polygon, drawn)
        # A structure in another's hole is inside its rim too, and meets only the hole.
        if not is_one and np.any((is_inside != other.is_hole) & (apart > TOUCHING * pixel)):
            return None
        partners = polygons.nearest_on(rival, typical)[1].round().astype(int) % len(rival)
        normals = polygons.normals(rival)[partners]
        facing = polygons.dot(normals, polygons.normals(typical)) * (
            -1 if own.is_hole == other.is_hole else 1
        )
        is_seam = (apart <= TOUCHING * pixel) & (facing > 0) & (not is_one)
        reach = sum(abs(c.points - mean).max() for c, mean in ((own, typical), (other, rival)))
        chosen = np.flatnonzero(
            (facing > 0) & ~own.fixed & (abs(typical - rival[partners]) < reach + pixel)
        )
        inwards = is_inside.mean() > 0.5 if is_one else other.is_hole
        side, places = -1 if inwards else 1, np.array([drawn, opposite])[:, chosen]
        return cls(chosen, partners[chosen], side, is_seam[chosen], places, WALL * pixel * is_one)

    def yielded(self, own: np.ndarray, other: np.ndarray, rows: np.ndarray) -> np.ndarray:
        cells = np.ix_(rows, self.vertices)
        nearby = (self.partners[:, None] + np.arange(-_SEARCHED, _SEARCHED)) % other.shape[1]
        starts, sides = (each[:, nearby] for each in (other[rows], polygons.edges(other[rows])))
        relative = own[cells][..., None] - starts
        along = np.clip(polygons.dot(relative, sides) / (abs(sides) ** 2 + 1e-12), 0, 1)
        misses = relative - along * sides
        best = abs(misses).argmin(axis=-1, keepdims=True)
        miss, side = (np.take_along_axis(each, best, -1)[..., 0] for each in (misses, sides))
        away = -1j * self.side * polygons.unit(side)
        # A vertex that passes beside the searched stretch has not crossed it.
        height = polygons.dot(miss, away)
        has_crossed = (height < self.wall) & (best[..., 0] > 0) & (best[..., 0] < 2 * _SEARCHED - 1)
        # Nor has one that is behind a speck's far side: the two must have closed their gap.
        start, opposite = self.drawn
        travelled = abs(own[cells] - start) + abs(own[cells] - miss - opposite)
        has_crossed &= abs(miss) + abs(opposite - start) <= 1.2 * travelled + 2 * self.wall
        moved = own.copy()
        moved[cells] += np.where(self.is_seam | has_crossed, self.wall * away - miss, 0)
        return moved


def _boxes_meet(one: SampledContour, other: SampledContour) -> bool:
    gaps = np.array([one.corners[0] - other.corners[1], other.corners[0] - one.corners[1]])
    return bool(max(gaps.real.max(), gaps.imag.max()) < one.stack.pixel)


def _moved(contour: SampledContour, points: np.ndarray) -> SampledContour:
    if np.array_equal(points, contour.points):
        return contour
    crossings.untangle(points, contour.fixed, contour.points.mean(axis=0))
    probes = points.mean(axis=0, dtype=complex)
    positions = polygons.dot(points - probes, polygons.normals(probes)).astype(np.float32)
    return replace(contour, points=points, probes=probes, positions=positions)
