"""Findings, clicks and measurements through the console's logic."""

import numpy as np
import pytest
import SimpleITK as sitk
import slicer

from CurveSamplingLib import CurveSamplingLogic, markAs
from CurveSamplingLib.Request import readRequest
from ImageConfidenceLib.Nodes.Segments import segmentIds, segmentName
from ImageConfidenceLib.Outputs.Tables import readSummary, readTable
from ImageConfidenceLib.Worker import finish, runNow

from ..curves.solids import ORGAN, X, Y, Z, ball, labels, on_slices, picture
from . import nodes

LEAK = ~ORGAN & (abs(Z - 24) < 5) & (abs(Y - 30) < 5) & (X > 40) & (X < 54)
OTHER = ball(24, 52, 8, 6)


@pytest.fixture
def checked():
    volume, logic = nodes.volume(picture(ORGAN | OTHER)), CurveSamplingLogic()
    segmentation = nodes.segmentation(labels((ORGAN | LEAK) + 2 * OTHER))
    logic.run(volume, [segmentation], samples=40)
    return volume, segmentation, logic


def accepted(logic, volume):
    made = logic.accept()
    return [nodes.segment_array(made.segmentation, each, volume) > 0 for each in made.segments]


def test_a_finding_is_shown_in_place_and_may_be_skipped(checked):
    volume, _, logic = checked
    assert readSummary(logic.outputs.get("table"))[0] == "Found 1 probable mistake in 2 structures."
    assert readTable(logic.outputs.get("structures"))["Findings"] == [1, 0]
    assert readTable(logic.outputs.get("findings"))["Finding"] == ["leak"]
    logic.showFinding(0)
    fix = logic.outputs.get("fix")
    shown = nodes.segment_array(fix, segmentIds(fix)[0], volume) > 0
    mended, other = accepted(logic, volume)
    assert np.array_equal(mended, (ORGAN | LEAK) & ~shown)
    assert np.array_equal(other, OTHER)
    logic.decide(0, apply=False)
    assert np.array_equal(accepted(logic, volume)[0], ORGAN | LEAK)
    assert logic.outputs.get("fix") is logic.outputs.get("findings") is None


def test_the_surface_lies_on_the_structures(checked):
    points = slicer.util.arrayFromModelPoints(checked[2].outputs.get("surface")) * nodes.FLIP
    assert np.allclose(points.min(axis=0), (2, 14.6, 11), atol=1)
    assert np.allclose(points.max(axis=0)[1:], (58, 37), atol=1)


def test_a_click_rewrites_only_its_own_structure_and_keeps_the_decisions(checked):
    volume, segmentation, logic = checked
    logic.decide(0, apply=False)
    nested, name = logic.outputs.get("segments"), logic.current().names[2]
    ids = segmentIds(nested)
    before = list(map(nested.GetSegmentation().GetSegment, ids))
    inside = markAs(nodes.markups([15, 52, 24]), "inside", name)
    settings = logic.current().sampled.request.settings
    request = readRequest(volume, [segmentation], None, [inside], None, settings)
    finish(logic.publish(runNow(logic.job(request, isEdit=True), lambda *_: None)))
    assert segmentIds(logic.outputs.get("segments")) == ids
    after = list(map(nested.GetSegmentation().GetSegment, ids))
    assert after[:3] == before[:3]
    assert not set(after[3:]) & set(before)
    first, second = accepted(logic, volume)
    assert np.array_equal(first, ORGAN | LEAK)
    assert second[24, 52, 15]


def test_a_rerun_on_other_segments_leaves_just_theirs_in_order(checked):
    volume, segmentation, logic = checked
    first, second = segmentIds(segmentation)
    for chosen in ([second], [second, first], [second, first], [first, second]):
        logic.run(volume, [segmentation], segments=chosen, samples=40)
        nested, regions = logic.outputs.get("segments"), logic.current().regions
        assert len(regions) == 3 * len(chosen)
        for segmentId, region in zip(segmentIds(nested), regions, strict=True):
            assert segmentName(nested, segmentId) == region.name
            colour = nested.GetSegmentation().GetSegment(segmentId).GetColor()
            assert colour == pytest.approx(region.colour)
            assert nodes.segment_array(nested, segmentId, volume).sum() == region.mask.array.sum()


def test_measurements_masks_margins_and_the_report(checked):
    volume, _, logic = checked
    dose = nodes.volume(sitk.GetImageFromArray(X.astype(np.float32)), "Dose")
    measured = logic.measure(dose, dose=True, thresholds=[8])
    assert measured.values[2]["Dmean"].estimate == pytest.approx(8, abs=0.2)
    assert logic.outputs.get("dvh").GetNumberOfPlotSeriesNodes() == 6
    masks, margin = logic.addMasks(3), logic.addMargin(0.999)
    third = nodes.segment_array(masks, segmentIds(masks)[4], volume)
    assert np.array_equal(third, sitk.GetArrayFromImage(logic.current().result.sample(2, 1)))
    assert segmentName(margin, segmentIds(margin)[0]).endswith("99.9% margin")
    assert "Measured on Dose" in logic.report([measured]).html()


@pytest.mark.parametrize(("slices", "is_whole"), [([24], False), ([18, 24, 30], True)])
def test_the_automatic_scope_joins_several_slices(slices, is_whole):
    volume, outline = nodes.volume(picture(ORGAN)), labels(on_slices(ORGAN, slices))
    result = CurveSamplingLogic().run(
        volume, [nodes.segmentation(outline)], samples=20, scope="automatic"
    )
    assert result.is_whole == is_whole
