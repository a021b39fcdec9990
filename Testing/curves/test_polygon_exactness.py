"""The polygon moves keep targets whose answers are known without them.

Each check allows 4.5 standard errors or p > 1e-4, so a false alarm has odds under 1 in 200 overall.
"""

import numpy as np
import pytest
from scipy import stats

from imageconfidence.curves.geometry import polygons, raster
from imageconfidence.curves.paper.pixel_posterior import PixelPosterior, RegionCost
from imageconfidence.curves.paper.polygon_chains import PolygonChains
from imageconfidence.curves.paper.polygon_moves import BumpMove, PaperMove, WaveMove, all_moves

VERTICES = 16
CIRCLE = (7 * np.exp(2j * np.pi * np.arange(VERTICES) / VERTICES))[:, None]
SPREAD = 0.35
NO_PINS = np.zeros(VERTICES, bool)
PINS = np.isin(np.arange(VERTICES), [0, 7, 8, 9])  # a point and a stretch


class WithoutHastings(PaperMove):
    def log_hastings(self, noise, noise_back):
        return 0.0


def paper_move(fixed, kind=PaperMove):
    move = kind(fixed, drift=12.0, width=0.5)
    move.step.value = 0.2
    return move


MOVES = {
    "paper": paper_move,
    "narrow bump": lambda fixed: BumpMove(fixed, 3),
    "wide bump": lambda fixed: BumpMove(fixed, 8),
    "slide": lambda fixed: BumpMove(fixed, 5, sliding=True),
    "shift": lambda fixed: WaveMove(fixed, 0),
    "scale": lambda fixed: WaveMove(fixed, 1),
}


class Gaussian:
    """Independent vertices, optionally times another posterior."""

    def __init__(self, centres, likelihood=lambda curves: 0):
        self.centres, self.likelihood = centres, likelihood

    def terms(self, curves):
        return abs(curves - self.centres) ** 2 / (2 * SPREAD**2) + self.likelihood(curves)

    def draw(self, count, fixed, rng):
        noise = rng.standard_normal((VERTICES, 2 * count)).view(complex)
        return self.centres + SPREAD * noise * ~fixed[:, None]


def summaries(curves):
    away = curves - curves.mean(axis=0)
    spread = (abs(away - CIRCLE) ** 2).sum(axis=0)
    return np.array([polygons.area(curves.T), polygons.length(curves.T), spread, away[3].real])


def drift_from_gaussian(move, fixed):
    """The largest change in a summary's mean, in standard errors, after many moves."""
    rng, target = np.random.default_rng(0), Gaussian(CIRCLE)
    start = target.draw(3000, fixed, rng)
    chains = PolygonChains(target, [move], start, rng)
    accepted = np.mean([chains.apply(move).mean() for _ in range(80)])
    assert 0.05 < accepted < 0.98
    assert np.array_equal(chains.curves[fixed], start[fixed].astype(np.complex64))
    found, known = summaries(chains.curves), summaries(target.draw(30_000, fixed, rng))
    return max(abs(stats.ttest_ind(found, known, axis=1).statistic))


@pytest.mark.parametrize("fixed", [NO_PINS, PINS], ids=["free", "pinned"])
@pytest.mark.parametrize("name", MOVES)
def test_each_move_alone_keeps_a_gaussian(name, fixed):
    assert drift_from_gaussian(MOVES[name](fixed), fixed) < 4.5


@pytest.mark.parametrize("fixed", [NO_PINS, PINS], ids=["free", "pinned"])
def test_the_gaussian_is_lost_without_the_hastings_term(fixed):
    assert drift_from_gaussian(paper_move(fixed, WithoutHastings), fixed) > 10


def test_the_paper_move_is_undone_exactly_and_keeps_volume():
    rng = np.random.default_rng(1)
    move, curve = paper_move(PINS), Gaussian(CIRCLE).draw(1, NO_PINS, rng)
    push = rng.standard_normal((VERTICES, 1))
    assert abs(move.displace(move.displace(curve, push), -push) - curve).max() < 1e-9
    nudges = 1e-6 * np.concatenate([np.eye(VERTICES), 1j * np.eye(VERTICES)], axis=1)
    pushes = np.tile(push, 2 * VERTICES)
    change = (move.displace(curve + nudges, pushes) - move.displace(curve - nudges, pushes)) / 2e-6
    assert np.linalg.det(np.vstack([change.real, change.imag])) == pytest.approx(1, abs=1e-6)


