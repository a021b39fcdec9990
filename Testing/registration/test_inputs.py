"""Points, transforms and images as users really have them."""

import numpy as np
import pytest
import SimpleITK as sitk

from imageconfidence import InputError, limits, match_pair, predict_error
from imageconfidence.images import image_like
from imageconfidence.registration.models import shipped_model
from imageconfidence.registration.pair.transforms import PointTransform


def folding(points):
    """Runs backwards for |x| < 8.8, so that targets with |x| < 4 have three sources."""
    x = points[:, :1]
    return points - [1, 0] * (1.7 * x * np.exp(-(x**2) / 600))


def test_each_unusable_point_says_why_and_the_others_are_computed(flat, flat_match):
    points = [flat.points[0], (500, 0), (np.nan, 0), (95, 95), flat.points[1]]
    report = flat_match.report(points)
    assert report.status.tolist() == [
        "ok",
        "outside the fixed image",
        "no position",
        "outside the moving image",
        "ok",
    ]
    assert report.offsets[[0, 4]] == pytest.approx(flat_match.report(flat.points[:2]).offsets)
    rows = report.rows(tolerance=2.0, labels=list("abcde"))
    assert [row["label"] for row in rows] == list("abcde")
    assert [row["confidence_percent"] for row in rows] == [95, None, None, None, 95]
    assert rows[1]["verdict"] == "unknown"


@pytest.mark.parametrize("space", ["fixed", "moving"])
def test_no_points_give_an_empty_report(flat_match, space):
    report = flat_match.report([], space=space, landmarks=([], []))
    assert report.radii().shape == (0, 2)
    assert report.rows(tolerance=1.0) == []


@pytest.mark.parametrize("kind", ["spline", "field"])
def test_a_point_outside_a_warps_domain_says_so(flat, kind):
    part = flat.fixed[:100, :]
    warp = sitk.BSplineTransformInitializer(part, [3, 3])
    if kind == "field":
        warp = sitk.DisplacementFieldTransform(image_like(np.zeros((192, 100, 2)), part))
    there, back = (sitk.TranslationTransform(2, (shift, 0)) for shift in (-20, 20))
    transform = sitk.CompositeTransform([flat.transform, back, warp, there])
    report = predict_error(flat.fixed, flat.moving, transform, flat.points)
    outside = flat.points[:, 0] > 24.5
    assert set(report.status[outside]) == {"outside the transform's domain"}
    assert report.contains(flat.true_positions())[~outside].mean() > 0.9


def test_folds_are_flagged_and_never_silently_inverted(flat):
    match = match_pair(flat.fixed, flat.fixed, folding)
    line = np.column_stack([np.arange(-60.0, 60, 0.25), np.zeros(480)])
    slope = np.gradient(folding(line)[:, 0], 0.25)
    clear = np.abs(slope) > 0.02
    assert np.array_equal((match.report(line).status == "folding")[clear], (slope < 0)[clear])
    determinants = match.folding_map()
    assert determinants[determinants.TransformPhysicalPointToIndex((0, 0))] < 0
    assert determinants[determinants.TransformPhysicalPointToIndex((50, 0))] > 0

    points, status = match.to_fixed(line)
    overlap = np.abs(folding(line)[slope < 0, 0]).max()
    assert set(status[np.abs(line[:, 0]) < overlap - 0.1]) == {"folding"}
    assert set(status[np.abs(line[:, 0]) > overlap + 3]) == {"ok"}
    assert np.isnan(points[status != "ok"]).all()
    assert folding(points[status == "ok"]) == pytest.approx(line[status == "ok"], abs=0.01)


def test_moving_space_points_give_the_same_regions(solid, solid_match):
    expected = solid_match.report(solid.points)
    report = solid_match.report(expected.moving_points, space="moving")
    assert report.centres == pytest.approx(expected.centres, abs=0.01)


