"""A curve model's file says which features it reads and what its constants are."""

import json
from dataclasses import fields

import numpy as np
import pytest

from imageconfidence import load_curve_model, sample_curves
from imageconfidence.curves.learned import features
from imageconfidence.curves.learned.model import DEFAULT_PATH
from imageconfidence.curves.learned.stages import SIZE_FEATURES
from imageconfidence.curves.learned.tuning import Tuning
from imageconfidence.curves.phantoms import blob_slice

from ..examples import STORED

PHANTOM = blob_slice()


def curves_of(document, folder, **settings):
    (folder / "model.json").write_text(json.dumps(document))
    model = load_curve_model(folder / "model.json")
    return np.array(
        sample_curves(PHANTOM.image, PHANTOM.outline, samples=50, model=model, **settings).curves
    )


def test_features_are_found_by_name_in_any_order(tmp_path):
    document = json.loads(DEFAULT_PATH.read_bytes())
    before, content = curves_of(document, tmp_path), document["model"]
    order = np.random.default_rng(0).permutation(features.FEATURES)
    content["features"] = np.take(content["features"], order).tolist()
    assert not np.array_equal(curves_of(document, tmp_path), before)

    scaled = order[order < features.FEATURES - features.PLACEMENT]
    for stage in content["stages"]:
        stage["first"] = np.take(stage["first"], order, axis=1).tolist()
        weights = np.reshape(stage["scale_weights"][SIZE_FEATURES:], (2, -1))
        stage["scale_weights"][SIZE_FEATURES:] = weights[:, scaled].ravel().tolist()
    content["marginal_features"].reverse()
    content["marginal_net"]["first"][:-1] = content["marginal_net"]["first"][-2::-1]
    content["extent_features"].reverse()
    rows = np.array(content["extent_net"]["down0"][:-1])
    reversed_rows = rows.reshape(-1, 4, rows.shape[1])[:, ::-1].reshape(rows.shape)
    content["extent_net"]["down0"][:-1] = reversed_rows.tolist()
    assert np.array_equal(curves_of(document, tmp_path), before)


def test_a_model_runs_with_the_constants_in_its_file(tmp_path):
    document = json.loads(DEFAULT_PATH.read_bytes())
    before = curves_of(document, tmp_path)
    document["model"]["tuning"]["usual_roughness"] *= 2
    assert not np.array_equal(curves_of(document, tmp_path), before)


def test_version_1_keeps_its_weights_and_gains_its_constants(tmp_path):
    old = json.loads((STORED / "curves-model.json").read_bytes())
    load_curve_model(STORED / "curves-model.json").save(tmp_path / "new.json")
    new = json.loads((tmp_path / "new.json").read_bytes())
    assert (old["format_version"], new["format_version"]) == (1, 2)
    old, new = old["model"], new["model"]
    assert (new["stages"], new["extent_net"]) == (old["stages"], old["scout"])
    assert new["validation"] == old["validation"]
    assert list(new["tuning"]) == [each.name for each in fields(Tuning)]


def test_version_1_keeps_its_widening(tmp_path):
    document, spreads = json.loads((STORED / "curves-model.json").read_bytes()), []
    for widening in (1, 2):
        document["model"]["widening"] = widening
        spreads.append(curves_of(document, tmp_path, roughness=2.0).std(axis=0).mean())
    assert spreads[1] / spreads[0] == pytest.approx(2, rel=0.05)
