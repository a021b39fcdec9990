import json

import numpy as np
import pytest

from imageconfidence import InputError
from imageconfidence.files.points import Markup, read_markups, read_points, write_markups

from . import slicer_reads

CORNERS = np.array([[10.0, 0, 3], [0, 14, 3], [-9, 2, 3], [-4, -8, 3], [5, -11, 3]])


@pytest.mark.parametrize("space", ["0", "1", "RAS", "LPS", None])
def test_fcsv_headers_mean_what_they_mean_in_slicer(tmp_path, space):
    path = tmp_path / "points.fcsv"
    header = f"# CoordinateSystem = {space}\n" if space else ""
    rows = 'a,1,2,3,0,0,0,1,1,1,0,"left, top",,\nb,4,5,6,0,0,0,1,1,1,0,unset,,,0,0\n'
    path.write_text("# Markups fiducial file version = 5.6\n" + header + rows)
    labels, positions = slicer_reads.placed_points(slicer_reads.markup(path))
    assert read_points(path).labels == labels == ["left, top"]
    np.testing.assert_array_equal(read_points(path).positions, positions)


def test_a_slicer_3_fcsv_is_ras(tmp_path):
    (tmp_path / "old.fcsv").write_text("# columns = label,x,y,z,sel,vis\ntip,1,2,3,1,1\n")
    points = read_points(tmp_path / "old.fcsv")
    assert (points.labels, points.positions.tolist()) == (["tip"], [[-1, -2, 3]])


def test_an_fcsv_that_lost_its_header_is_ambiguous(tmp_path):
    (tmp_path / "bare.fcsv").write_text("a,1,2,3,0,0,0,1,1,1,0,tip,,\n")
    with pytest.raises(InputError, match="RAS or LPS"):
        read_points(tmp_path / "bare.fcsv")


@pytest.mark.parametrize(("suffix", "storage"), [("mrk.json", "Json"), ("fcsv", "Fiducial")])
@pytest.mark.parametrize("space", [0, 1])
def test_points_saved_by_slicer_skip_those_not_placed(tmp_path, suffix, storage, space):
    slicer = slicer_reads.wheel()
    scene = slicer.vtkMRMLScene()
    node = scene.AddNode(slicer.vtkMRMLMarkupsFiducialNode())
    for label, corner in zip("abcdé", CORNERS, strict=True):
        node.AddControlPoint(corner * slicer_reads.FLIP, label)
    node.UnsetNthControlPointPosition(0)
    node.SetNthControlPointPositionMissing(2)
    writer = scene.AddNode(getattr(slicer, f"vtkMRMLMarkups{storage}StorageNode")())
    writer.SetFileName(str(tmp_path / f"点.{suffix}"))
    writer.SetCoordinateSystem(space)
    assert writer.WriteData(node)
    points = read_points(writer.GetFileName())
    assert points.labels == ["b", "d", "é"]
    np.testing.assert_allclose(points.positions, CORNERS[[1, 3, 4]])


@pytest.mark.parametrize("kind", ["ClosedCurve", "Curve"])
def test_a_curve_is_the_spline_that_slicer_draws(tmp_path, kind):
    path = tmp_path / "curve.mrk.json"
    write_markups(path, [("Rough", Markup(CORNERS, list("abcde"), kind), (1, 0, 0))])
    (curve,) = read_markups(path)
    drawn = slicer_reads.curve_points(slicer_reads.markup(path, kind))
    assert len(drawn) - len(curve.line()) in (0, 1)
    np.testing.assert_allclose(curve.line(), drawn[: len(curve.line())], atol=1e-4)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"coordinateUnits": "um"}, "is in um"),
        ({"coordinateSystem": "IJK"}, "only LPS and RAS"),
        ({"controlPoints": [{"position": [1, 2]}]}, "Point 1 .* three numbers"),
        ({"controlPoints": [{"position": [1, 2, None]}]}, "Point 1 .* three numbers"),
        ({"controlPoints": []}, "no placed points"),
        ({"controlPoints": 3}, "not a whole Slicer markups file"),
    ],
)
def test_a_faulty_markups_file_names_its_fault(tmp_path, change, cause):
    markup = {"type": "Fiducial", "controlPoints": [{"position": [1, 2, 3]}]} | change
    (tmp_path / "p.mrk.json").write_text(json.dumps({"markups": [markup]}))
    with pytest.raises(InputError, match=cause):
        read_points(tmp_path / "p.mrk.json")
