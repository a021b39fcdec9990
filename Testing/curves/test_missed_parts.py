"""An outline that stops short of a part that the image shows."""

import numpy as np
import pytest
import SimpleITK as sitk

from imageconfidence import sample_curves
from imageconfidence.curves.geometry import crossings

ROW, COLUMN = np.indices((60, 100))
HEAD = ((COLUMN - 30) / 13) ** 2 + ((ROW - 30) / 7) ** 2 < 1
TAIL = (abs(ROW - 30 - (COLUMN - 30) ** 2 / 200) < 3.5) & (COLUMN > 30) & (COLUMN < 60)
IN_TAIL = (33, 55)
array = sitk.GetArrayFromImage


def run(shown=HEAD | TAIL, outline=HEAD, **settings):
    image = sitk.GetImageFromArray(shown + np.random.default_rng(0).normal(0, 0.15, shown.shape))
    return sample_curves(image, sitk.GetImageFromArray(outline.astype(np.uint8)), **settings)


@pytest.fixture(scope="module")
def result():
    return run()


def test_a_visible_tail_is_in_the_band_and_an_absent_one_is_not(result):
    assert 0.1 < array(result.probability)[IN_TAIL] < 0.95
    assert array(run(shown=HEAD).probability)[IN_TAIL] == 0
    area = result.slices[0].area
    assert area.low < 1.15 * HEAD.sum() < (HEAD | TAIL).sum() < area.high


def test_the_samples_are_simple_and_split_into_clusters_by_extent(result):
    (contour,) = result.contours
    assert len(contour.curves) == 1000
    assert result.converged
    assert crossings.are_simple(contour.points).all()
    chosen = (result.with_cluster(0, k) for k in range(len(contour.clusters)))
    in_tail = [array(each.probability)[IN_TAIL] for each in chosen]
    assert min(in_tail) < 0.05
    assert max(in_tail) > 0.8


def test_the_suggested_pin_asks_about_the_tail_and_either_answer_settles_it(result):
    assert result.suggested_pins()[0, 0] > 46
    assert array(run(pins=[(59.5, 34)]).probability)[IN_TAIL] > 0.9
    assert array(run(pins=[(43, 31)]).probability)[IN_TAIL] < 0.05


def test_every_extent_passes_through_pins_and_stretches_that_do_not_decide():
    pins, stretch = [(17, 30), (28, 23.3)], np.array([(31, 36.8), (27, 36.7), (23, 35.8)])
    found = run(pins=pins, stretches=[stretch], samples=200)
    assert 0.1 < array(found.probability)[IN_TAIL] < 0.95
    (contour,) = found.contours
    for point in np.concatenate([pins, stretch]):
        assert abs(contour.points - complex(*point)).min(axis=1).max() < 1e-4
    assert crossings.are_simple(contour.points).all()


def test_a_stated_roughness_or_another_outline_keeps_it_out():
    assert array(run(roughness=1).probability)[IN_TAIL] == 0
    both = run(outline=HEAD + 2 * (TAIL & (COLUMN > 45)))
    assert array(both.probability_image(1))[IN_TAIL] == 0


@pytest.mark.parametrize("end", [54, 60, 90])
def test_a_far_pin_draws_out_a_finger_and_leaves_the_body_where_it_is(end):
    disc = np.hypot(COLUMN - 30, ROW - 30) < 14
    shown = disc | ((abs(ROW - 30) < 3) & (COLUMN > 30) & (end > COLUMN))
    accepted = array(run(shown, disc, pins=[(end - 0.5, 30)], samples=100).accepted()) > 0
    assert (disc & ~accepted).sum() < 0.05 * disc.sum()
    assert (accepted & ~shown).sum() < 0.1 * disc.sum()


@pytest.mark.parametrize("pins", [[], [(75, 30)]])
def test_the_cavity_of_a_ring_with_a_gap_in_its_outline_is_not_filled(pins):
    place = COLUMN - 50 + 1j * (ROW - 30)
    wall = abs(abs(place) - 22) < 3
    found = run(wall, wall & (abs(np.angle(place)) > 0.7), pins=pins, samples=200)
    assert array(found.probability)[30, 50] == 0
    assert found.slices[0].area.high < 1.3 * wall.sum()
    assert crossings.are_simple(found.contours[0].points).all()
