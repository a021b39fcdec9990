"""Geometry, diagnostics and gradients against answers known by other means."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import signal

from imageconfidence.curves.geometry import crossings, polygons, raster
from imageconfidence.curves.inputs.rings import fill, nested_rings
from imageconfidence.curves.inputs.stack import Window
from imageconfidence.curves.learned import network, unet
from imageconfidence.curves.learned.columns import OFFSETS
from imageconfidence.curves.learned.features import FEATURES
from imageconfidence.curves.mcmc.diagnostics import assess, effective_size_and_r_hat
from imageconfidence.curves.samples.clusters import find_clusters

seeded = settings(max_examples=60, deadline=None, derandomize=True, database=None)


@seeded
@given(arrays(bool, (9, 11), elements=st.booleans(), fill=st.nothing()))
def test_tracing_a_mask_and_filling_its_rings_gives_the_mask(mask):
    rings = nested_rings(1, 0, raster.trace(mask))
    assert np.array_equal(fill(rings, Window(0, 0, mask.shape, (1, 1))), mask)


def test_crossings_are_found_and_points_in_line_are_not_crossings():
    comb = polygons.resample(np.array([0, 9, 9 + 9j, 6 + 9j, 6 + 1j, 3 + 1j, 3 + 9j, 9j]), 200)
    comb = (comb * np.exp(0.3j) + 200).astype(np.complex64)
    looped = comb.copy()
    looped[20] += 3j
    both = np.stack([comb, looped])
    assert crossings.are_simple(both).tolist() == [True, False]


def test_edges_far_apart_and_almost_in_line_are_not_crossings():
    rng = np.random.default_rng(0)
    comb = polygons.resample(np.array([0, 9, 9 + 9j, 6 + 9j, 6 + 1j, 3 + 1j, 3 + 9j, 9j]), 104)
    combs = comb + 3e-4 * (rng.normal(size=(500, 104)) + 1j * rng.normal(size=(500, 104)))
    assert crossings.are_simple(combs.astype(np.complex64)).all()


def test_untangling_removes_a_small_loop_and_little_else():
    angles = np.linspace(0, 2 * np.pi, 80, endpoint=False)
    curve = (10 * np.exp(1j * angles) + 6 * np.exp(2j * angles))[None]
    before = curve.copy()
    crossings.untangle(curve, np.zeros(80, bool))
    assert crossings.are_simple(np.concatenate([before, curve])).tolist() == [False, True]
    assert 0 < (curve != before).sum() < 20


def test_effective_size_matches_an_autoregression_and_r_hat_sees_a_stray_chain():
    noise = np.random.default_rng(0).standard_normal((1100, 40, 3))
    trace = signal.lfilter([1], [1, -0.8], noise, axis=0)[100:]
    effective, r_hat = effective_size_and_r_hat(trace)
    assert effective == pytest.approx([40_000 * 0.2 / 1.8] * 3, rel=0.15)
    assert r_hat.max() < 1.02
    assert assess(trace, 1000).converged
    trace[:, :4, 1] += 5
    assert not assess(trace, 1000).converged


def test_one_mode_is_one_cluster_and_three_are_three():
    positions = np.random.default_rng(0).standard_normal((1000, 20))
    assert len(find_clusters(positions, 0.5)) == 1
    positions[:300, :5] += 8
    positions[300:400, 10:] -= 8
    assert [cluster.share for cluster in find_clusters(positions, 0.5)] == [0.6, 0.3, 0.1]


def test_the_networks_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    weights = {name: w.astype(float) for name, w in network.initial_weights(rng).items()}
    features = rng.standard_normal((FEATURES, 5, len(OFFSETS)))
    by_cost = rng.standard_normal(features.shape[1:])
    evaluation = network.CostPass(weights, features)
    for name, gradient in evaluation.gradient(by_cost).items():
        nudge = 1e-7 * rng.standard_normal(gradient.shape)
        change = network.CostPass({**weights, name: weights[name] + nudge}, features).costs
        change = ((change - evaluation.costs) * by_cost).sum()
        assert change == pytest.approx((gradient * nudge).sum(), rel=1e-3)


def test_the_unets_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    weights = {name: w.astype(float) for name, w in unet.initial_weights(rng).items()}
    grids = rng.standard_normal((2, 16, 32, unet.CHANNELS))
    by_logit = rng.standard_normal(grids.shape[:-1])
    evaluation = unet.UNetPass(weights, grids)
    for name, gradient in evaluation.gradient(by_logit).items():
        step = 1e-8 * rng.standard_normal(gradient.shape)
        moved = unet.UNetPass({**weights, name: weights[name] + step}, grids)
        change = np.sum(by_logit * (moved.logits - evaluation.logits))
        assert change == pytest.approx(np.sum(gradient * step), rel=1e-3)
