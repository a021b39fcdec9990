"""Scenes as users really have them give the same contour as a clean one, or a plain refusal."""

import numpy as np
import pytest
import SimpleITK as sitk
import slicer

from CurveSamplingLib import CurveSamplingLogic
from CurveSamplingLib.Example import clicksAround
from imageconfidence import InputError
from imageconfidence.curves.geometry.crossings import are_simple
from imageconfidence.curves.phantoms import blob_volume
from ImageConfidenceLib.Nodes.Markups import readCurve
from ImageConfidenceLib.Nodes.Segments import segmentIds
from ImageConfidenceLib.Outputs.Tables import readSummary, readTable

from . import nodes

PHANTOM = blob_volume()
CLICKS = clicksAround(PHANTOM.outline)
SLICE = PHANTOM.image.TransformPhysicalPointToIndex(CLICKS[0].tolist())[2]
VOXELS = sitk.GetArrayFromImage(PHANTOM.image)
OFFSETS = np.stack(np.meshgrid(*[np.arange(-36, 36, 0.37)] * 2, [0]), axis=-1).reshape(-1, 3)
PROBES = CLICKS.mean(axis=0) + OFFSETS


def run(volume, outlines, constraints=(), **settings):
    logic = CurveSamplingLogic()
    logic.run(volume, outlines, constraints, **{"samples": 1000, **settings})
    return logic


def probability(logic, probes=PROBES):
    return nodes.values_at(logic.outputs.get("probability"), probes)


def notes(logic):
    return " ".join(readSummary(logic.outputs.get("table")))


def assert_alike(one, other, share=0.03):
    assert one.sum() > 1000
    assert np.abs(one - other).sum() < share * one.sum()


@pytest.fixture
def image():
    return nodes.volume(PHANTOM.image)


@pytest.fixture
def outline():
    return nodes.closed_curve(CLICKS)


def ball(tilt):
    """A bright ball of radius 15 mm at (5, -8, 3), on a grid tilted about x."""
    image = sitk.Image(80, 80, 40, sitk.sitkFloat32)
    image.SetSpacing((0.8, 0.8, 1.5))
    turn = sitk.Euler3DTransform((0, 0, 0), np.radians(tilt), 0, 0)
    image.SetDirection(turn.GetMatrix())
    image.SetOrigin(turn.TransformPoint((-32, -32, -30)))
    geometry = image.GetSize(), image.GetOrigin(), image.GetSpacing(), image.GetDirection()
    places = sitk.GetArrayFromImage(sitk.PhysicalPointSource(sitk.sitkVectorFloat64, *geometry))
    inside = np.linalg.norm(places - (5, -8, 3), axis=-1) < 15
    return image, (100 * inside + np.random.default_rng(0).normal(0, 10, inside.shape))


def circle(radius, height=3.0):
    turn = np.exp(2j * np.pi * np.arange(10) / 10) * radius
    return np.column_stack([5 + turn.real, -8 + turn.imag, np.full(10, height)])


def test_axial_curve_on_a_tilted_volume_is_sampled_in_its_own_plane():
    image, voxels = ball(tilt=20)
    logic = run(nodes.volume(image, voxels=voxels), [nodes.closed_curve(circle(16.5))])
    assert "tilted 20°" in notes(logic)
    distance, found = (
        np.linalg.norm(OFFSETS, axis=1),
        probability(logic, np.add(OFFSETS, (5, -8, 3))),
    )
    assert found[distance < 13].min() > 0.9, "a stripe"
    assert found[distance > 17.5].max() < 0.1
    assert np.allclose(np.array(logic.displayData.result.curves)[..., 2], 3, atol=1e-3)


def test_tilted_curves_on_unevenly_spaced_slices_each_keep_their_plane():
    image, voxels = ball(tilt=20)
    heights = [-2.1, 3.0, 6.4]
    curves = [nodes.closed_curve(circle(14.5, z), f"Ball_{n}") for n, z in enumerate(heights)]
    result = run(nodes.volume(image, voxels=voxels), curves).displayData.result
    assert np.allclose(sorted(c.curves[0, 0, 2] for c in result.contours), heights, atol=0.01)


