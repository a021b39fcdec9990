"""The default method on phantoms whose true error is known."""

import threading

import numpy as np
import pytest
import SimpleITK as sitk

from imageconfidence import Cancelled, match_pair, predict_error
from imageconfidence.registration.matching import correspondence
from imageconfidence.registration.pair.transforms import PointTransform
from imageconfidence.registration.phantoms import phantom_pair
from imageconfidence.registration.ranking import rank_transforms
from imageconfidence.registration.summaries import summarise_segments


def misses(report, truth):
    return np.linalg.norm(report.centres - truth, axis=1)


def shifted(transform, shift):
    return sitk.CompositeTransform([transform, sitk.TranslationTransform(len(shift), shift)])


@pytest.mark.parametrize("dimension", [2, 3])
@pytest.mark.parametrize("multimodal", [False, True])
def test_regions_are_centred_on_the_true_error(dimension, multimodal):
    pair = phantom_pair(dimension, warp=4, multimodal=multimodal, points=60, seed=101)
    report = predict_error(pair.fixed, pair.moving, pair.transform, pair.points)
    truth = pair.true_positions()
    errors = np.linalg.norm(truth - pair.points, axis=1)
    assert report.grade != "unreliable"
    assert np.median(misses(report, truth)) < 0.2 * np.median(errors)
    assert report.contains(truth).mean() >= 0.95
    assert report.radii().shape == (60, dimension)
    assert np.median(report.radii()) < 4 * pair.fixed.GetSpacing()[0]
    assert np.corrcoef(report.errors, errors)[0, 1] > 0.9


@pytest.mark.parametrize("shift", [(10.0, 0.0), (-18.0, 17.0)])
def test_a_large_offset_is_measured_and_fails_the_tolerance(flat, shift):
    transform = shifted(flat.transform, shift)
    report = predict_error(flat.fixed, flat.moving, transform, flat.points)
    truth = flat.true_positions(flat.points + shift)
    known = report.has_region()
    assert known.mean() > 0.8
    assert report.contains(truth)[known].mean() >= 0.9
    assert np.mean(report.verdicts(2.0)[known] == "fail") > 0.9


@pytest.mark.parametrize("dimension", [2, 3])
def test_another_subject_gets_no_percentage(dimension):
    one, other = phantom_pair(dimension, seed=102), phantom_pair(dimension, seed=103)
    report = predict_error(one.fixed, other.moving, other.transform, one.points)
    assert report.grade == "unreliable"
    assert np.isnan(report.radii()).all()
    assert not report.contains(report.centres).any()
    assert {row["confidence_percent"] for row in report.rows()} == {None}


def test_noise_and_no_overlap_are_unreliable(flat):
    noise = sitk.GetImageFromArray(np.random.default_rng(0).random((192, 192)))
    noise.CopyInformation(flat.fixed)
    assert match_pair(flat.fixed, noise, flat.transform).grade == "unreliable"
    apart = match_pair(flat.fixed, flat.moving, shifted(flat.transform, (900.0, 0.0)))
    assert (apart.grade, "overlap" in apart.reason) == ("unreliable", True)
    assert set(apart.report(flat.points).status) == {"outside the moving image"}


def test_different_subjects_need_landmarks(flat):
    match = match_pair(flat.fixed, flat.moving, flat.transform, same_subject=False)
    few = tuple(points[:18] for points in flat.landmarks())
    assert not match.report(flat.points, landmarks=few).has_region(0.95).any()
    assert match.report(flat.points, landmarks=few).has_region(0.9).all()
    assert match.report(flat.points, landmarks=flat.landmarks()).has_region(0.95).all()


def test_a_transform_the_wrong_way_round_gets_a_hint(flat, flat_match):
    report = predict_error(flat.fixed, flat.moving, flat.transform.GetInverse(), flat.points)
    assert "wrong way round" in report.hint
    assert np.mean(report.verdicts(3.0) == "pass") < 0.1  # only the centre of the turn is right
    assert flat_match.hint == ""


