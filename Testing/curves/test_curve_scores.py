"""The benchmarks' scores, on shapes whose answers are known."""

import numpy as np
import pytest
from scipy import special

from benchmarks.curves import scores


def distance_from_centre(dimension):
    return np.linalg.norm(np.indices((70,) * dimension) - 34.3, axis=0)


@pytest.mark.parametrize("dimension", [2, 3])
def test_the_error_of_a_larger_ball_is_its_growth_to_within_a_voxel(dimension):
    away = distance_from_centre(dimension)
    assert scores.boundary_error(away < 20, away < 20) == 0
    assert scores.boundary_error(away < 30, away < 20) == pytest.approx(0.5, abs=1 / 20)


def test_coverage_is_the_share_of_the_boundary_in_the_band():
    away = distance_from_centre(2)
    believed = np.where(np.arange(70) < 35, 20, 26)  # right on one half
    assert scores.band_coverage(special.ndtr(believed - away), away < 20, 0.8) == pytest.approx(
        0.5, abs=0.02
    )


def test_interpolating_the_ends_of_a_cone_gives_the_cone():
    cone = distance_from_centre(2) < np.arange(10, 21)[:, None, None]
    ends = cone * (np.arange(11) % 10 == 0)[:, None, None]
    assert (scores.interpolated(ends, (3, 1, 1)) ^ cone).sum() < 0.02 * cone.sum()
