"""Errors in one place are found, and the rest is left alone."""

import numpy as np
import pytest
import SimpleITK as sitk

from imageconfidence import InputError, match_pair
from imageconfidence.registration.pair.transforms import PointTransform
from imageconfidence.registration.phantoms import phantom_pair

from .faults import assert_found, bump, fault, scanned, shift, texture

CENTRES = {2: np.array([70.0, 120]), 3: np.array([30.0, 40, 32])}


@pytest.fixture(scope="module", params=[2, 3])
def bumped(request):
    d = request.param
    shape = {2: (200, 200), 3: (76, 76, 64)}[d]
    return fault(texture(shape), bump(CENTRES[d], 8 * np.eye(d)[0], {2: 15, 3: 10}[d]))


def test_a_local_shift_is_measured_and_the_rest_passes(bumped):
    d = bumped.match.dimension
    assert_found(bumped, CENTRES[d] + np.random.default_rng(0).normal(0, 6, (100, d)))
    report, truth = bumped.at(bumped.match.body_points(400))
    right = np.linalg.norm(truth - report.points, axis=1) < 0.3
    assert np.mean(report.verdicts(3.0)[right] == "pass") > 0.9


def test_it_is_the_one_finding(bumped):
    d, (finding,) = bumped.match.dimension, bumped.match.findings
    assert np.linalg.norm(finding.position - CENTRES[d]) < 8
    assert finding.error == pytest.approx(8, abs=1.2)
    # The bump is over 3 mm within this many widths of its centre.
    assert finding.size == pytest.approx(2 * 1.4 * {2: 15, 3: 10}[d], rel=0.15)
    assert bumped.match.find(9.0) == []


def test_the_corrected_transform_leads_back_to_the_anatomy(bumped, tmp_path):
    d = bumped.match.dimension
    moving = CENTRES[d] + np.random.default_rng(1).normal(0, 8, (200, d))
    sitk.WriteTransform(bumped.match.corrected_transform(), tmp_path / "corrected.h5")
    back = PointTransform(sitk.ReadTransform(tmp_path / "corrected.h5"), d)(bumped.truth(moving))
    assert np.linalg.norm(bumped.truth(moving) - moving, axis=1).mean() > 3
    assert np.linalg.norm(back - moving, axis=1).mean() < 0.7


def test_findings_come_worst_first():
    small, large = bump([50, 50], [0, 5], 15), bump([150, 140], [-9, 0], 15)
    found = fault(texture((200, 200)), lambda points: small(large(points))).match.findings
    assert [finding.error for finding in found] == pytest.approx([9, 5], abs=0.7)


@pytest.mark.parametrize("as_function", [False, True])
@pytest.mark.parametrize("as_volume", [False, True])
def test_a_correction_builds_on_the_users_transform(flat, as_function, as_volume):
    images, transform, d = [flat.fixed, flat.moving], flat.transform, 2 + as_volume
    fixed, moving = (np.pad(points, ((0, 0), (0, d - 2))) for points in flat.landmarks())
    if as_volume:
        images = [sitk.JoinSeries([image], 0.0, 3.0) for image in images]
        rigid = sitk.Euler2DTransform(transform)
        angles, move = (0, 0, rigid.GetAngle()), (*rigid.GetTranslation(), 0)
        transform = sitk.Euler3DTransform((*rigid.GetCenter(), 0), *angles, move)
    mapping = PointTransform(transform, d)
    corrected = match_pair(*images, mapping if as_function else transform).corrected_transform()
    assert np.linalg.norm(mapping(fixed) - moving, axis=1).mean() > 2
    assert np.linalg.norm(PointTransform(corrected, d)(fixed) - moving, axis=1).mean() < 0.4


def test_an_unmeasured_pair_has_no_correction(flat):
    match = match_pair(flat.fixed, phantom_pair(seed=103).moving, flat.transform)
    assert match.findings == []
    with pytest.raises(InputError, match="not measured"):
        match.corrected_transform()


@pytest.mark.parametrize("smeared", [False, True])
def test_one_side_slides_past_the_other(smeared):
    def truth(points):
        return points + np.outer(points[:, 0] > 100, [0, 12])

    def smooth(points):
        return points - np.outer(6 + 6 * np.tanh((points[:, 0] - 100) / 30), [0, 1])

    case = fault(texture((200, 200)), truth, smooth if smeared else None)
    across = np.concatenate([np.arange(70.0, 92), np.arange(109.0, 131)])
    assert_found(case, np.stack(np.meshgrid(across, [60.0, 100, 140]), -1).reshape(-1, 2))


def test_a_transform_that_is_wrong_in_one_place_is_found_out():
    case = fault(texture((200, 200)), shift([0, 0]), bump([100, 100], [10, 0], 14))
    assert_found(case, np.random.default_rng(0).normal(100, 7, (100, 2)))


def test_regions_are_small_in_detail_long_beside_a_wall_and_large_in_flat_tissue():
    values = np.full((520, 240), 500.0)
    values[:330] = texture((330, 240))
    values[480:] = 800
    match = fault(values, bump([260, 120], [2, 2], 120)).match
    heights = np.arange(60.0, 180, 10)
    detail, plain, wall = (match.report([(x, y) for y in heights]) for x in (200, 410, 480))
    assert np.median(plain.radii()) > 1.5 * np.median(detail.radii())
    assert np.median(wall.radii()[:, 0] / wall.radii()[:, 1]) > 1.5
    assert np.median(np.abs(wall.directions[:, 1, 0])) > 0.9


def test_a_right_registration_has_no_findings():
    values = texture((200, 200))
    match = match_pair(scanned(values, 1), scanned(values, 2), sitk.TranslationTransform(2))
    assert (match.grade, match.findings) == ("strong", [])
