"""The gradient that training follows, against finite differences of the loss itself."""

import numpy as np
import pytest

from imageconfidence import load_curve_model
from imageconfidence.curves.learned import marginal_net, network, prior
from imageconfidence.curves.learned.columns import OFFSETS
from imageconfidence.curves.learned.expectation_propagation import ExpectationPropagation, Sites
from imageconfidence.curves.learned.stages import StageInput, column_weight
from imageconfidence.curves.phantoms import blob_slice
from imageconfidence.curves.training import examples
from imageconfidence.curves.training.stage_fit import TAIL_WEIGHT, StageLesson

from ..examples import STORED

ROUNDS = 40  # enough for the sites to settle


def slope(function, values, direction, step=1e-3):
    ahead, behind = (
        function({name: values[name] + sign * step * direction[name] for name in values})
        for sign in (1, -1)
    )
    return (ahead - behind) / (2 * step)


def test_it_is_exact_where_the_posterior_is_gaussian():
    """Without pins, beside which the fit is not exact even for a Gaussian."""
    rng, count = np.random.default_rng(0), 16
    ring = np.exp(2j * np.pi * np.arange(count) / count)
    pins = np.full(count, np.nan)
    values = {
        "prior": np.exp(-(abs(ring[:, None] - ring) ** 2)) + 0.3 * np.eye(count),
        "centres": rng.normal(0, 0.5, (count, 1)),
        "precision": np.ones(()),
    }
    by_inside = rng.normal(size=(count, 1)) * np.ones(len(OFFSETS)) + 0.3 * OFFSETS

    def costs(values):
        return values["precision"] * (OFFSETS - values["centres"]) ** 2 / 2

    def fit(values):
        return ExpectationPropagation(values["prior"], costs(values), Sites.start(pins), ROUNDS)

    by_cost, by_prior = fit(values).gradient(by_inside)
    change = rng.normal(size=(count, count))
    steps = {"prior": change + change.T, "centres": rng.normal(size=(count, 1)), "precision": 1}
    for name, step in steps.items():
        direction = dict.fromkeys(values, 0) | {name: step}
        claimed = np.sum(by_cost * slope(costs, values, direction))
        claimed += np.sum(by_prior * direction["prior"])
        found = slope(lambda at: np.sum(by_inside * fit(at).inside()), values, direction)
        assert claimed == pytest.approx(found, rel=0.02), name


@pytest.mark.parametrize("seed", range(4))
def test_on_an_image_it_points_the_way_that_the_loss_rises(seed):
    """There it is an approximation. Adam needs its direction, and ignores its length."""
    rng, phantom, model = (
        np.random.default_rng(seed),
        blob_slice(seed),
        load_curve_model(STORED / "curves-model.json"),
    )
    (answer,), (rough,) = (
        examples.finished_slices(phantom.image, mask) for mask in (phantom.truth, phantom.outline)
    )
    example = examples.example(answer, rough.boundary(), "sketch", rng)
    given, stage = StageInput(example.problem, model.tuning), model.stages[0]
    lesson = StageLesson(example, given)
    lesson.rounds = ROUNDS
    values = {**stage.weights, "log_variances": stage.log_variances}
    values = {name: value.astype(float) for name, value in values.items()}

    def loss(values):
        """The proper score whose slope is (p - truth) / (p (1 - p) + TAIL_WEIGHT)."""
        costs = network.CostPass(values, given.features).costs * column_weight(given.columns)
        covariance = prior.covariance(given.kernels, values["log_variances"])
        inside = ExpectationPropagation(covariance, costs, Sites.start(given.pins), ROUNDS).inside()
        low, high = np.sort(np.roots([-1, 1, TAIL_WEIGHT]))
        terms = (low - lesson.truth) * np.log(inside - low)
        terms -= (high - lesson.truth) * np.log(high - inside)
        return np.sum(lesson.areas * terms) / (high - low)

    gradient, claimed, found = lesson.gradient(values), [], []
    for name in values:
        length = np.linalg.norm(gradient[name])
        along = dict.fromkeys(values, 0) | {name: gradient[name] / length}
        assert 0.5 < slope(loss, values, along) / length < 2, name
    for _ in range(12):
        direction = {n: rng.normal(0, v.size**-0.5, v.shape) for n, v in values.items()}
        claimed.append(sum(np.sum(gradient[name] * direction[name]) for name in values))
        found.append(slope(loss, values, direction))
    assert np.dot(claimed, found) / np.linalg.norm(claimed) / np.linalg.norm(found) > 0.95


def test_the_marginal_nets_is_exact():
    rng = np.random.default_rng(0)
    given = marginal_net.MarginalInput(
        rng.normal(size=(2, 20, 7)),
        rng.normal(size=(2, 20, len(marginal_net.PROPOSALS))),
        rng.uniform(0.5, 2, (2, 20, 3)),
        np.array([[0.05, 0.2], [0.1, 0.3]]),
    )
    truth, counts = rng.normal(size=(2, 20, 1)) + np.array([-0.3, 0.3]), rng.random((2, 20))
    start = marginal_net.initial_weights(7)
    values = {name: value + rng.normal(0, 0.1, value.shape) for name, value in start.items()}

    def loss(values):
        return marginal_net.MarginalPass(values, given).loss(truth, counts)

    for name, gradient in loss(values)[1].items():
        direction = dict.fromkeys(values, 0) | {name: rng.normal(size=gradient.shape)}
        found = slope(lambda at: loss(at)[0], values, direction, 1e-6)
        assert np.sum(gradient * direction[name]) == pytest.approx(found, rel=1e-3), name
