"""The moves on offsets keep targets whose answers are known without them."""

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import special, stats

from imageconfidence import sample_curves
from imageconfidence.curves.geometry import polygons
from imageconfidence.curves.inputs import outlines
from imageconfidence.curves.inputs.problem import ContourProblem
from imageconfidence.curves.learned import prior
from imageconfidence.curves.learned.columns import OFFSETS, build_columns
from imageconfidence.curves.learned.expectation_propagation import ExpectationPropagation, Sites
from imageconfidence.curves.learned.extents import extents
from imageconfidence.curves.learned.learned_sampler import read, sample_extents
from imageconfidence.curves.learned.marginal_net import MarginalPass
from imageconfidence.curves.learned.model import default_model
from imageconfidence.curves.learned.offset_chains import OffsetChains, OffsetPosterior
from imageconfidence.curves.learned.stages import run_stages
from imageconfidence.curves.learned.surroundings import ExtentMap
from imageconfidence.curves.phantoms import blob_slice

COUNT = 12
FREE = np.full(COUNT, np.nan)
PINNED = np.where(np.isin(np.arange(COUNT), [0, 5, 6]), 0.7, np.nan)


@pytest.fixture(scope="module")
def covariance():
    circle = 10 * np.exp(2j * np.pi * np.arange(40) / 40)
    kernels = prior.kernels(build_columns(circle, 1.5, 10, COUNT))
    return prior.covariance(kernels, np.log(prior.INITIAL_VARIANCES))


def make_chains(covariance, costs, pins, rng, count):
    fit = ExpectationPropagation(covariance, costs, Sites.start(pins))
    return OffsetChains(OffsetPosterior(covariance, costs, pins), fit.sites, rng, count)


def prior_draws(covariance, pins, count, rng):
    draws = rng.multivariate_normal(np.zeros(len(pins)), covariance, count)
    held = ~np.isnan(pins)
    gain = np.linalg.solve(covariance[np.ix_(held, held)], covariance[held])
    return (draws + (pins[held] - draws[:, held]) @ gain)[:, ~held]


def disagreement(chains, draws, energy):
    """With importance sampling, in standard errors, over every offset's first two moments."""
    weights = np.exp(energy.min() - energy)
    weights /= weights.sum()
    found, known = (np.hstack([x, x**2]) for x in (chains.offsets, draws))
    error = found.std(axis=0) * np.sqrt(1 / chains.count + (weights**2).sum())
    return (abs(found.mean(axis=0) - weights @ known) / error).max()


def two_edges(offsets):
    return 0.45 * np.cos(3.5 * offsets) + 0.1 * (offsets - 0.5) ** 2


@pytest.mark.parametrize("pins", [FREE, PINNED], ids=["free", "pinned"])
@pytest.mark.parametrize("move", ["hmc_step", "push_bump"])
def test_each_move_alone_reaches_what_importance_sampling_gives(covariance, move, pins):
    rng = np.random.default_rng(0)
    chains = make_chains(covariance, np.tile(two_edges(OFFSETS), (COUNT, 1)), pins, rng, 3000)
    draws = prior_draws(covariance, pins, 200_000, rng)
    energy = two_edges(draws).sum(axis=1)
    assert disagreement(chains, draws, energy) > 6  # the chains start in the wrong place
    for _ in range(600 if move == "push_bump" else 40):
        getattr(chains, move)()
    assert disagreement(chains, draws, energy) < 4.5


