"""The marginal net: how far the true boundary lies from the outline, at each place along it.

Its answer is a mixture of four logistic distributions: one at the outline, two at blends of what
the image proposes, and a wide one. So it can say "right as drawn" along most of a curve and "wrong
here" in one place. Each layer sees its neighbours along the curve, and the whole curve. It sets the
weights and the scales. The blends are constants, as a net that set those too learned its anatomies
by heart. One starts with the outline's own size, since a reader may be generous or tight by habit.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from .network import Weights

PROPOSALS = ("smoothed", "first_stage", "last_stage", "last_stage_nearby", "extent_net")
COMPONENTS = ("as_drawn", "as_read", "same_size", "far")
_SCALE_OF = [0, 1, 1, 2]  # each one's column of the given scales
_LAST = PROPOSALS.index("last_stage")
_WIDTH = 48
_LAYERS = ("first", "second", "third")
_CONTEXTS = 4  # the place itself, near, far, and the whole curve
_WEIGHT, _SCALE = range(2)
_OUTPUTS = (len(COMPONENTS), 2)
LEAST_DENSITY = 1e-5


def shapes(features: int) -> dict[str, tuple[int, ...]]:
    """Each layer is one matrix, whose last row is its bias."""
    later = dict.fromkeys(_LAYERS[1:], (_CONTEXTS * _WIDTH + 1, _WIDTH))
    outputs = (_WIDTH + 1, int(np.prod(_OUTPUTS)))
    blends = (len(COMPONENTS) * (len(PROPOSALS) + 1),)
    return {"first": (features + 1, _WIDTH), **later, "outputs": outputs, "blends": blends}


def initial_weights(features: int, widening: float = 1.0, sure: bool = False) -> Weights:
    """A net that repeats the last stage's mean, and its spread times `widening`, if it is `sure`.

    Otherwise that is one of four equal components.
    """
    weights = {name: np.zeros(shape, np.float32) for name, shape in shapes(features).items()}
    rng = np.random.default_rng(0)
    for layer in (weights[name][:-1] for name in _LAYERS):
        layer[:] = rng.normal(0, len(layer) ** -0.5, layer.shape)
    as_read = weights["outputs"][-1].reshape(_OUTPUTS)[COMPONENTS.index("as_read")]
    # A logistic with this scale has a Gaussian's 10-90% range.
    as_read[_SCALE] = np.log(widening * special.ndtri(0.9) / special.logit(0.9))
    as_read[_WEIGHT] = 12 * sure
    blends = weights["blends"].reshape(len(COMPONENTS), -1)
    blends[1:, _LAST], blends[COMPONENTS.index("same_size"), -1] = 1, -1
    return {name: values.round(4) for name, values in weights.items()}


def widened(weights: Weights, log_factor: float) -> Weights:
    outputs = weights["outputs"].copy()
    outputs[-1].reshape(_OUTPUTS)[:, _SCALE] += log_factor
    return weights | {"outputs": outputs}


@dataclass(frozen=True)
class MarginalInput:
    """Lengths are in pixels. There may be a leading axis, over curves."""

    features: np.ndarray  # (column, feature)
    proposals: np.ndarray  # (column, PROPOSALS): offsets
    scales: np.ndarray  # (column, 3): a rounding, the stages' spread and a wide one
    widths: np.ndarray  # (2,): of the near and the far context, as shares of the curve's length


class MarginalPass:
    """One evaluation, kept so that it can be differentiated."""

    def __init__(self, weights: Weights, given: MarginalInput) -> None:
        self._weights = weights
        count = given.features.shape[-2]
        apart = abs((np.arange(count)[:, None] - np.arange(count) + count / 2) % count - count / 2)
        steps = (apart / (count * given.widths[..., None, None])).astype(np.float32)
        kernels = np.exp(-np.minimum(steps**2, 60) / 2)
        self._near, self._far = np.moveaxis(kernels / kernels.sum(axis=-1, keepdims=True), -3, 0)
        self._inputs, self._hidden = [given.features.astype(np.float32)], []
        for name in _LAYERS:
            hidden = np.maximum(self._affine(name, self._inputs[-1]), 0)
            self._hidden.append(hidden)
            is_last = name == _LAYERS[-1]
            self._inputs.append(self._near @ hidden if is_last else self._with_context(hidden))
        outputs = self._affine("outputs", self._inputs[-1])
        outputs = outputs.reshape(*outputs.shape[:-1], *_OUTPUTS)
        self.shares = special.softmax(outputs[..., _WEIGHT], axis=-1)
        self.scales = given.scales[..., _SCALE_OF] * np.exp(np.clip(outputs[..., _SCALE], -6, 4))
        last = given.proposals[..., _LAST, None]
        all_round = np.broadcast_to(last.mean(axis=-2, keepdims=True), last.shape)
        self._proposals = np.concatenate([given.proposals, all_round], axis=-1)
        self.means = self._proposals @ weights["blends"].reshape(len(COMPONENTS), -1).T

    def below(self, offsets: np.ndarray) -> np.ndarray:
        """The probability that the boundary lies inside each of (column, n) offsets."""
        steps = (offsets[..., None] - self.means[..., None, :]) / self.scales[..., None, :]
        return np.vecdot(special.expit(steps), self.shares[..., None, :])

    def quantiles(self, levels: np.ndarray) -> np.ndarray:
        """Offsets shaped (column, level), for one curve."""
        own = self.means[:, None] + self.scales[:, None] * special.logit(levels)[:, None]
        low, high = own.min(axis=-1), own.max(axis=-1)
        for _ in range(14):
            middle = (low + high) / 2
            short = self.below(middle) < levels
            low, high = np.where(short, middle, low), np.where(short, high, middle)
        return (low + high) / 2

    def loss(self, truth: np.ndarray, counts: np.ndarray) -> tuple[float, Weights]:
        """The log score of lying between the two offsets in `truth`, and its gradient.

        `counts` is how much each column weighs.
        """
        steps = (truth[..., None] - self.means[..., None, :]) / self.scales[..., None, :]
        below, signs = special.expit(steps), np.array([[-1], [1]], np.float32)
        masses = (signs * below).sum(axis=-2)
        total = np.vecdot(masses, self.shares) + LEAST_DENSITY
        pull = self.shares * (counts / total)[..., None]
        slopes = signs * below * (1 - below)
        by_mean = pull * slopes.sum(axis=-2) / self.scales
        by = np.empty((*total.shape, *_OUTPUTS), np.float32)
        by[..., _WEIGHT] = pull * ((total - LEAST_DENSITY)[..., None] - masses)
        by[..., _SCALE] = pull * (slopes * steps).sum(axis=-2)
        gradient = self._back(by.reshape(*total.shape, -1))
        by_blend = by_mean[..., None] * self._proposals[..., None, :]
        gradient["blends"] = by_blend.reshape(total.size, -1).sum(axis=0)
        return float(-np.sum(counts * np.log(total))), gradient

    def _with_context(self, values: np.ndarray) -> np.ndarray:
        whole = np.broadcast_to(values.mean(axis=-2, keepdims=True), values.shape)
        return np.concatenate([values, self._near @ values, self._far @ values, whole], axis=-1)

    def _affine(self, name: str, values: np.ndarray) -> np.ndarray:
        flat = values.reshape(-1, values.shape[-1]) @ self._weights[name][:-1]
        return flat.reshape(*values.shape[:-1], -1) + self._weights[name][-1]

    def _back(self, by: np.ndarray) -> Weights:
        """The kernels along the curve are symmetric, so each is its own transpose."""
        gradient = {}
        for layer, name in reversed(list(enumerate((*_LAYERS, "outputs")))):
            values, flat = self._inputs[layer], by.reshape(-1, by.shape[-1])
            gradient[name] = np.vstack([values.reshape(len(flat), -1).T @ flat, flat.sum(axis=0)])
            if not layer:
                break
            by = (flat @ self._weights[name][:-1].T).reshape(values.shape)
            if name == "outputs":
                by = self._near @ by
            else:
                own, near, far, whole = np.split(by, _CONTEXTS, axis=-1)
                by = own + self._near @ near + self._far @ far + whole.mean(axis=-2, keepdims=True)
            by *= self._hidden[layer - 1] > 0
        return gradient
