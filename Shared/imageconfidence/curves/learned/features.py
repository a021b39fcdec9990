"""What the image says at each cell of the columns, given a belief about where the boundary is.

Lengths are in units of the roughness or the structure's radius, and intensities in units of their
own spread, so nothing depends on pixel size or intensity scale.
"""

from collections.abc import Iterator
from functools import cache
from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage, special

from ..geometry import polygons
from ..inputs.stack import Stack
from .columns import CORE, MARGIN, OFFSETS, STEP, STRIP_OFFSETS, Columns, along

_PER_SCALE = (
    "value",
    "slope",
    "wide_slope",
    "curvature",
    "behind",
    "ahead",
    "followed_slope",
    "followed_curvature",
)
_PLACEMENT_NAMES = (
    *("facing_left", "facing_back", "facing_up", "lying_left", "lying_back", "lying_up"),
    "facing_sideways",
)
# A model's file names its inputs, so this order matters in memory only.
NAMES = (
    "inside_spread",
    *map("_".join, product(("linear", "squeezed"), _PER_SCALE)),
    *("linear_wide_curvature", "squeezed_long_slope", "squeezed_long_curvature"),
    *(
        "sideways_edge",
        "edge",
        "relative_edge",
        "inside_texture",
        "texture_behind",
        "texture_ahead",
    ),
    *map(
        "_".join,
        product(("whole", "near", "close"), ("step", "spread_ratio", "side", "step_slope")),
    ),
    "unlike_inside",
    *map("_".join, product(("whole", "near"), ("odds", "odds_behind", "odds_ahead"))),
    "odds_slope",
    *map("_".join, product(("whole", "far"), ("profile_match", "profile_strength"))),
    *("brightest_crossed", "darkest_crossed", "change_crossed"),
    *("offset", "past_belief", "belief_spread", "belief_moved", "belief_growth", "cell_area"),
    *("relative_roughness", "elongation", "outline_bump", "belief_bump", "belief_bulge"),
    *_PLACEMENT_NAMES,
)
FEATURES = len(NAMES)
PLACEMENT = len(_PLACEMENT_NAMES)  # the last features, which say where in the patient a cell is
Named = Iterator[tuple[str, np.ndarray]]
_BINS = 24
_T = STRIP_OFFSETS.astype(np.float32)


def describe(
    stack: Stack, index: int, columns: Columns, mean: np.ndarray, spread: np.ndarray
) -> np.ndarray:
    """Features shaped (FEATURES, column, OFFSETS). The belief is a Gaussian on each offset."""
    belief = _Belief(columns, mean.astype(np.float32), spread.astype(np.float32))
    maps = dict(_appearance(_read_strip(stack, index, columns), belief))
    maps |= dict([*_shape(columns, belief), *_placement(stack, columns)])
    features = np.empty((FEATURES, columns.count, len(OFFSETS)), np.float32)
    for feature, values in zip(features, (maps[name] for name in NAMES), strict=True):
        feature[:] = values[:, CORE] if np.shape(values)[-1:] == _T.shape else values
    return 3 * np.tanh(features / 3)


