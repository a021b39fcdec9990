"""Release 0.1.0 in Slicer: its console examples, and the scenes that it saved."""

import json
from pathlib import Path

import numpy as np
import slicer

from CurveSamplingLib import CurveSamplingLogic
from RegistrationConfidenceLib import RegistrationConfidenceLogic

from ..examples import RELEASED_EXAMPLES, STORED, run_python
from . import nodes

RECORD = "ImageConfidence.Record"


def opened(name, module, logic_type, roles):
    """The scene's logic, once each of its outputs is known to have its content and record."""
    assert slicer.mrmlScene.ReadFromMRB(str(STORED / name))
    logic = logic_type(slicer.util.getNode(module))
    for role in roles.split():
        node = logic.outputs.get(role)
        assert json.loads(node.GetAttribute(RECORD))["version"] == "0.1.0"
        assert size_of(node) > 0, role
    return logic


def size_of(node):
    sizes = {
        "vtkMRMLVolumeNode": lambda: np.nanmax(slicer.util.arrayFromVolume(node)),
        "vtkMRMLSegmentationNode": lambda: node.GetSegmentation().GetNumberOfSegments(),
        "vtkMRMLTableNode": lambda: node.GetNumberOfRows(),
        "vtkMRMLMarkupsNode": lambda: node.GetNumberOfControlPoints(),
        "vtkMRMLModelNode": lambda: node.GetPolyData().GetNumberOfPoints(),
        "vtkMRMLPlotChartNode": lambda: node.GetNumberOfPlotSeriesNodes(),
    }
    return next(size() for kind, size in sizes.items() if node.IsA(kind))


def test_the_curve_console(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    view, made = nodes.slice_view(), run_python(RELEASED_EXAMPLES / "tutorial-curves.txt")
    logic, volume, segmentation = made["logic"], made["volume"], made["segmentation"]
    assert size_of(made["bands"]) > 0
    settings = {"samples": 50, "seed": 2, "level": 0.8, "lengthWeight": 1.0, "roughness": None}
    for scope in ("current", "outlined", "whole"):
        result = logic.run(volume, [made["outline"]], [], view=view, scope=scope, **settings)
        assert len(result.contours[0].curves) == 50
    (segment,) = segmentation.GetSegmentation().GetSegmentIDs()
    logic.train([(volume, segmentation, segment)], "model.json", kind="paper")
    assert logic.run(volume, [made["outline"]], model="model.json", samples=10).labels == [1]


def test_the_registration_console(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    made = run_python(RELEASED_EXAMPLES / "tutorial-registration.txt")
    logic, example = made["logic"], made["example"]
    assert len(Path("errors.csv").read_text("utf-8").splitlines()) == 1 + len(made["report"].points)
    pair = example.fixed, example.moving, example.transform
    report = logic.run(
        *pair,
        **{"mask": None, "landmarks": None, "segmentation": None, "method": "paper"},
        **{"sameSubject": True, "space": "fixed", "level": 0.9, "tolerance": 4},
        **{"mapKind": "variance", "landmarksPlaced": "automatic"},
    )
    assert report.has_region(0.9).any()
    ranking = logic.rank(*pair[:2], [nodes.rigid(shift=(14, 0, 0)), example.transform])
    assert ranking[0]["transform"] == example.transform.GetName()
    assert logic.runLandmarkFit(example.landmarks, example.points).has_region().all()
    options = {"register": lambda *_: example.phantom.transform, "simulations": 2}
    logic.train([pair], "model.json", method="paper", **options)
    assert Path("model.json").is_file()


def test_the_curve_scene_is_accepted_pinned_and_sampled_again():
    roles = "bands probability segments table suggestions sample0 sample2 histograms slices"
    logic = opened("curve-sampling.mrb", "CurveSampling", CurveSamplingLogic, roles)
    volume, outline, pins, kept = map(
        slicer.util.getNode, ("Phantom", "Outline", "Pins", "Accepted")
    )
    accepted = logic.accept(kept)
    before, again = (
        nodes.segment_array(kept, segment, volume)
        for segment in kept.GetSegmentation().GetSegmentIDs()
    )
    assert before.any()
    assert np.array_equal(before, again)
    accepted.undo()

    bands, place = logic.outputs.get("bands"), logic.nextSuggestion()
    pins.AddControlPoint(place * nodes.FLIP)
    result = logic.run(volume, [outline], [pins], samples=200)
    assert np.linalg.norm(result.contours[0].curves - place, axis=-1).min(axis=1).max() < 0.01
    assert logic.outputs.get("bands") is bands
    assert size_of(kept) == 1


def test_the_registration_scene_is_exported_and_matched_again(tmp_path):
    roles = "pass doubtful fail arrows map points landmarks agreement"
    name, module = "registration-confidence.mrb", "RegistrationConfidence"
    logic = opened(name, module, RegistrationConfidenceLogic, roles)
    logic.export(tmp_path / "errors.csv")
    assert len((tmp_path / "errors.csv").read_text("utf-8").splitlines()) == 1 + 12

    table, errors = logic.outputs.get("points"), logic.outputs.get("map")
    before = slicer.util.arrayFromTableColumn(table, "Error (mm)").copy()
    *inputs, here, there = map(
        slicer.util.getNode,
        ("Fixed", "Moving", "Rigid", "Targets", "Fixed landmarks", "Moving landmarks"),
    )
    report = logic.run(*inputs, landmarks=(here, there))
    assert np.median(np.abs(report.errors - before)) < 1
    assert report.calibration.count == 24
    assert (logic.outputs.get("points"), logic.outputs.get("map")) == (table, errors)