def test_a_mask_keeps_unlike_parts_out_of_the_match(flat):
    values = sitk.GetArrayFromImage(flat.fixed)
    values[:, 110:] = values[::-1, 110:]
    keep = np.zeros(values.shape, np.uint8)
    keep[:, :105] = 1
    mask = sitk.Shrink(image_like(keep, flat.fixed), [3, 2])
    fixed = image_like(values, flat.fixed)
    report = predict_error(fixed, flat.moving, flat.transform, flat.points, mask=mask)
    assert report.grade == "strong"
    assert report.contains(flat.true_positions())[flat.points[:, 0] < 5].all()
    assert set(report.status[flat.points[:, 0] > 20]) == {"outside the mask"}


@pytest.mark.parametrize(
    "crop",
    [
        lambda image: sitk.BinShrink(image, [1, 1, 3]),
        lambda image: image[:44, :, 10:],
        lambda image: image[:, :, 22:38],
    ],
    ids=["thick slices", "partial overlap", "slab"],
)
@pytest.mark.parametrize("side", [0, 1])
def test_thick_slices_and_partial_overlap(solid, crop, side):
    images = [solid.fixed, solid.moving]
    images[side] = crop(images[side])
    match = match_pair(*images, solid.transform)
    points = match.body_points(200)
    report = match.report(points)
    assert report.has_region().mean() > 0.9
    assert report.contains(solid.true_positions(points))[report.has_region()].mean() >= 0.9


@pytest.mark.parametrize("size", [(2, 2), (300, 3), (3, 3, 2), (64, 64, 2)])
def test_tiny_images_give_an_answer_or_a_refusal_but_never_a_crash(size):
    image = sitk.GetImageFromArray(np.random.default_rng(0).random(size[::-1]), isVector=False)
    match = match_pair(image, image, lambda points: points)
    report = match.report([np.ones(len(size))])
    assert report.grade == "unreliable" or report.contains(report.points).all()


def test_a_later_edit_of_the_transform_does_not_change_a_match(flat):
    spline = sitk.BSplineTransformInitializer(flat.fixed, [3, 3])
    transform = sitk.CompositeTransform([flat.transform, spline])
    match = match_pair(flat.fixed, flat.moving, transform)
    before = match.report(flat.points).offsets
    transform.SetParameters([5.0] * transform.GetNumberOfParameters())
    assert np.array_equal(match.report(flat.points).offsets, before)
    assert not np.allclose(
        PointTransform(transform, 2)(flat.points), match.report(flat.points).moving_points
    )


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"fixed": np.zeros((9, 9))}, "SimpleITK image"),
        ({"moving": sitk.Image(9, 9, 9, sitk.sitkUInt8)}, "moving image is 3D"),
        ({"moving": sitk.Image(90, 90, sitk.sitkUInt8)}, "moving image is blank"),
        ({"fixed": sitk.Image(90, 1, sitk.sitkUInt8)}, "single row"),
        ({"transform": sitk.Euler3DTransform()}, "transform is 3D"),
        ({"transform": np.eye(3)}, "SimpleITK transform or a function"),
        ({"transform": lambda points: points[:, :1]}, "returned shape"),
        ({"points": [(1, 2, 3)]}, "rows of 2 numbers"),
        ({"points": [("a", "b")]}, "rows of 2 numbers"),
        ({"points": np.zeros((limits.POINTS + 1, 2))}, "over the limit"),
        ({"mask": sitk.Image(9, 9, sitk.sitkUInt8)}, "mask is empty"),
        ({"landmarks": ([(0, 0)], [(0, 0), (1, 1)])}, "1 fixed landmarks but 2"),
        ({"method": "magic"}, "residual or paper"),
        ({"model": lambda: shipped_model("residual", 3)}, "for 3D images"),
        ({"method": "residual", "model": lambda: shipped_model("paper", 2)}, "for the paper"),
    ],
)
def test_bad_input_names_its_cause(flat, change, cause):
    given = {key: getattr(flat, key) for key in ("fixed", "moving", "transform", "points")} | change
    if "model" in given:
        given["model"] = given["model"]()
    with pytest.raises(InputError, match=cause):
        predict_error(**given)


def test_a_level_in_percent_is_refused(flat, flat_match):
    with pytest.raises(InputError, match="between 0 and 1"):
        flat_match.report(flat.points).radii(95)
