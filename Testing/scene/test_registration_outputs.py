"""What registration confidence leaves in the scene."""

import csv
import doctest

import numpy as np
import pytest
import SimpleITK as sitk
import slicer

from ImageConfidenceLib.Nodes.Markups import readPoints
from ImageConfidenceLib.Nodes.Segments import segmentIds
from ImageConfidenceLib.Outputs.Fades import restoreFades
from ImageConfidenceLib.Outputs.Records import record
from ImageConfidenceLib.Outputs.Tables import readTable, rowPosition
from RegistrationConfidenceLib import Logic, RegistrationConfidenceLogic, SelfTest

from . import nodes
from .pairs import (
    FLAT,
    POINTS,
    run,
    summary,
)


def test_the_self_test_passes():
    SelfTest.check()


def test_the_docstring_example_works():
    failed, attempted = doctest.testmod(Logic)
    assert (failed, attempted > 0) == (0, True)


def test_ellipsoids_and_arrows_are_where_the_report_puts_them(pair):
    report, logic = run(*pair, tolerance=4, level=0.9)
    verdicts = report.verdicts(4, 0.9)
    assert readTable(logic.outputs.get("points"))["Verdict"] == verdicts.tolist()
    assert len(set(verdicts)) > 1
    for verdict in set(verdicts):
        rows = np.flatnonzero(verdicts == verdict)
        surfaces = nodes.model_points(logic.outputs.get(verdict)).reshape(len(rows), -1, 3)
        for row, surface in zip(rows, surfaces, strict=True):
            unit = np.linalg.solve(report.axes(0.9)[row], (surface - report.centres[row]).T)
            assert np.allclose(np.linalg.norm(unit, axis=0), 1, atol=1e-3)
    arrows = nodes.model_points(logic.outputs.get("arrows")).reshape(24, -1, 3)
    assert np.allclose(arrows[:, :2], np.stack([report.centres, POINTS], axis=1), atol=1e-3)
    assert np.allclose(rowPosition(logic.outputs.get("points"), 5), POINTS[5], atol=0.01)


def test_an_update_neither_matches_again_nor_adds_nodes(pair):
    first, logic = run(*pair)
    match, before, image = logic.matched, nodes.node_ids(), logic.outputs.get("map").GetImageData()
    pair[3].SetNthControlPointPosition(0, *(POINTS[1] * nodes.FLIP))
    second = logic.update(pair[3], level=0.99)
    assert np.allclose(second.offsets[0], first.offsets[1])
    assert (second.radii(0.99)[1:] > first.radii(0.95)[1:]).all()
    assert logic.matched is match
    assert logic.outputs.get("map").GetImageData() is image
    assert nodes.node_ids() == before
    assert record(logic.outputs.get("points"))["level"] == 0.99


def test_the_map_agrees_with_the_points(pair):
    report, logic = run(*pair)
    assert np.allclose(nodes.values_at(logic.outputs.get("map"), POINTS), report.errors, atol=0.3)
    logic.update(pair[3], mapKind="bound")
    assert np.allclose(nodes.values_at(logic.outputs.get("map"), POINTS), report.bounds(), atol=0.4)


def test_each_segment_is_summed_up_and_one_can_be_the_mask(pair):
    labels = sitk.JoinSeries([FLAT.labels * 0])
    labels[50:90, 60:130, :], labels[100:140, 60:130, :] = 1, 2
    node = nodes.segmentation(labels)
    node.GetSegmentation().AddEmptySegment("empty", "Empty")
    _, logic = run(*pair, segmentation=node)
    table = readTable(logic.outputs.get("segments"))
    for label in (1, 2):
        indices = np.argwhere(sitk.GetArrayViewFromImage(labels)[0] == label)[::20, ::-1]
        points = np.array([FLAT.fixed.TransformIndexToPhysicalPoint(i) for i in indices.tolist()])
        actual = np.linalg.norm(FLAT.true_positions(points) - points, axis=1).mean()
        assert table["Mean error (mm)"][label - 1] == pytest.approx(actual, abs=1)
    assert (table["Segment"][2], np.isnan(table["Mean error (mm)"][2])) == ("Empty", True)
    report, _ = run(*pair, mask=(node, segmentIds(node)[0]))
    assert set(report.status[POINTS[:, 0] > 30]) == {"outside the mask"}


def test_without_points_some_are_spread_over_the_view(pair):
    nodes.slice_view("Axial")
    report, logic = run(*pair[:3])
    assert report.has_region().sum() >= 8
    assert np.allclose(readPoints(logic.outputs.get("targets")).positions, report.points, atol=1e-3)


def test_csv_keeps_a_label_as_text(pair, tmp_path):
    pair[3].SetNthControlPointLabel(0, '=SUM(1,2) "é"')
    report, logic = run(*pair)
    logic.export(tmp_path / "Fehler 误差.csv")
    with (tmp_path / "Fehler 误差.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert rows[0]["Label"] == '\'=SUM(1,2) "é"'
    assert np.allclose([float(row["Bound (mm)"]) for row in rows], report.bounds(), atol=0.01)


def test_results_survive_a_scene_file(pair, tmp_path):
    _, logic = run(*pair, tolerance=2.5)
    table, roles = readTable(logic.outputs.get("points")), set(logic.outputs.roles())
    arrows = nodes.model_points(logic.outputs.get("arrows"))
    nodes.save_and_reload(tmp_path)
    outputs = RegistrationConfidenceLogic(slicer.util.getNode("RegistrationConfidence")).outputs
    assert set(outputs.roles()) == roles
    assert readTable(outputs.get("points")) == table
    assert np.allclose(nodes.model_points(outputs.get("arrows")), arrows)
    assert {record(node)["tolerance"] for node in outputs.nodes()} == {2.5}
    restoreFades()
    fade = outputs.get("arrows").GetDisplayNode().GetDistanceEncodedProjectionColorNode()
    low, high = fade.GetScalarsToColors().GetRange()
    assert low == pytest.approx(-high), "arrows show on both sides of a slice"


def test_an_empty_point_list_gives_an_empty_table_and_the_map(pair):
    _, logic = run(*pair[:3], nodes.markups([]))
    assert logic.outputs.get("points").GetNumberOfRows() == 0
    assert np.isfinite(slicer.util.arrayFromVolume(logic.outputs.get("map"))).any()


def test_volumes_that_do_not_overlap_get_no_regions(pair):
    pair[1].SetOrigin(900, 0, 0)
    for points in (pair[3], None):
        report, logic = run(*pair[:3], points)
        assert (report.grade, report.has_region().any()) == ("unreliable", False)
        assert "overlap" in summary(logic)
