import json

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

from imageconfidence import InputError, load_curve_model, sample_curves, train_curve_model
from imageconfidence.curves.phantoms import blob_slice, blob_volume
from imageconfidence.images import image_like

array = sitk.GetArrayFromImage


def with_margin(phantom):
    """A house style that the default cannot know: contours 3 mm outside the visible edge."""
    distance = ndimage.distance_transform_edt(array(phantom.truth) == 0, phantom.truth.GetSpacing())
    return phantom.image, image_like((distance < 3).astype(np.uint8), phantom.truth)


@pytest.fixture(scope="module")
def model():
    return train_curve_model([with_margin(blob_slice(seed)) for seed in range(4)], outlines=60)


def test_a_trained_model_learns_the_house_style(model):
    image, wanted = with_margin(blob_slice(9))
    trained, default = (
        (
            array(sample_curves(image, wanted, samples=200, model=m).accepted()) != array(wanted)
        ).sum()
        for m in (model, "default")
    )
    assert trained < 0.7 * default


def test_it_reports_what_it_reached_on_cases_left_out(model):
    validation = model.validation
    assert validation.left_out == "cases"
    assert 0.6 < validation.coverage < 0.95  # four cases measure it only roughly
    assert validation.error < 0.8 * validation.outline_error
    assert np.all(np.diff(validation.observed) > 0)


def test_one_volume_is_split_into_blocks_of_slices():
    phantom = blob_volume()
    assert (
        train_curve_model([(phantom.image, phantom.truth)], outlines=20).validation.left_out
        == "slices"
    )
    with pytest.raises(InputError, match="needs 4 finished slices"):
        train_curve_model([with_margin(blob_slice())])


def test_models_survive_their_files(model, tmp_path):
    phantom = blob_slice(9)
    histograms = train_curve_model([(phantom.image, phantom.truth)], "paper")
    histograms.save(tmp_path / "paper.json")
    assert np.array_equal(load_curve_model(tmp_path / "paper.json").inside, histograms.inside)
    model.save(tmp_path / "mödel.json")
    loaded = load_curve_model(tmp_path / "mödel.json")
    assert loaded.validation == model.validation
    before, after = (
        array(sample_curves(phantom.image, phantom.outline, model=m).probability)
        for m in (model, loaded)
    )
    assert abs(before - after).max() < 0.1
    with pytest.raises(InputError, match="already exists"):
        model.save(tmp_path / "mödel.json")


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda d: d.update(format_version=99), "newer"),
        (lambda d: d.update(kind="registration"), "not a curve"),
        (lambda d: d["model"]["stages"][0]["first"].pop(), "damaged"),
        (lambda d: d["model"].update(shared=[0.5, 0.5, 0.5, 0.5]), "damaged"),
        (lambda d: d["model"].update(stages=[]), "damaged"),
        (lambda d: d["model"]["features"].__setitem__(0, "unheard_of"), "damaged"),
        (lambda d: d["model"]["tuning"].update(usual_roughness=0), "damaged"),
        (lambda d: d["model"]["validation"].update(coverage="high"), "damaged"),
    ],
)
def test_a_damaged_or_newer_file_is_named(model, tmp_path, damage, cause):
    path = tmp_path / "model.json"
    model.save(path)
    document = json.loads(path.read_text())
    damage(document)
    path.write_text(json.dumps(document))
    with pytest.raises(InputError, match=cause):
        load_curve_model(path)
