"""World results depend neither on how an image is stored nor on its intensity scale."""

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from imageconfidence import predict_error
from imageconfidence.images import image_like
from imageconfidence.registration.pair.transforms import PointTransform


def seeded(examples):
    return settings(max_examples=examples, derandomize=True, deadline=None, database=None)


def storage(d):
    return st.tuples(st.permutations(range(d)), st.lists(st.booleans(), min_size=d, max_size=d))


def stored(image, order, flips):
    return sitk.Flip(sitk.PermuteAxes(image, order), flips)


def assert_same(report, expected, offsets=0.02, radii=0.02):
    assert report.grade == expected.grade
    assert np.abs(report.offsets - expected.offsets).mean() < offsets
    assert np.abs(report.radii() / expected.radii() - 1).mean() < radii


@seeded(8)
@given(storage(2), storage(2))
def test_flipping_and_permuting_a_slice(flat, flat_match, one, other):
    fixed, moving = stored(flat.fixed, *one), stored(flat.moving, *other)
    report = predict_error(fixed, moving, flat.transform, flat.points)
    assert_same(report, flat_match.report(flat.points), 0.002, 0.002)


@seeded(4)
@given(storage(3), storage(3))
def test_flipping_and_permuting_a_volume(solid, solid_match, one, other):
    fixed, moving = stored(solid.fixed, *one), stored(solid.moving, *other)
    report = predict_error(fixed, moving, solid.transform, solid.points)
    assert_same(report, solid_match.report(solid.points), 0.005, 0.005)


@seeded(8)
@given(st.floats(-180, 180), st.floats(-5, 5), st.floats(0.8, 1.1))
def test_resampling_on_a_turned_and_shifted_grid(flat, flat_match, degrees, shift, spacing):
    axes = Rotation.from_euler("z", degrees, degrees=True).as_matrix()[:2, :2]
    grid = sitk.Image([240, 240], sitk.sitkFloat32)
    grid.SetSpacing([spacing] * 2)
    grid.SetDirection(axes.ravel().tolist())
    grid.SetOrigin((shift - axes.sum(axis=1) * 120 * spacing).tolist())
    fixed = sitk.Resample(flat.fixed, grid, sitk.Transform(), sitk.sitkBSpline)
    report = predict_error(fixed, flat.moving, flat.transform, flat.points)
    # Coarser pixels fix a point less well, at most in proportion.
    assert_same(report, flat_match.report(flat.points), 0.15, 0.05 + max(spacing - 1, 0) / 2)


@seeded(4)
@given(st.integers(0, 1000))
def test_moving_the_whole_fixed_scan_moves_the_result_with_it(solid, solid_match, seed):
    rng = np.random.default_rng(seed)
    turn, shift = Rotation.random(random_state=rng).as_matrix(), rng.uniform(-900, 900, 3)
    fixed = sitk.Image(solid.fixed)
    fixed.SetDirection(turn.ravel().tolist())
    fixed.SetOrigin((turn @ solid.fixed.GetOrigin() + shift).tolist())
    mapping = PointTransform(solid.transform, 3)
    report = predict_error(
        fixed, solid.moving, lambda p: mapping((p - shift) @ turn), solid.points @ turn.T + shift
    )
    expected = solid_match.report(solid.points)
    assert np.abs(report.offsets @ turn - expected.offsets).mean() < 0.2
    assert np.abs(report.radii() / expected.radii() - 1).mean() < 0.05


@pytest.mark.parametrize("method", ["residual", "paper"])
@seeded(5)
@given(gain=st.floats(-6, 4), level=st.floats(-3, 1000))
def test_rescaling_intensities(flat, method, gain, level):
    expected = predict_error(flat.fixed, flat.moving, flat.transform, flat.points, method=method)
    fixed = (sitk.Cast(flat.fixed, sitk.sitkFloat64) + 1000 * level) * 10**gain
    report = predict_error(fixed, flat.moving * 0.01, flat.transform, flat.points, method=method)
    assert_same(report, expected)


def test_ct_padding_and_missing_voxels_change_nothing(flat):
    clean = np.maximum(sitk.GetArrayFromImage(flat.fixed) - 1024, -1024)
    corners = np.hypot(*(np.indices(clean.shape) - 95.5)) > 100
    clean[corners] = -1024
    speckled = corners | (np.random.default_rng(0).random(clean.shape) < 0.002)
    gaps = [(corners, -1024), (corners, -2048), (corners, -3024), (speckled, np.nan)]
    air, padded, padded_otherwise, missing = (
        predict_error(image_like(values, flat.fixed), flat.moving, flat.transform, flat.points)
        for values in (np.where(where, value, clean) for where, value in gaps)
    )
    assert_same(padded, padded_otherwise, 1e-3, 1e-3)
    # Air is compared and padding is not, so those two are only nearly the same.
    assert_same(padded, air, 0.005, 0.01)
    assert_same(missing, air)


def test_a_colour_image_is_read_as_its_luminance(flat, flat_match):
    colour = sitk.Compose(*[flat.fixed] * 3)
    report = predict_error(colour, flat.moving, flat.transform, flat.points)
    assert_same(report, flat_match.report(flat.points))


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1)])
def test_a_single_slice_volume_works_as_2d(flat, flat_match, order):
    fixed, moving = (
        sitk.PermuteAxes(sitk.JoinSeries([image], 7.0, 3.0), order)
        for image in (flat.fixed, flat.moving)
    )
    mapping = PointTransform(flat.transform, 2)
    points = np.column_stack([flat.points, np.full(len(flat.points), 7.4)])
    report = predict_error(
        fixed, moving, lambda p: np.column_stack([mapping(p[:, :2]), p[:, 2]]), points
    )
    expected = flat_match.report(flat.points)
    assert report.offsets[:, :2] == pytest.approx(expected.offsets, abs=0.01)
    assert report.covariances[:, :2, :2] == pytest.approx(expected.covariances, abs=0.01)
    assert report.offsets[:, 2] == pytest.approx(0)
    assert report.contains(np.column_stack([flat.true_positions(), points[:, 2]])).all()