def test_a_segment_on_a_tilted_volume_is_sampled_in_the_current_view():
    image, voxels = ball(tilt=20)
    labels = sitk.GetImageFromArray((voxels > 50).astype(np.uint8))
    labels.CopyInformation(image)
    view = nodes.slice_view("Axial", (0, 0, 3))
    volume, segments = nodes.volume(image, voxels=voxels), nodes.segmentation(labels)
    (row,) = run(volume, [segments], scope="current", view=view).displayData.result.slices
    assert row.area.estimate == pytest.approx(np.pi * 15**2, rel=0.06)


@pytest.mark.parametrize(("orientation", "across"), [("Sagittal", 0), ("Coronal", 1)])
def test_the_current_slice_of_any_view(image, orientation, across):
    centre = PHANTOM.image.TransformIndexToPhysicalPoint((56, 56, 10))
    view = nodes.slice_view(orientation, centre)
    logic = run(image, [nodes.segmentation(PHANTOM.truth)], scope="current", view=view)
    assert readTable(logic.outputs.get("table"))["Slice"] == [56]
    assert np.allclose(logic.displayData.result.curves[0][:, across], centre[across], atol=1e-3)


@pytest.mark.parametrize("outlined_by", ["curve", "segment"])
@pytest.mark.parametrize("stretch", [0, 0.15])
def test_parent_transforms_count_as_if_hardened(image, outlined_by, stretch):
    outline = nodes.closed_curve(CLICKS)
    if outlined_by == "segment":
        outline = nodes.segmentation(PHANTOM.outline)
    pins = nodes.markups(clicksAround(PHANTOM.truth, 1, SLICE))
    parent = nodes.rigid((10, -25, 40), (30, -10, 5))
    matrix = slicer.util.arrayFromTransformMatrix(parent) @ np.diag([1 + stretch, 1, 1, 1])
    slicer.util.updateTransformMatrixFromArray(parent, matrix)
    probes = ((PROBES * nodes.FLIP) @ matrix[:3, :3].T + matrix[:3, 3]) * nodes.FLIP
    for node in (image, outline, pins):
        node.SetAndObserveTransformNodeID(parent.GetID())
    under = probability(run(image, [outline], [pins]), probes)
    for node in (image, outline, pins):
        node.HardenTransform()
    assert_alike(under, probability(run(image, [outline], [pins]), probes))


def test_a_warped_volume_counts_as_if_hardened(image, outline, tmp_path):
    warp = sitk.BSplineTransformInitializer(PHANTOM.image, [2, 2, 2])
    warp.SetParameters(np.random.default_rng(0).normal(0, 3, len(warp.GetParameters())).tolist())
    image.SetAndObserveTransformNodeID(nodes.transform(warp, tmp_path).GetID())
    under = probability(run(image, [outline]))
    hardened = nodes.volume(sitk.Resample(PHANTOM.image, warp))
    assert_alike(under, probability(run(hardened, [outline])), share=0.05)


@pytest.mark.parametrize("seed", range(4))
def test_the_grids_order_and_the_intensity_scale_do_not_matter(image, outline, seed):
    rng = np.random.default_rng(seed)
    turned = sitk.Flip(PHANTOM.image, (rng.random(3) < 0.5).tolist())
    turned = sitk.PermuteAxes(turned, rng.permutation(3).tolist())
    turned = turned * 10 ** rng.uniform(-3, 3) + rng.uniform(0, 100)
    clean = probability(run(image, [outline]))
    assert_alike(clean, probability(run(nodes.volume(turned), [outline])))


@pytest.mark.parametrize("kind", ["padding", "nan", "million"])
def test_padding_nan_and_huge_values_give_the_clean_result(outline, kind):
    clean, spoiled = VOXELS.astype(float), VOXELS.astype(float)
    if kind == "padding":
        clean[:, :20], spoiled[:, :20] = -1024, -2048
    elif kind == "nan":
        spoiled[np.random.default_rng(0).random(VOXELS.shape) < 0.01] = np.nan
    else:
        spoiled += 1e6
    volumes = (nodes.volume(PHANTOM.image, voxels=voxels) for voxels in (clean, spoiled))
    assert_alike(*(probability(run(volume, [outline])) for volume in volumes))


def test_colour_is_read_as_luminance_and_said_so(image, outline):
    grey = np.interp(VOXELS, (VOXELS.min(), VOXELS.max()), (0, 255)).astype(np.uint8)
    colour = np.repeat(grey[..., None], 3, axis=-1)
    logic = run(nodes.volume(PHANTOM.image, "RGB", "vtkMRMLVectorVolumeNode", colour), [outline])
    assert "luminance" in notes(logic)
    assert_alike(probability(run(image, [outline])), probability(logic))


