"""Models saved with release 0.1.0 open whole, work, and can be saved again."""

import json

import numpy as np
import pytest
import SimpleITK as sitk

from imageconfidence import load_curve_model, predict_error, sample_curves, train_curve_model
from imageconfidence.curves.phantoms import blob_slice, blob_volume
from imageconfidence.registration.models import load_model, save_model
from imageconfidence.registration.phantoms import phantom_pair

from ..examples import STORED

ANSWERS = json.loads((STORED / "paper-models-answers.json").read_bytes())


def content(name):
    return json.loads((STORED / name).read_bytes())["model"]


def pixels_wrong(mask, phantom):
    return sitk.GetArrayFromImage((mask > 0) != (phantom.truth > 0)).sum()


def test_the_curve_model_refines_an_outline_and_saves_again(tmp_path):
    model, phantom = load_curve_model(STORED / "curves-model.json"), blob_slice(4)
    assert vars(model.validation).items() >= content("curves-model.json")["validation"].items()
    model.save(tmp_path / "again.json")
    first, second, default = (
        sample_curves(phantom.image, phantom.outline, samples=200, model=each)
        for each in (model, load_curve_model(tmp_path / "again.json"), "default")
    )
    assert pixels_wrong(first.accepted(), phantom) < pixels_wrong(phantom.outline, phantom) / 2
    assert np.array_equal(first.curves, second.curves)
    assert first.slices[0].area != default.slices[0].area


def test_training_goes_on_from_the_curve_model():
    cases = [(phantom.image, phantom.truth) for phantom in map(blob_volume, (5, 6))]
    start = load_curve_model(STORED / "curves-model.json")
    validation = train_curve_model(cases, outlines=20, start=start).validation
    assert validation.error < validation.outline_error


def test_the_papers_curve_model_gives_the_same_area():
    model, phantom = load_curve_model(STORED / "curves-paper-model.json"), blob_slice()
    area = sample_curves(phantom.image, phantom.outline, samples=100, model=model).slices[0].area
    _, low, high = ANSWERS["area"]
    assert low < area.estimate < high


def test_the_registration_model_holds_the_truth_and_saves_again(tmp_path):
    model, pair = load_model(STORED / "registration-model.json"), phantom_pair(points=100, seed=5)
    assert (model.method, model.dimension) == ("residual", 2)
    assert content("registration-model.json")["summary"] in model.summary
    save_model(model, tmp_path / "again.json")
    first, second, default = (
        predict_error(pair.fixed, pair.moving, pair.transform, pair.points, model=each)
        for each in (model, tmp_path / "again.json", None)
    )
    assert first.contains(pair.true_positions()).mean() >= 0.85
    assert np.array_equal(first.radii(), second.radii(), equal_nan=True)
    assert not np.array_equal(first.radii(), default.radii(), equal_nan=True)


def test_the_papers_registration_model_gives_the_same_regions(tmp_path):
    path, pair = STORED / "registration-paper-model.json", phantom_pair(seed=5)
    save_model(load_model(path), tmp_path / "again.json")
    for model in (path, tmp_path / "again.json"):
        assert load_model(model).summary == content(path.name)["summary"]
        report = predict_error(
            pair.fixed, pair.moving, pair.transform, pair.points[:6], model=model
        )
        assert report.offsets == pytest.approx(np.array(ANSWERS["offsets"]), abs=0.01)
        assert report.radii() == pytest.approx(np.array(ANSWERS["radii"]), abs=0.01)