class _Belief:
    """Weights and averages that follow the believed boundary."""

    def __init__(self, columns: Columns, mean: np.ndarray, spread: np.ndarray) -> None:
        self.mean, self.spread = mean[:, None], spread[:, None]
        self.areas = columns.cell_areas().astype(np.float32)
        self.beyond = _T - self.mean
        inside = special.ndtr(-self.beyond / (self.spread + 0.15))
        self.inside = inside**3 * self.areas + 1e-9
        self.outside = (1 - inside) ** 3 * self.areas * np.exp(-(self.beyond**2) / 18) + 1e-9
        steps = np.arange(columns.count)
        gap = abs(steps[:, None] - steps)
        arc = np.minimum(gap, columns.count - gap) * columns.spacing / columns.roughness
        self.close, self.near, self.far = (_gaussian_rows(arc, width) for width in (1, 2.2, 5))
        self.everywhere = np.full_like(self.near, 1 / columns.count)

    def straighten(self, values: np.ndarray, sign: int = 1) -> np.ndarray:
        return along(values, np.arange(len(_T)) + sign * self.mean / STEP, per_row=True)

    def follow(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return self.straighten(weights @ self.straighten(values), -1)

    def moments(
        self, values: np.ndarray, side: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Mean and standard deviation on one side, near each column."""
        sums = np.stack([side.sum(1), (side * values).sum(1), (side * values**2).sum(1)], axis=1)
        total, first, second = (weights @ sums).T[..., None]
        mean = first / total
        return mean, np.sqrt(np.maximum(second / total - mean**2, 0) + 1e-3)


def _gaussian_rows(distance: np.ndarray, width: float) -> np.ndarray:
    weights = np.exp(-0.5 * np.minimum((distance / width) ** 2, 60))
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


@cache
def _filter(width: float, order: int = 0) -> np.ndarray:
    """A Gaussian or its scale-normalised derivative along columns, as a matrix on the right."""
    steps = width / STEP
    matrix = ndimage.gaussian_filter1d(np.eye(len(_T)), steps, axis=1, order=order, mode="nearest")
    return (matrix * (2 * steps) ** order).astype(np.float32)


@cache
def _one_sided(width: float, sign: int) -> np.ndarray:
    ahead = sign * (_T[:, None] - _T)
    weights = np.exp(-abs(ahead) / width) * (np.sign(ahead) + 1)
    return weights / weights.sum(axis=0)


def _read_strip(stack: Stack, index: int, columns: Columns) -> np.ndarray:
    """Standardised grey values on the columns and midway between them, interleaved."""
    points = np.repeat(columns.strip, 2, axis=0)
    points[1::2] = (columns.strip + np.roll(columns.strip, -1, axis=0)) / 2
    values = stack.values_at(index, points, 0.12 * columns.roughness, order=3)
    return ((values - values.mean()) / (values.std() + 1e-30)).astype(np.float32)


def _appearance(fine: np.ndarray, belief: _Belief) -> Named:
    grey = fine[::2] / 2 + (fine[1::2] + np.roll(fine[1::2], 1, axis=0)) / 4
    shares = [0.2, 0.5, 0.8]
    low, median, high = np.quantile(grey, shares, method="inverted_cdf", weights=belief.inside)
    usual = (high - low) / 2 + 0.03
    linear = grey - median
    # Bone or air beside a faint edge would hide it on the linear scale.
    squeezed = np.arcsinh(linear / (1.5 * usual))
    yield "inside_spread", np.log(usual) + 1

    for scale, values in (("linear", linear), ("squeezed", squeezed)):
        yield f"{scale}_value", values
        yield f"{scale}_slope", values @ _filter(0.25, 1)
        yield f"{scale}_wide_slope", values @ _filter(0.6, 1)
        yield f"{scale}_curvature", values @ _filter(0.4, 2)
        yield f"{scale}_behind", values @ _one_sided(0.8, -1)
        yield f"{scale}_ahead", values @ _one_sided(0.8, 1)
        followed = belief.follow(values, belief.close)
        yield f"{scale}_followed_slope", followed @ _filter(0.3, 1)
        yield f"{scale}_followed_curvature", followed @ _filter(0.35, 2)
    yield "linear_wide_curvature", linear @ _filter(0.9, 2)
    followed = belief.follow(squeezed, belief.near)
    yield "squeezed_long_slope", followed @ _filter(0.35, 1)
    yield "squeezed_long_curvature", followed @ _filter(0.4, 2)

    yield from _edges_and_texture(np.arcsinh((fine - median) / (1.5 * usual)), squeezed, belief)
    yield from _contrast(linear, squeezed, belief)
    yield from _histogram_ratios(squeezed, belief)
    yield from _likeness_to_neighbours(squeezed, belief)

    # How much has been crossed on the way from the inside, or from the outside.
    calm = squeezed @ _filter(0.25)
    deep = belief.beyond < -1.5 * belief.spread - 0.5
    yield "brightest_crossed", np.maximum.accumulate(np.where(deep, 0, calm), axis=1)
    yield "darkest_crossed", np.minimum.accumulate(np.where(deep, 0, calm), axis=1)
    travelled = np.cumsum(abs(np.gradient(calm, axis=1)), axis=1)
    yield "change_crossed", travelled - along(travelled, (belief.mean - _T[0]) / STEP, per_row=True)


def _edges_and_texture(fine: np.ndarray, squeezed: np.ndarray, belief: _Belief) -> Named:
    sideways = fine[1::2] - np.roll(fine[1::2], 1, axis=0)
    slope = abs(squeezed @ _filter(0.25, 1))
    yield "sideways_edge", 2 * abs(sideways) @ _filter(0.3)
    yield "edge", slope
    yield "relative_edge", slope / (slope[:, CORE].max(axis=1, keepdims=True) + 0.05) * 2
    busy = np.sqrt(slope**2 + sideways**2)
    typical, _ = belief.moments(busy, belief.inside, belief.everywhere)
    texture = np.log((belief.close @ busy + 0.03) / (typical + 0.03))
    yield "inside_texture", np.log(typical + 0.03) + 1
    yield "texture_behind", texture @ _one_sided(0.8, -1)
    yield "texture_ahead", texture @ _one_sided(0.8, 1)


def _contrast(linear: np.ndarray, squeezed: np.ndarray, belief: _Belief) -> Named:
    slope = squeezed @ _filter(0.3, 1)
    for reach, values, weights in (
        ("whole", linear, belief.everywhere),
        ("near", linear, belief.near),
        ("close", squeezed, belief.close),
    ):
        inner, inner_sd = belief.moments(values, belief.inside, weights)
        outer, outer_sd = belief.moments(values, belief.outside, weights)
        step, noise = outer - inner, inner_sd**2 + outer_sd**2
        yield f"{reach}_step", step
        yield f"{reach}_spread_ratio", np.log(inner_sd / outer_sd)
        yield f"{reach}_side", 2 * (values - (inner + outer) / 2) * step / (step**2 + noise)
        yield f"{reach}_step_slope", slope * step / np.sqrt(step**2 + noise)
    yield "unlike_inside", abs(squeezed - inner) / (inner_sd + 0.2)


def _histogram_ratios(squeezed: np.ndarray, belief: _Belief) -> Named:
    count = len(squeezed)
    low, high = squeezed.min(), squeezed.max()
    place = (squeezed - low) / (high - low + 1e-6) * (_BINS - 1)
    slot = (np.rint(place).astype(np.intp) + _BINS * np.arange(count)[:, None]).ravel()
    blur = _gaussian_rows(np.arange(_BINS)[:, None] - np.arange(_BINS), 1.0)
    counts = [
        np.bincount(slot, side.ravel(), count * _BINS).reshape(count, _BINS) @ blur
        for side in (belief.inside, belief.outside)
    ]
    for reach, weights in (("whole", belief.everywhere), ("near", belief.near)):
        pooled = [weights @ side for side in counts]
        inner, outer = (side / side.sum(axis=1, keepdims=True) + 0.004 for side in pooled)
        ratio = along(np.log(inner / outer).astype(np.float32), place, per_row=True)
        yield f"{reach}_odds", ratio
        yield f"{reach}_odds_behind", ratio @ _one_sided(0.7, -1)
        yield f"{reach}_odds_ahead", ratio @ _one_sided(0.7, 1)
    yield "odds_slope", belief.follow(ratio, belief.close) @ _filter(0.35, 1)


def _likeness_to_neighbours(squeezed: np.ndarray, belief: _Belief) -> Named:
    """How well the profile at each cell matches the boundary's profile elsewhere."""
    middle = len(_T) // 2
    taper = np.hanning(2 * MARGIN + 3)[1:-1].astype(np.float32)
    slope = squeezed @ _filter(0.25, 1)
    profiles = sliding_window_view(slope, len(taper), axis=1)
    power = np.sqrt(profiles**2 @ taper + 0.05)
    at_boundary = belief.straighten(slope)[:, middle - MARGIN : middle + MARGIN + 1]
    for reach, weights in (("whole", belief.everywhere), ("far", belief.far)):
        template = weights @ at_boundary
        strength = np.sqrt(template**2 @ taper + 0.01)[:, None]
        yield (
            f"{reach}_profile_match",
            2 * np.einsum("ikw,iw->ik", profiles, template * taper) / (power * strength),
        )
        yield f"{reach}_profile_strength", np.log(strength)


def _shape(columns: Columns, belief: _Belief) -> Named:
    yield "offset", np.broadcast_to(_T / 2, belief.beyond.shape)
    yield "past_belief", belief.beyond / 1.5
    yield "belief_spread", 2 * np.log(belief.spread + 0.1) + 1
    yield "belief_moved", np.log(np.mean(belief.mean**2) + 0.1) + 0.7
    yield "belief_growth", 2 * np.mean(belief.mean)
    yield "cell_area", np.log(belief.areas + 0.1)
    yield (
        "relative_roughness",
        np.clip(np.log(columns.roughness / (0.15 * columns.radius)), -1.8, 1) * 1.5,
    )
    yield "elongation", 3 * np.log(columns.count * columns.spacing / (2 * np.pi * columns.radius))
    # A bump that its surroundings do not share is often the outline's error.
    for name, curve in (("outline", columns.base), ("belief", columns.points(belief.mean[:, 0]))):
        bulge = polygons.dot(curve - belief.near @ curve, polygons.normals(curve))
        bulge = (bulge / columns.roughness)[:, None]
        yield f"{name}_bump", 2 * (bulge - belief.far @ bulge)
    yield "belief_bulge", 2 * bulge


def _placement(stack: Stack, columns: Columns) -> Named:
    sides = polygons.normals(columns.base), columns.base - columns.base.mean()
    for name, vectors in zip(("facing", "lying"), sides, strict=True):
        world = stack.directions @ np.stack([vectors.real, vectors.imag])
        left, back, up = world[..., None] / np.sqrt(np.mean(abs(vectors) ** 2) / 2)
        yield from ((f"{name}_left", left), (f"{name}_back", back), (f"{name}_up", up))
        if name == "facing":
            yield "facing_sideways", 2 * abs(left) - 1.5
