"""Regions hold as many true positions as they promise: not fewer, and not more."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from imageconfidence import predict_error
from imageconfidence.registration.phantoms import phantom_pair
from imageconfidence.registration.training import LandmarkPair, train_from_landmarks

# The chance that each check rejects a model that is exactly calibrated.
# The points of one pair are not independent, so each pair counts as one observation.
FALSE_ALARMS = 0.001


def case(seed):
    pair = phantom_pair(warp=4, points=60, noise=0.05, seed=seed)
    fixed, moving = pair.landmarks()
    placed = fixed + np.random.default_rng(seed).normal(0, 0.3, fixed.shape)
    return LandmarkPair(pair.fixed, pair.moving, pair.transform, placed, moving), pair.points


@pytest.fixture(scope="module")
def judged():
    model = train_from_landmarks([case(seed)[0] for seed in range(200, 230)]).model
    return [
        (predict_error(c.fixed, c.moving, c.transform, points, model=model), c.fixed_points)
        for c, points in map(case, range(300, 316))
    ]


def is_calibrated(judged, level):
    held = [report.contains(truth, level).mean() for report, truth in judged]
    return stats.ttest_1samp(held, level).pvalue > FALSE_ALARMS


@pytest.mark.parametrize("level", [0.5, 0.8, 0.95])
def test_a_region_holds_its_share_of_new_pairs(judged, level):
    assert is_calibrated(judged, level)


@pytest.mark.parametrize("factor", [0.75, 1.33])
def test_regions_a_third_off_in_size_would_be_noticed(judged, factor):
    scaled = [(replace(r, covariances=r.covariances * factor**2), truth) for r, truth in judged]
    assert not is_calibrated(scaled, 0.8)