def test_a_function_gives_what_its_transform_gives_from_few_calls(solid, solid_match):
    mapping, sizes = PointTransform(solid.transform, 3), []

    def function(points):
        sizes.append(len(points))
        return mapping(points)

    report = predict_error(solid.fixed, solid.moving, function, solid.points)
    assert report.offsets == pytest.approx(solid_match.report(solid.points).offsets, abs=0.01)
    assert max(sizes) <= 4000
    assert sum(sizes) < solid.fixed.GetNumberOfPixels() / 5


def test_detail_finer_than_the_transform_is_sampled_still_counts(flat):
    rigid = PointTransform(flat.transform, 2)

    def rippled(points):
        return rigid(points + 0.6 * np.sin(points * 2 * np.pi / 4.0 + 1))

    points = flat.points + np.random.default_rng(0).uniform(-1, 1, flat.points.shape)
    report = predict_error(flat.fixed, flat.moving, rippled, points)
    assert np.median(misses(report, PointTransform(flat.truth, 2)(rippled(points)))) < 0.2


def test_maps_agree_with_the_points(flat, flat_match):
    report = flat_match.report(flat.points)
    expected = {
        "error": report.errors,
        "bound": report.bounds(),
        "variance": np.einsum("nii->n", report.covariances) / 2,
    }
    for kind, values in expected.items():
        image = flat_match.error_map(kind, reference=flat.fixed)
        found = [image[image.TransformPhysicalPointToIndex(point)] for point in flat.points]
        assert found == pytest.approx(values, rel=0.01)


def test_segments_are_summarised_where_they_lie(flat, flat_match):
    errors = sitk.GetArrayFromImage(flat_match.error_map(reference=flat.fixed))
    worst = sitk.GetImageFromArray((errors > 4).astype(np.uint8))
    worst.CopyInformation(flat.fixed)
    rows = summarise_segments(flat_match, {"worst": worst, "none": worst * 0}, tolerance=1.0)
    assert rows[0]["mean_error_mm"] == pytest.approx(errors[errors > 4].mean(), rel=0.05)
    assert rows[0]["pass_percent"] == 0
    assert rows[1]["mean_error_mm"] is None
    assert [row["segment"] for row in summarise_segments(flat_match, flat.labels)] == list("1234")


def test_transforms_are_ranked_by_their_true_error(flat):
    truth = PointTransform(flat.truth, 2)
    rigid = PointTransform(flat.transform, 2)
    transforms = {
        "lost": shifted(flat.transform, (900.0, 0.0)),
        "shifted": shifted(flat.transform, (6.0, 0.0)),
        "exact": lambda points: truth.invert(points, rigid(points), 1.0),
        "rigid": flat.transform,
    }
    rows = rank_transforms(flat.fixed, flat.moving, transforms, flat.points)
    assert [row["transform"] for row in rows] == ["exact", "rigid", "shifted", "lost"]


def test_progress_rises_and_can_cancel(flat):
    seen = []
    predict_error(
        flat.fixed, flat.moving, flat.transform, flat.points, progress=lambda f, _: seen.append(f)
    )
    assert np.diff(seen).min() > -1e-9
    assert 0.9 < seen[-1] <= 1

    def cancel(fraction, message):
        if fraction > 0.5:
            raise Cancelled

    with pytest.raises(Cancelled):
        match_pair(flat.fixed, flat.moving, flat.transform, progress=cancel)


def test_threads_change_no_result_and_end_with_a_cancelled_run(solid, solid_match, monkeypatch):
    before, callers = threading.enumerate(), set()

    def cancel(fraction, message):
        callers.add(threading.current_thread())
        if threading.enumerate() != before:
            raise Cancelled

    with pytest.raises(Cancelled):
        match_pair(solid.fixed, solid.moving, solid.transform, progress=cancel)
    assert threading.enumerate() == before
    assert callers == {threading.current_thread()}

    monkeypatch.setattr(
        correspondence, "in_threads", lambda tasks, report: [t(report) for t in tasks]
    )
    in_turn = predict_error(solid.fixed, solid.moving, solid.transform, solid.points)
    assert in_turn.rows() == solid_match.report(solid.points).rows()