def test_a_single_slice_volume_works_as_2d(image, outline):
    single = nodes.volume(PHANTOM.image[:, :, SLICE : SLICE + 1])
    assert_alike(probability(run(image, [outline])), probability(run(single, [outline])))


def test_unset_and_skipped_pins_are_ignored(image, outline):
    pin = clicksAround(PHANTOM.truth, 1, SLICE)
    alone = probability(run(image, [outline], [nodes.markups(pin)]))
    pins = nodes.markups([CLICKS.mean(axis=0), *pin, CLICKS[3] + 9])
    pins.UnsetNthControlPointPosition(0)
    pins.SetNthControlPointPositionMissing(2)
    assert np.array_equal(alone, probability(run(image, [outline], [pins])))


def test_every_sample_follows_an_open_curve(image, outline):
    along = clicksAround(PHANTOM.truth, 16, SLICE)[:3]
    stretch = nodes.markups(along, "vtkMRMLMarkupsCurveNode")
    curves = run(image, [outline], [stretch]).displayData.result.contours[0].curves
    for point in along:
        assert np.linalg.norm(curves - point, axis=-1).min(axis=1).max() < 1e-3


def two_segments(overlapping):
    """A small block first, then the phantom's outline."""
    block = sitk.Image(PHANTOM.outline.GetSize(), sitk.sitkUInt8)
    block.CopyInformation(PHANTOM.outline)
    corner = 50 if overlapping else 2
    block[corner : corner + 8, corner : corner + 8, SLICE : SLICE + 1] = 1
    block[90, 7, SLICE] = 1  # a speck, as AI tools leave them
    if not overlapping:
        return nodes.segmentation(block + 2 * PHANTOM.outline)
    return nodes.segmentation(PHANTOM.outline, into=nodes.segmentation(block))


@pytest.mark.parametrize("overlapping", [False, True])
def test_only_the_chosen_segment_is_read_and_none_changes(image, overlapping):
    view = nodes.slice_view("Axial", CLICKS[0])
    both = two_segments(overlapping)
    assert both.GetSegmentation().GetNumberOfLayers() == 1 + overlapping
    before = {each: nodes.segment_array(both, each, image) for each in segmentIds(both)}
    alone = run(image, [nodes.segmentation(PHANTOM.outline)], scope="current", view=view)
    logic = run(image, [both], segments=[segmentIds(both)[1]], scope="current", view=view)
    assert np.array_equal(probability(alone), probability(logic))
    logic.accept(both)
    for each, mask in before.items():
        assert np.array_equal(nodes.segment_array(both, each, image), mask)


def test_a_segment_inside_another_is_a_structure_of_its_own(image):
    view, both = nodes.slice_view("Axial", CLICKS[0]), two_segments(overlapping=True)
    alone = run(image, [both], segments=segmentIds(both)[:1], scope="current", view=view)
    logic = run(image, [both], scope="current", view=view)
    kept = logic.accept()
    inner, outer = (nodes.segment_array(kept.segmentation, each, image) for each in kept.segments)
    single = alone.accept()
    expected = nodes.segment_array(single.segmentation, single.segments[0], image)
    assert (inner ^ expected).sum() < 0.1 * expected.sum()
    assert outer[SLICE, 50:58, 50:58].all(), "the outer structure has no hole"
    own, shown = (nodes.values_at(each.outputs.get("bands"), PROBES) for each in (alone, logic))
    assert np.mean(shown[own == 3] == 3) > 0.8, "the inner structure's bands show"


def test_neighbouring_segments_share_no_voxel_once_accepted(image):
    labels = sitk.Image(PHANTOM.truth)
    labels[56:, :, :] *= 2
    view = nodes.slice_view("Axial", CLICKS[0])
    kept = run(image, [nodes.segmentation(labels)], scope="current", view=view).accept()
    left, right = (nodes.segment_array(kept.segmentation, each, image) for each in kept.segments)
    assert (left.any(), right.any(), (left & right).any()) == (True, True, False)


def test_a_segment_stored_as_a_surface_is_read_without_changing_it(image):
    node = nodes.segmentation(PHANTOM.truth)
    node.CreateClosedSurfaceRepresentation()
    node.SetSourceRepresentationToClosedSurface()
    node.RemoveBinaryLabelmapRepresentation()
    logic = run(image, [node], scope="current", view=nodes.slice_view("Axial", CLICKS[0]))
    truth = nodes.values_at(nodes.volume(PHANTOM.truth), PROBES)
    assert_alike(truth, probability(logic), share=0.12)
    assert not node.GetSegmentation().ContainsRepresentation("Binary labelmap")


