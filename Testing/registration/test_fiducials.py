"""Fitzpatrick's target registration error against Monte Carlo."""

import numpy as np
import pytest

from imageconfidence import InputError
from imageconfidence.images import apply_matrix
from imageconfidence.registration.fiducials import (
    fiducial_report,
    fit_rigid,
    localisation_error,
    target_covariances,
    target_error,
)

FLE = 0.8


def layout(d):
    rng = np.random.default_rng(d)
    return rng.normal(0, [60, 25, 10][:d], (6, d)), rng.normal(0, 70, (4, d)), rng


def located(fiducials, rng):
    return fiducials + rng.normal(0, FLE / np.sqrt(fiducials.shape[1]), fiducials.shape)


@pytest.mark.parametrize("d", [2, 3])
def test_target_error_matches_monte_carlo(d):
    fiducials, targets, rng = layout(d)
    trials = [located(fiducials, rng) for _ in range(3000)]
    errors = np.array([apply_matrix(fit_rigid(fiducials, t), targets) - targets for t in trials])
    rms = np.sqrt(np.square(errors).sum(axis=2).mean(axis=0))
    assert target_error(fiducials, targets, FLE) == pytest.approx(rms, rel=0.04)
    for index, covariance in enumerate(target_covariances(fiducials, targets, FLE)):
        assert np.cov(errors[:, index].T) == pytest.approx(covariance, abs=0.08 * covariance.max())
    squares = [localisation_error(fiducials, trial) ** 2 for trial in trials[:1000]]
    assert np.mean(squares) == pytest.approx(FLE**2, rel=0.05)


def test_it_is_the_papers_formula_with_f_squared_as_a_sum():
    fiducials, targets, _ = layout(3)
    centre = fiducials.mean(axis=0)
    axes = np.linalg.svd(fiducials - centre)[2]

    def from_axes(points):
        along = ((points - centre) @ axes.T) ** 2
        return along.sum(axis=1, keepdims=True) - along

    squared = FLE**2 * (
        1 / 6 + (from_axes(targets) / from_axes(fiducials).sum(axis=0)).mean(axis=1)
    )
    assert target_error(fiducials, targets, FLE) ** 2 == pytest.approx(squared)


def test_regions_from_an_estimated_fle_hold_their_level():
    fiducials, targets, rng = layout(3)
    inside = []
    for _ in range(1500):
        report = fiducial_report(fiducials[:4], located(fiducials[:4], rng), targets[:1])
        inside.append(report.contains(report.moving_points)[0])
    assert np.mean(inside) == pytest.approx(0.95, abs=0.017)  # three standard errors


def test_fiducials_in_a_line_are_refused():
    with pytest.raises(InputError, match="not in one line"):
        target_error([(0, 0, 0), (1, 1, 1), (5, 5, 5)], [(0, 0, 1)], FLE)