def area_fractions(curve, shape, fine=16):
    pixels = (curve + (0.5 + 0.5j)) * fine - (0.5 + 0.5j)
    inside = raster.inside_share(pixels[None], (shape[0] * fine, shape[1] * fine))
    return inside.reshape(shape[0], fine, shape[1], fine).mean(axis=(1, 3))


@pytest.mark.parametrize("spacing", [(1.0, 1.0), (0.8, 1.25)])
def test_the_flux_round_a_curve_is_the_sum_of_the_costs_inside(spacing):
    costs = np.random.default_rng(2).normal(-1, 1, (30, 40))
    curve = polygons.resample(CIRCLE[:, 0], 64) + (15 + 14j)
    flux = RegionCost(costs, spacing).along(curve, polygons.edges(curve)).sum()
    pixels = curve.real / spacing[0] + 1j * curve.imag / spacing[1]
    assert flux == pytest.approx((costs * area_fractions(pixels, costs.shape)).sum(), rel=0.005)


@pytest.mark.parametrize("fixed", [NO_PINS, PINS], ids=["free", "pinned"])
def test_all_moves_together_reach_what_importance_sampling_gives(fixed):
    rng = np.random.default_rng(3)
    posterior = PixelPosterior(RegionCost(rng.normal(-0.2, 0.4, (24, 24)), (1, 1)), 0.3, fixed)
    prior = Gaussian(CIRCLE + (12 + 12j))
    draws = prior.draw(60_000, fixed, rng)
    energy = posterior.terms(draws).sum(axis=0)
    weights = np.exp(energy.min() - energy)
    weights /= weights.sum()
    known = summaries(draws) @ weights

    target = Gaussian(prior.centres, posterior.terms)
    chains = PolygonChains(target, all_moves(fixed, 1.0), draws[:, :400], rng)
    for _ in range(150):
        chains.sweep()
    found = summaries(chains.curves)
    error = found.std(axis=1) * np.sqrt(1 / 400 + (weights**2).sum())
    assert (abs(found.mean(axis=1) - known) < 4.5 * error).all()
    assert (abs(summaries(draws).mean(axis=1) - known) > 9 * error).any()  # the energy matters


def calibration_p_value(moves):
    """Simulation-based calibration: each chain has a truth, and a tile of the image, of its own."""
    rng, side, tiles, contrast = np.random.default_rng(4), 20, 14, 0.5
    row, column = np.divmod(np.arange(tiles**2), tiles)
    prior = Gaussian(CIRCLE + side * (column + 1j * row) + (9.5 + 9.5j))
    truth = prior.draw(tiles**2, NO_PINS, rng)
    clean = [area_fractions(c, (side, side)) for c in (truth - side * (column + 1j * row)).T]
    clean = np.reshape(clean, (tiles, tiles, side, side)).swapaxes(1, 2).reshape(side * tiles, -1)
    image = contrast * clean + rng.standard_normal(clean.shape)
    region = RegionCost(contrast**2 / 2 - contrast * image, (1, 1))
    target = Gaussian(prior.centres, PixelPosterior(region, 0.0, NO_PINS).fit_terms)
    chains = PolygonChains(target, moves, prior.draw(tiles**2, NO_PINS, rng), rng)
    ranks = 0
    for draw in range(6):
        for _ in range(50):
            chains.sweep()
        ranks += (summaries(chains.curves) < summaries(truth)) * (draw > 0)
    return min(stats.chisquare(np.bincount(rank, minlength=6)).pvalue for rank in ranks)


def test_simulation_based_calibration_passes():
    assert calibration_p_value([paper_move(NO_PINS)] * 10 + all_moves(NO_PINS, 1.0)) > 1e-4


def test_simulation_based_calibration_fails_without_the_hastings_term():
    broken = paper_move(NO_PINS, WithoutHastings)
    assert calibration_p_value([broken] * 10 + all_moves(NO_PINS, 1.0)) < 1e-6
