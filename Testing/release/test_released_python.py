"""Programs that follow the manual of release 0.1.0: its examples, and the names in its tables."""

import inspect

import numpy as np
import pytest
import SimpleITK as sitk

from ..examples import RELEASED_EXAMPLES, run_python

SUMMARY = {
    *("mean_error_mm", "max_error_mm", "mean_bound_mm", "max_bound_mm", "measured_percent"),
    *("folding_percent", "pass_percent", "doubtful_percent", "fail_percent"),
}


def variables_of(page, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp(page))
        return run_python(RELEASED_EXAMPLES / f"{page}.txt")


@pytest.fixture(scope="module")
def curves(tmp_path_factory):
    return variables_of("curves-api", tmp_path_factory)


@pytest.fixture(scope="module")
def registration(tmp_path_factory):
    return variables_of("registration-api", tmp_path_factory)


def assert_has(thing, names):
    assert [name for name in names.split() if not hasattr(thing, name)] == []


def assert_takes(function, in_order, by_name=""):
    parameters = inspect.signature(function).parameters
    assert list(parameters)[: len(in_order.split())] == in_order.split()
    inspect.signature(function).bind_partial(*in_order.split(), **dict.fromkeys(by_name.split()))


def test_the_readme(tmp_path_factory):
    made = variables_of("readme", tmp_path_factory)
    assert made["probability"].GetSize() == made["case"].image.GetSize()
    assert made["radii"].shape == made["pair"].points.shape
    assert (made["radii"] > 0).all()


def test_the_curve_functions_take_their_arguments(curves):
    from imageconfidence import Cancelled, InputError

    phantom, sample_curves = curves["phantom"], curves["sample_curves"]
    keywords = "stretches model roughness axis whole length_weight start progress preview"
    assert_takes(sample_curves, "image outline pins samples seed", keywords)
    assert_takes(curves["train_curve_model"], "cases kind", "axis outlines start seed progress")
    for make in (curves["blob_slice"], curves["blob_volume"]):
        assert_has(make(seed=1), "image truth outline")
    polygon = curves["result"].curves[0]
    for outline, labels in ((polygon, [1]), ([polygon], [1]), ({3: [polygon]}, [3])):
        assert sample_curves(phantom.image, outline, samples=20, model="default").labels == labels

    def stop(fraction, message):
        raise Cancelled

    with pytest.raises(Cancelled):
        sample_curves(phantom.image, phantom.outline, model="paper", progress=stop)
    with pytest.raises(InputError):
        sample_curves(phantom.image, phantom.outline * 0)


def test_the_curve_result_has_its_members(curves):
    from imageconfidence.curves.bands import BANDS

    result, size = curves["result"], curves["phantom"].image.GetSize()
    assert_has(result, "probability curves labels axis converged notes")
    for image in (
        result.probability_image(label=1, cropped=False),
        result.bands(label=1, cropped=False),
        result.region(level=0.9, label=1, cropped=False),
        result.accepted(cropped=False),
    ):
        assert image.GetSize() == size
    assert result.probability.GetPixelID() == sitk.sitkFloat32
    assert result.bounds(level=0.5, label=1)[0].shape[1] == 2
    estimate, low, high = result.volume(level=0.9, label=1)
    assert low < estimate < high
    assert result.suggested_pins(count=3).shape == (3, 2)
    assert len(result.histograms(label=1)) == 3
    assert len(result.table()) == len(result.slices) == 1
    assert result.with_cluster(contour=0, cluster=0).labels == [1]
    summary, contour = result.slices[0], result.contours[0]
    assert_has(summary, "label index outlined uncertainty review_rank suggested_pin")
    assert_has(summary, "effective_samples r_hat converged")
    assert_has(summary.area, "estimate low high")
    assert_has(contour, "label index is_hole curves roughness")
    assert_has(contour.convergence, "effective_samples worst_effective_samples r_hat converged")
    assert_has(contour.clusters[0], "members share")
    assert contour.most_likely(count=2).shape == (2, *contour.curves.shape[1:])
    assert_has(BANDS[0], "value name colour lowest")
    assert_has(curves["model"].validation, "coverage error outline_error levels observed left_out")


