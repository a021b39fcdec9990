"""Fitting the marginal net to the log score of the true offsets, and the errors' correlation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize, special

from ...progress import Progress, silent
from ..geometry import raster
from ..learned import marginal_net, reading
from ..learned.curve_map import SHARED_KINDS
from ..learned.learned_sampler import read
from ..learned.marginal_net import MarginalInput, MarginalPass
from ..learned.model import CurveModel
from ..learned.network import Weights
from ..learned.reading import FEWEST_VERTICES, Reading
from ..learned.surroundings import ExtentMap
from .descent import descend
from .examples import TrainingExample

_ROUNDING = 0.35  # pixels either way, within which a mask does not say where its boundary is
_UNSEEN = 1e4  # pixels: for a truth that lies past the end of its path
_MOST_SHARED = 0.9
_COARSE = slice(None, None, 4)


@dataclass(frozen=True)
class MarginalLesson:
    """An example at FEWEST_VERTICES of its vertices."""

    input: MarginalInput
    truth: np.ndarray  # (vertex, 2): offsets that the boundary lies between
    counts: np.ndarray  # how much each vertex weighs
    correlations: np.ndarray  # between every fourth of them: the chain's, then each smooth kernel's


def lesson(example: TrainingExample, model: CurveModel) -> MarginalLesson:
    problem = replace(example.problem, column_count=None)
    found = read(problem, model, ExtentMap(problem, model.extent_net))
    chosen = np.arange(FEWEST_VERTICES) * found.count // FEWEST_VERTICES
    given, last = found.input, found.last
    columns = found.numbers[chosen[_COARSE]].round().astype(int) % last.input.columns.count
    pairs = np.ix_(columns, columns)
    covariance = last.approximation.covariance[pairs]
    own = covariance / np.sqrt(np.outer(np.diag(covariance), np.diag(covariance)))
    return MarginalLesson(
        MarginalInput(
            given.features[chosen].astype(np.float16),
            given.proposals[chosen],
            given.scales[chosen],
            given.widths,
        ),
        _true_offsets(example, found)[chosen].astype(np.float32),
        (found.pin_distance[chosen] > 0.5) / np.float32(FEWEST_VERTICES),
        np.array([own, *(kind[pairs] for kind in last.input.kernels[:SHARED_KINDS])], np.float16),
    )


def _true_offsets(example: TrainingExample, found: Reading) -> np.ndarray:
    """Around the first crossing of the true boundary, on the side of the outline that it is on."""
    answer, middle = example.answer, found.paths.shape[1] // 2
    distance = raster.signed_distance(np.pad(answer.mask, 1), answer.stack.spacing)
    depths = raster.values_at(distance, answer.window.to_pixels(found.paths) + 1 + 1j)
    outside, rows = (depths > 0) | (not answer.mask.any()), np.arange(found.count)
    outwards = middle + outside[:, middle:].argmax(axis=1)
    inwards = middle + 1 - outside[:, middle::-1].argmin(axis=1)
    level = np.minimum(np.where(outside[:, middle], inwards, outwards), 2 * middle)
    before, after = depths[rows, level - 1], depths[rows, level]
    start, end = found.offsets[rows, level - 1], found.offsets[rows, level]
    crossing = start + (end - start) * before / np.minimum(before - after, -1e-9)
    truth = crossing[:, None] + np.array([-_ROUNDING, _ROUNDING])
    # The distances stop at the answer's window, so a path that leaves it counts as outside.
    beyond, short = ~outside[:, middle:].any(axis=1), outside[:, : middle + 1].all(axis=1)
    truth[beyond] = np.stack(np.broadcast_arrays(found.offsets[beyond, -1], _UNSEEN), axis=1)
    truth[short] = np.stack(np.broadcast_arrays(-_UNSEEN, found.offsets[short, 0]), axis=1)
    return truth


def stacked(lessons: Sequence[MarginalLesson]) -> tuple[MarginalInput, np.ndarray, np.ndarray]:
    """Their inputs, truths and counts, along a first axis."""
    inputs = zip(*(vars(each.input).values() for each in lessons), strict=True)
    truths, counts = (
        np.array([getattr(each, name) for each in lessons]) for name in ("truth", "counts")
    )
    return MarginalInput(*map(np.array, inputs)), truths, counts


def fit_marginal_net(
    lessons: Sequence[MarginalLesson],
    start: Weights | None = None,
    *,
    epochs: int,
    rate: float,
    seed: int = 0,
    progress: Progress = silent,
) -> Weights:
    rng = np.random.default_rng(seed)

    def gradient(weights: Weights, batch: np.ndarray) -> Weights:
        given, truth, counts = stacked([lessons[k] for k in batch])
        return MarginalPass(weights, given).loss(truth, counts / np.float32(len(batch)))[1]

    start = start or marginal_net.initial_weights(len(reading.NAMES))
    return descend(start, gradient, len(lessons), epochs, rate, rng, progress)


def rescaled(net: Weights, lessons: Sequence[MarginalLesson], level: float) -> Weights:
    """With all scales changed by one factor, so that the band of this level holds its share."""
    given, truth, counts = stacked(lessons)
    middle = np.where(abs(truth) < _UNSEEN, truth, truth[..., ::-1]).mean(axis=-1, keepdims=True)
    logs, held = np.linspace(-1, 1.5, 11), []
    for log in logs:
        ranks = MarginalPass(marginal_net.widened(net, log), given).below(middle)[..., 0]
        held.append(np.average(abs(ranks - 0.5) < level / 2, weights=counts))
    return marginal_net.widened(net, np.interp(level, np.maximum.accumulate(held), logs))


def fit_shared(lessons: Sequence[MarginalLesson], net: Weights, seed: int = 0) -> np.ndarray:
    """The smooth kernels' shares, by least squares on products of the truths' normal scores."""
    rng, rows = np.random.default_rng(seed), []
    for each in (each for each in lessons if each.counts.all()):
        low, high = MarginalPass(net, each.input).below(each.truth)[_COARSE].T
        scores = special.ndtri(np.clip(low + (high - low) * rng.random(len(low)), 1e-3, 0.999))
        upper = np.triu_indices(len(scores), 1)
        own, *kernels = each.correlations[:, *upper].astype(float)
        rows.append(np.column_stack([*kernels, np.outer(scores, scores)[upper]]) - own[:, None])
    table = np.vstack(rows)
    shared = optimize.nnls(table[:, :-1], table[:, -1])[0]
    return shared * _MOST_SHARED / max(shared.sum(), _MOST_SHARED)