def test_curves_named_alike_form_one_structure_and_others_their_own(image):
    lower = clicksAround(PHANTOM.outline, index=SLICE - 3)
    corner = np.array(PHANTOM.image.TransformIndexToPhysicalPoint((14, 14, SLICE)))
    small = corner + (CLICKS - CLICKS.mean(axis=0)) / 4
    curves = map(nodes.closed_curve, (CLICKS, lower, small), ("Gland", "Gland_1", "Node"))
    table = readTable(run(image, list(curves)).outputs.get("table"))
    assert table["Structure"] == ["Gland", "Gland", "Node"]
    assert table["Slice"] == [SLICE - 3, SLICE, SLICE]


@pytest.mark.parametrize("extra", ["crowded", "overshot"])
def test_a_small_curl_in_the_spline_is_no_crossing(image, outline, extra):
    step = CLICKS[1] - CLICKS[0]
    clicks = {
        "crowded": np.insert(CLICKS, 1, CLICKS[0] + 0.02 * step, axis=0),
        "overshot": np.vstack([CLICKS, CLICKS[0] + 0.1 * step]),
    }[extra]
    curled = nodes.closed_curve(clicks)
    assert not are_simple((readCurve(curled)[:, :2] @ [1, 1j])[None])
    assert_alike(probability(run(image, [outline])), probability(run(image, [curled])), share=0.05)


def test_a_curve_inside_another_is_a_hole_and_said_so(image, outline):
    centre = CLICKS.mean(axis=0)
    logic = run(image, [outline, nodes.closed_curve(centre + (CLICKS - centre) / 3, "Outline_1")])
    assert probability(logic, centre[None]) < 0.5
    assert "taken for a hole" in notes(logic)


def refusals(image):
    curve, gap = nodes.closed_curve(CLICKS), CLICKS[0] + (0, 0, 2.5)
    empty = nodes.add("vtkMRMLSegmentationNode", "Empty")
    empty.GetSegmentation().AddEmptySegment("a", "Liver")
    sparse, view = nodes.segmentation(PHANTOM.outline), nodes.slice_view("Axial", gap)
    labelmap = nodes.volume(PHANTOM.truth, "Labels", "vtkMRMLLabelMapVolumeNode")
    bent = CLICKS + np.outer(np.arange(10) % 2, (0, 0, 8))
    upright = nodes.closed_curve((CLICKS - CLICKS.mean(0))[:, [0, 2, 1]] / 2 + CLICKS.mean(0))
    return [
        ("Labels is a labelmap", labelmap, [curve], {}),
        ("Blank is empty", nodes.add("vtkMRMLScalarVolumeNode", "Blank"), [curve], {}),
        ("Liver is empty", image, [empty], {}),
        ("is empty on the current slice", image, [sparse], {"scope": "current", "view": view}),
        ("No outline lies on the current", image, [curve], {"scope": "current", "view": view}),
        ("at least three points", image, [nodes.closed_curve(CLICKS[:2])], {}),
        ("outside Image", image, [nodes.closed_curve(np.add(CLICKS, (0, 0, 500)))], {}),
        ("crosses itself", image, [nodes.closed_curve(CLICKS[[0, 1, 2, 7, 6, 5, 4, 3, 8, 9]])], {}),
        ("not flat", image, [nodes.closed_curve(bent)], {}),
        ("different slice directions", image, [curve, upright], {}),
        ("cross", image, [curve, nodes.closed_curve(np.add(CLICKS, (9, 0, 0)), "Outline_1")], {}),
        (f"slice {SLICE + 1}, which", image, [curve], {"constraints": [nodes.markups([gap])]}),
        ("cannot be read", image, [curve], {"model": "no such model.json"}),
        ("over the limit", image, [curve], {"samples": 10**9}),
    ]


def test_bad_input_is_named_and_changes_nothing(image):
    logic = CurveSamplingLogic()
    for cause, volume, outlines, options in refusals(image):
        before = nodes.node_ids()
        with pytest.raises(InputError, match=cause):
            logic.run(volume, outlines, **options)
        assert nodes.node_ids() == before