def test_the_registration_functions_take_their_arguments(registration):
    from imageconfidence.registration.fiducials import fiducial_report, target_covariances
    from imageconfidence.registration.ranking import rank_matches
    from imageconfidence.registration.report import ErrorReport

    made, pair = registration, registration["pair"]
    matching = "method model mask same_subject progress"
    assert_takes(made["predict_error"], "fixed moving transform points", f"{matching} landmarks")
    assert_takes(made["match_pair"], "fixed moving transform", matching)
    assert_takes(made["match"].error_map, "", "level reference landmarks")
    assert_takes(made["summarise_segments"], "", "landmarks")
    assert_takes(made["rank_transforms"], "", "landmarks")
    training = "method paper workers scheduler progress"
    assert_takes(made["train_by_simulation"], "", f"{training} seed")
    assert_takes(made["train_from_landmarks"], "", training)
    assert_takes(made["Protocol"], "", "translation rotation warp knot_spacing noise points")
    assert_takes(made["PaperSettings"], "", "measures regression covariance closeness")
    assert_takes(made["phantom_pair"], "dimension", "warp multimodal points noise seed")
    assert_has(pair, "fixed moving transform truth points labels")
    assert callable(made["REGISTRATIONS"]["affine"])
    assert rank_matches({"only": made["match"]})[0]["transform"] == "only"
    assert target_covariances(pair.points, [(0.0, 0.0)], 1.0).shape == (1, 2, 2)
    assert isinstance(fiducial_report(*pair.landmarks(), pair.points, fle=None), ErrorReport)


def test_the_report_has_its_members(registration):
    pair, match = registration["pair"], registration["match"]
    assert_has(match, "grade reason hint method dimension")
    report, (n, d) = match.report(pair.points), pair.points.shape
    assert_has(report, "grade reason hint")
    assert report.calibration is None
    shapes = {
        (n,): [
            *(report.errors, report.status, report.has_region(level=0.9), report.bounds(level=0.9)),
            report.contains(positions=pair.points, level=0.9),
            report.verdicts(tolerance=2.0, level=0.9),
        ],
        (n, d): [
            *(report.points, report.moving_points, report.offsets, report.centres),
            report.radii(level=0.9),
        ],
        (n, d, d): [report.covariances, report.directions, report.axes(level=0.9)],
    }
    for shape, members in shapes.items():
        assert {member.shape for member in members} == {shape}
    assert report.rows(level=0.9, tolerance=2.0, labels=["a"] * n)[0].keys() >= {
        *("label", "x_lps", "y_lps", "error_mm", "bound_mm", "offset_x_lps", "offset_y_lps"),
        *("radius_1_mm", "radius_2_mm", "confidence_percent", "verdict", "status"),
    }


def test_the_statuses_keep_their_names_and_words():
    from imageconfidence.registration import report

    statuses = {
        "OK": "ok",
        "UNRELIABLE_PAIR": "unreliable pair",
        "UNRELIABLE_HERE": "locally unreliable",
        "OUTSIDE_FIXED": "outside the fixed image",
        "OUTSIDE_MOVING": "outside the moving image",
        "OUTSIDE_DOMAIN": "outside the transform's domain",
        "OUTSIDE_MASK": "outside the mask",
        "FOLDING": "folding",
        "NOT_INVERTIBLE": "no inverse",
        "UNSET": "no position",
    }
    assert {name: getattr(report, name) for name in statuses} == statuses


def test_the_registration_tables_keep_their_columns(registration):
    made, calibration = registration, registration["calibration"]
    assert made["whole"].keys() >= SUMMARY
    assert made["by_label"][0].keys() >= SUMMARY
    assert next(iter(made["by_label"][0])) == "segment"
    assert list(made["ranking"][0])[:3] == ["rank", "transform", "grade"]
    assert made["rows"][0].keys() >= {"label", "measured_mm", "predicted_mm", "status"}
    assert np.shape([calibration.measured, calibration.predicted]) == (2, calibration.count)
    assert made["match"].calibrate(made["pair"].landmarks()).count == calibration.count
    coverage = {"confidence_percent", "coverage_percent", "median_radius_mm"}
    assert made["training"].rows[0].keys() >= coverage
    assert (made["model"].method, made["model"].dimension) == ("residual", 2)
    assert made["model"].summary == made["training"].summary