def test_the_default_models_own_energy_is_sampled_exactly():
    rng, phantom = np.random.default_rng(1), blob_slice()
    stack, (ring,), *_ = outlines.read_outline(phantom.image, phantom.outline, None)
    problem = ContourProblem(stack, ring, [ring.polygon[:1]])
    *_, last_stage = run_stages(problem, default_model().stages, default_model().tuning)
    costs, pins = (
        last_stage.costs / 12,
        last_stage.input.pins,
    )  # weak enough for importance sampling
    chains = make_chains(last_stage.prior, costs, pins, rng, 1000)
    for _ in range(3):
        chains.warm_up()
    draws = prior_draws(last_stage.prior, pins, 100_000, rng)
    rows = zip(draws.T, costs[np.isnan(pins)], strict=True)
    energy = np.sum([np.interp(offsets, OFFSETS, row) for offsets, row in rows], axis=0)
    assert disagreement(chains, draws, energy) < 4.5
    assert disagreement(chains, draws, 0 * energy) > 6


def test_simulation_based_calibration_passes(covariance):
    """Each column sees its offset, or with odds of 3 in 10 a false edge."""
    rng, ranks = np.random.default_rng(2), []
    for truth in prior_draws(covariance, FREE, 200, rng):
        seen = np.where(rng.random(COUNT) < 0.3, rng.normal(0, 2, COUNT), rng.normal(truth, 0.4))
        seen = seen[:, None]
        costs = -np.log(0.3 * stats.norm.pdf(seen, 0, 2) + 0.7 * stats.norm.pdf(seen, OFFSETS, 0.4))
        chains = make_chains(covariance, costs, FREE, rng, 7)
        chains.warm_up()
        both = np.vstack([truth, chains.offsets])
        summaries = np.array([both[:, 0], both.mean(axis=1), chains.posterior.energy(both)])
        ranks.append((summaries[:, 1:] < summaries[:, :1]).sum(axis=1))
    for rank in np.transpose(ranks):
        assert stats.chisquare(np.bincount(rank, minlength=8)).pvalue > 1e-4


def test_the_whole_sampler_gives_each_extent_its_share_and_each_vertex_its_quantiles():
    row, column = np.indices((60, 100))
    head = ((column - 30) / 13) ** 2 + ((row - 30) / 7) ** 2 < 1
    tail = (abs(row - 30) < 3.5) & (column > 30) & (column < 58)
    noisy = (head | tail) + np.random.default_rng(0).normal(0, 0.15, head.shape)
    images = map(sitk.GetImageFromArray, (noisy, head.astype(np.uint8)))
    stack, (ring,), *_ = outlines.read_outline(*images, None)
    problem, model, levels = (
        ContourProblem(stack, ring),
        default_model(),
        special.ndtr([-1.28, 0, 1.28]),
    )
    around = ExtentMap(problem, model.extent_net)
    wanted = extents(problem, model, around)
    parts = sample_extents(problem, model, 4000, np.random.default_rng(0))
    assert len(parts) == len(wanted) > 1
    for part, (share, extent) in zip(parts, wanted, strict=True):
        assert len(part.points) == pytest.approx(4000 * share, abs=1)
        reading = read(extent, model, around)
        quantiles = reading.points(
            MarginalPass(model.marginal_net, reading.input).quantiles(levels)
        )
        outwards = quantiles[:, 2] - quantiles[:, 0]
        below = polygons.dot(part.points[:, None] - quantiles.T, outwards) < 0
        # The scores are normal only as far as expectation propagation is right.
        assert below.mean(axis=(0, 2)) == pytest.approx(levels, abs=0.02 + len(below) ** -0.5)


@pytest.mark.parametrize("samples", [100, 500])
def test_the_effective_sample_size_agrees_with_the_scatter_between_seeds(samples):
    phantom = blob_slice(2)
    runs = [
        sample_curves(
            phantom.image, phantom.outline, samples=samples, seed=seed, roughness=2.0
        ).contours[0]
        for seed in range(20)
    ]
    scatter = np.var([run.points.mean(axis=0) for run in runs], axis=0, ddof=1)
    actual = np.median(np.mean([run.points.var(axis=0) for run in runs], axis=0) / scatter)
    reported = np.mean([run.convergence.effective_samples for run in runs])
    assert 0.7 < reported / actual < 1.4
