"""The same files, with defaults, give the same numbers in Slicer and on the command line."""

import json
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
import slicer

from CurveSamplingLib import CurveSamplingLogic
from CurveSamplingLib.Example import clicksAround
from imageconfidence.cli import main
from imageconfidence.curves.phantoms import blob_volume
from imageconfidence.files.points import Markup, write_markups
from imageconfidence.images import apply_matrix, image_like, index_to_world
from imageconfidence.registration.phantoms import phantom_pair
from ImageConfidenceLib.Outputs.Tables import readSummary, readTable
from RegistrationConfidenceLib import RegistrationConfidenceLogic

from ..cli.outputs import rows_of
from ..files import slicer_reads
from . import nodes

PHANTOM = blob_volume()
CLICKS = clicksAround(PHANTOM.outline)
SLICE = PHANTOM.image.TransformPhysicalPointToIndex(CLICKS[0].tolist())[2]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def load(name, className):
    node = nodes.add(className, Path(name).name.partition(".")[0])
    storage = slicer.mrmlScene.AddNode(node.CreateDefaultStorageNode())
    storage.SetFileName(str(Path(name).absolute()))
    assert storage.ReadData(node)
    return node


def load_volume(image, name):
    sitk.WriteImage(image, name)
    return load(name, "vtkMRMLScalarVolumeNode")


def write_points(name, points, kind):
    labels = [f"P{number}" for number in range(len(points))]
    write_markups(name, [("Outline", Markup(points, labels, kind), (1, 1, 0))])
    return load(name, f"vtkMRMLMarkups{kind}Node")


def saved_segments(*masks):
    """As Slicer saves them, on one layer or on several."""
    node = nodes.add("vtkMRMLSegmentationNode")
    for mask in masks:
        nodes.segmentation(mask, into=node)
    for number in range(len(masks)):
        node.GetSegmentation().GetNthSegment(number).SetName(f"Part {number}")
    storage = slicer.mrmlScene.AddNode(node.CreateDefaultStorageNode())
    storage.SetFileName(str(Path("Outline.seg.nrrd").absolute()))
    assert storage.WriteData(node)
    return "Outline.seg.nrrd", load("Outline.seg.nrrd", "vtkMRMLSegmentationNode")


def drawn(clicks):
    return "Outline.mrk.json", write_points("Outline.mrk.json", clicks, "ClosedCurve")


def one_slice(box=np.s_[:, :]):
    voxels = np.zeros(PHANTOM.truth.GetSize()[::-1], np.uint8)
    voxels[SLICE][box] = sitk.GetArrayFromImage(PHANTOM.truth)[SLICE][box]
    return image_like(voxels, PHANTOM.truth)


def tilted():
    centre = CLICKS.mean(axis=0)
    turn = np.reshape(sitk.Euler3DTransform((0, 0, 0), 0.35, 0, 0).GetMatrix(), (3, 3))
    return centre + (CLICKS - centre) @ turn.T


def on_another_grid():
    mask = one_slice()
    placement = (0.3, 0.1, 0), (1.3, 1.3, 2.5), mask.GetDirection()
    return sitk.Resample(mask, (70, 70, 20), sitk.Transform(), sitk.sitkNearestNeighbor, *placement)


# Answers agree exactly, except in a cropped scan: there rounding sends the chains another way.
SCATTER = {
    "Slice": 0,
    "Area (mm2)": 0.01,
    "Area 5% (mm2)": 0.04,
    "Area 95% (mm2)": 0.04,
    "Uncertainty (mm)": 0.06,
}
CURL = np.vstack([CLICKS, CLICKS[0] + 0.1 * (CLICKS[1] - CLICKS[0])])
CASES = {
    "curve": lambda: (PHANTOM.image, *drawn(CLICKS)),
    "curve in a scan that Slicer crops": lambda: (
        sitk.MirrorPad(PHANTOM.image, (300, 250, 2), (200, 300, 2)),
        *drawn(CLICKS),
    ),
    "curl in the spline": lambda: (PHANTOM.image, *drawn(CURL)),
    "tilted curve": lambda: (PHANTOM.image, *drawn(tilted())),
    "left-handed volume": lambda: (PHANTOM.image[::-1, :, :], *saved_segments(one_slice())),
    "segment on another grid": lambda: (PHANTOM.image, *saved_segments(on_another_grid())),
    "touching segments": lambda: (
        PHANTOM.image,
        *saved_segments(one_slice(np.s_[:, :56]), one_slice(np.s_[:, 56:])),
    ),
    "overlapping segments": lambda: (
        PHANTOM.image,
        *saved_segments(one_slice(), one_slice(np.s_[46:66, 46:66])),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_curves(case):
    image, outline_file, outline = CASES[case]()
    volume, logic = load_volume(image, "image.nrrd"), CurveSamplingLogic()
    logic.run(volume, [outline])
    assert main(["curves", "image.nrrd", outline_file, "--output", "out"]) == 0

    table, rows = readTable(logic.outputs.get("table")), rows_of("out/slices.csv")
    assert table["Structure"] == [row["Name"] for row in rows]
    for title, scatter in SCATTER.items():
        expected = [float(row[title]) for row in rows]
        assert table[title] == pytest.approx(expected, rel=scatter * ("crops" in case)), title
    record, said = (
        json.loads(Path("out/run.json").read_bytes()),
        readSummary(logic.outputs.get("table")),
    )
    assert said[len(record["findings"]) :] == record["warnings"]
    if outline_file.endswith(".json"):
        return

    assert said[: len(record["findings"])] == record["findings"]
    written = sitk.ReadImage("out/bands.seg.nrrd")
    assert written.IsSameImageGeometryAs(image)
    centres = apply_matrix(index_to_world(written), np.indices(image.GetSize()).reshape(3, -1).T)
    bands = sitk.GetArrayFromImage(written).T.ravel()
    assert np.array_equal(nodes.values_at(logic.outputs.get("bands"), centres), bands)
    accepted, kept = logic.accept(), slicer_reads.segments("out/accepted.seg.nrrd")
    counts = [
        nodes.segment_array(accepted.segmentation, s, volume).sum() for s in accepted.segments
    ]
    assert counts == [len(positions) for _colour, positions in kept.values()]
    assert min(counts) > 0


def test_registration(tmp_path):
    pair = phantom_pair(3, warp=1.5, points=40)
    fixed, moving = load_volume(pair.fixed, "fixed.nrrd"), load_volume(pair.moving, "moving.nrrd")
    points = write_points("points.mrk.json", pair.points, "Fiducial")
    logic = RegistrationConfidenceLogic()
    logic.run(fixed, moving, nodes.transform(pair.transform, tmp_path), points)
    files = "fixed.nrrd", "moving.nrrd", "transform.h5", "--points", "points.mrk.json"
    assert main(["registration", *files, "--output", "out"]) == 0

    table, rows = readTable(logic.outputs.get("points")), rows_of("out/points.csv")
    assert table["Verdict"] == [row["verdict"] for row in rows]
    assert "against 3 mm" in " ".join(readSummary(logic.outputs.get("points")))
    for title, key in (("Error (mm)", "error_mm"), ("Bound (mm)", "bound_mm")):
        assert table[title] == pytest.approx([float(row[key]) for row in rows], abs=0.01)
    record = json.loads(Path("out/run.json").read_bytes())
    said = [readSummary(logic.outputs.get(role)) for role in ("findings", "points")]
    assert [*said[0], *said[1]] == record["findings"]
