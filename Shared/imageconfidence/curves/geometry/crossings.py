"""Finding and removing self-crossings in a stack of polygons shaped (polygon, vertex)."""

import numpy as np

from .polygons import cross, edges, unit

_TOLERANCE = 1e-3  # of an edge's length, so that points in line do not cross by rounding
_MOST_ROUNDS = 24


def are_simple(polygons: np.ndarray) -> np.ndarray:
    return _widest_loops(polygons)[1] == 0


def untangle(polygons: np.ndarray, fixed: np.ndarray, simple: np.ndarray | None = None) -> None:
    """Replace each loop by a straight run of vertices, in place. Fixed vertices stay.

    A wide loop is a lobe beyond a neck, or the cavity of a C whose arms touch, and must not be cut
    off. Given a `simple` polygon to fall back on, such a crossing is drawn towards it instead.
    """
    suspects, count = np.arange(len(polygons)), polygons.shape[1]
    for _ in range(_MOST_ROUNDS):
        first, span = _widest_loops(polygons[suspects])
        suspects, first, span = (values[span > 0, None] for values in (suspects, first, span))
        if len(suspects) == 0:
            return
        start, end = polygons[suspects, first], polygons[suspects, (first + span + 1) % count]
        ahead = (np.arange(count) - first) % count
        suspects, through = suspects[:, 0], ahead / (span + 1)
        before = polygons[suspects]
        after = np.where(through < 1, start + through * (end - start), before)
        if simple is not None:
            near = np.minimum((ahead + 2) % count, (ahead - span + 2) % count) < 6
            after = np.where(span > count / 6, before + 0.4 * near * (simple - before), after)
        polygons[suspects] = np.where(fixed, before, after)


def _widest_loops(polygons: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each polygon, an edge that is crossed and how many edges on the other is, or 0."""
    total, count = polygons.shape
    first, span = np.zeros((2, total), np.intp)
    # One that circles its centre once, always the same way, is simple: most are settled so.
    spokes = polygons - polygons.mean(axis=1, keepdims=True)
    following = np.roll(spokes, -1, axis=1)
    turns = ((spokes.imag < 0) & (following.imag >= 0)).sum(axis=1)
    rest = np.flatnonzero(~(cross(spokes, following) > 0).all(axis=1) | (turns != 1))
    batch = max(1, 200_000 // count**2)
    for start in range(0, len(rest), batch):
        chosen = rest[start : start + batch]
        which, one, other = np.unravel_index(
            np.flatnonzero(_crossing_edges(spokes[chosen])), (len(chosen), count, count)
        )
        ahead = (other - one) % count
        # Two edges far apart on one line can each seem to straddle the other's line.
        starts = spokes[chosen[which], np.stack([one, other])]
        ends = following[chosen[which], np.stack([one, other])]
        close = abs(np.subtract(*(starts + ends))) <= abs(ends - starts).sum(axis=0)
        order = np.argsort(ahead)
        order = order[((ahead > 1) & (ahead <= count // 2) & close)[order]]
        first[chosen[which[order]]], span[chosen[which[order]]] = one[order], ahead[order]
    return first, span


def _crossing_edges(polygons: np.ndarray) -> np.ndarray:
    sides, closed = edges(polygons), np.concatenate([polygons, polygons[:, :1]], axis=1)
    slack, sides = _TOLERANCE * abs(sides).mean(), unit(sides)
    lines = np.stack([-sides.imag, sides.real, -cross(sides, polygons) - slack], axis=2)
    left = lines @ np.stack([closed.real, closed.imag, np.ones_like(closed.real)], axis=1) > 0
    straddles = left[:, :, 1:] != left[:, :, :-1]
    return straddles & straddles.transpose(0, 2, 1)
