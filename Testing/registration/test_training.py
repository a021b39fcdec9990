"""Training for a site's own registration, and model files."""

import json
import traceback

import numpy as np
import pytest
import SimpleITK as sitk

from imageconfidence import Cancelled, InputError, predict_error
from imageconfidence.registration.models import load_model, save_model, shipped_model
from imageconfidence.registration.pair.transforms import PointTransform
from imageconfidence.registration.paper import PaperSettings
from imageconfidence.registration.phantoms import phantom_pair
from imageconfidence.registration.registrars import REGISTRATIONS
from imageconfidence.registration.simulation import Protocol, misalign, random_warp
from imageconfidence.registration.training import (
    LandmarkPair,
    train_by_simulation,
    train_from_landmarks,
)


def biased(fixed, moving):
    """A registration that is always (3, 0) mm off a pair that was not moved rigidly."""
    return lambda points: points + np.array([3.0, 0.0])


@pytest.mark.parametrize("name", REGISTRATIONS)
@pytest.mark.parametrize("case", ["flat", "solid"])
def test_the_built_in_registrations_undo_the_simulated_motion(name, case, request):
    pair = request.getfixturevalue(case)
    d = pair.fixed.GetDimension()
    protocol = Protocol(rotation=50 if d == 2 else 15, warp=0)
    fixed, moving, truth = misalign(pair.fixed, pair.fixed, protocol, np.random.default_rng(1))
    back = PointTransform(truth, d)(
        PointTransform(REGISTRATIONS[name](fixed, moving), d)(pair.points)
    )
    assert np.linalg.norm(PointTransform(truth, d)(pair.points) - pair.points, axis=1).mean() > 5
    assert np.linalg.norm(back - pair.points, axis=1).mean() < 1


def test_a_random_warp_has_the_size_asked_for(flat):
    rng = np.random.default_rng(0)
    moves = [
        PointTransform(random_warp(flat.fixed, 3.0, 30.0, rng), 2)(flat.points) - flat.points
        for _ in range(30)
    ]
    assert np.sqrt(np.square(moves).sum(axis=2).mean()) == pytest.approx(3, rel=0.1)


def test_the_papers_method_learns_a_registrations_bias_on_any_number_of_workers(flat):
    def train(workers):
        return train_by_simulation(
            [(flat.fixed, flat.fixed)],
            lambda *_: sitk.TranslationTransform(2, (3.0, 0.0)),  # workers cannot import `biased`
            method="paper",
            simulations=30,
            protocol=Protocol(translation=0, rotation=0, warp=1),
            paper=PaperSettings(covariance="full", closeness=0.15),
            workers=workers,
        )

    training = train(1)
    report = predict_error(
        flat.fixed, flat.fixed, biased(None, None), flat.points, model=training.model
    )
    assert report.offsets.mean(axis=0) == pytest.approx([3, 0], abs=0.3)
    assert training.rows[3]["median_radius_mm"] == pytest.approx(2.45 / np.sqrt(2), rel=0.2)
    assert train(2).rows == training.rows


def test_simulation_calibrates_the_residual_model_and_keeps_the_allowance(flat):
    protocol = Protocol(translation=2, rotation=2, noise=0.1)
    training = train_by_simulation(
        [(flat.fixed, flat.fixed)], biased, simulations=15, protocol=protocol
    )
    assert (training.pairs, training.left_out) == (15, 0)
    for row in training.rows:
        assert row["coverage_percent"] == pytest.approx(row["confidence_percent"], abs=5)
    assert training.rows[3]["median_radius_mm"] < 1.5
    assert np.array_equal(training.model.allowance, shipped_model("residual", 2).allowance)


@pytest.mark.parametrize("step", ["misalign", "register_rigid"])
def test_a_simulation_can_be_cancelled_inside_each_long_step(flat, step):
    def cancel(fraction, message):
        if step in (frame.name for frame in traceback.extract_stack()):
            raise Cancelled

    with pytest.raises(Cancelled):
        train_by_simulation([(flat.fixed, flat.fixed)], simulations=2, progress=cancel)


def test_landmark_training_learns_how_loosely_a_site_places_its_points():
    rng = np.random.default_rng(0)
    cases = [phantom_pair(points=100, seed=200 + seed) for seed in range(7)]
    marked = [case.true_positions() + rng.normal(0, 3, (100, 2)) for case in cases]
    pairs = [
        LandmarkPair(case.fixed, case.moving, case.transform, points, case.landmarks()[1])
        for case, points in zip(cases, marked, strict=True)
    ]
    model, new = train_from_landmarks(pairs[1:]).model, cases[0]
    given = new.fixed, new.moving, new.transform, new.points
    assert predict_error(*given).contains(marked[0]).mean() < 0.7
    report = predict_error(*given, model=model)
    assert report.contains(marked[0]).mean() > 0.88
    assert np.median(report.radii()) < 10  # the ideal is 7.3


def test_training_that_cannot_be_checked_is_refused(flat):
    with pytest.raises(InputError, match="at least two pairs"):
        train_from_landmarks([LandmarkPair(flat.fixed, flat.moving, flat.transform, [], [])])

    def failing(fixed, moving):
        raise RuntimeError

    with pytest.raises(InputError, match="Too few pairs"):
        train_by_simulation([(flat.fixed, flat.fixed)], failing, simulations=3)


@pytest.mark.parametrize("method", ["residual", "paper"])
def test_a_saved_model_predicts_the_same(flat, tmp_path, method):
    path, given = tmp_path / "modèle.json", (flat.fixed, flat.moving, flat.transform, flat.points)
    save_model(shipped_model(method, 2), path)
    assert predict_error(*given, model=path).rows() == predict_error(*given, method=method).rows()


@pytest.mark.parametrize("method", ["residual", "paper"])
@pytest.mark.parametrize("damage", [None, [1.0], {"a": 1}, -(10**400)])
def test_any_damaged_field_is_reported(tmp_path, method, damage):
    path = tmp_path / "model.json"
    save_model(shipped_model(method, 2), path)
    document = json.loads(path.read_text())
    for key in set(document["model"]) - {"summary"}:
        path.write_text(json.dumps({**document, "model": {**document["model"], key: damage}}))
        with pytest.raises(InputError, match="damaged"):
            load_model(path)
