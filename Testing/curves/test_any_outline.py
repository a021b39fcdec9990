"""Good outlines of any shape are left alone, and bad ones are mended where they are bad."""

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

from imageconfidence import InputError, sample_curves
from imageconfidence.curves.geometry import polygons

ROW, COLUMN = np.indices((140, 140)) - 69.7
AWAY, ANGLE = np.hypot(ROW, COLUMN), np.arctan2(ROW, COLUMN)
OVAL = np.hypot(ROW * 1.5, COLUMN)
SHAPES = {
    "thin ring": (AWAY < 50) & (AWAY > 47),
    "uneven wall": (OVAL < 55) & (np.hypot(ROW * 1.5, COLUMN - 4) > 47),
    "two holes": (OVAL < 50) & (np.hypot(ROW, abs(COLUMN) - 21) > 18),
    "cord": (abs(ROW - 20 * np.sin(COLUMN / 15)) < 2.5) & (abs(COLUMN) < 55),
    "branches": (AWAY < 15) | ((AWAY < 55) & (AWAY * abs(np.sin(2.5 * ANGLE)) < 5)),
    "specks": np.hypot(ROW % 40 - 20, COLUMN % 40 - 20) < 3,
}
array = sitk.GetArrayFromImage


def run(shown, outline, noise=0.05, **settings):
    values = ndimage.gaussian_filter(shown * 1.0, 0.7)
    values += np.random.default_rng(0).normal(0, noise, shown.shape)
    images = map(sitk.GetImageFromArray, (values, outline.astype(np.uint8)))
    return sample_curves(*images, samples=200, **settings)


@pytest.mark.parametrize("name", SHAPES)
def test_a_perfect_outline_stays(name):
    mask = SHAPES[name]
    result = run(mask, mask)
    accepted, (_, low, high) = array(result.accepted()) > 0, result.volume()
    assert 2 * (accepted & mask).sum() / (accepted.sum() + mask.sum()) > 0.97
    assert low < mask.sum() < high


def test_a_hole_stays_inside_its_rim_even_where_the_image_is_faint():
    rim, hole = run(SHAPES["thin ring"], SHAPES["thin ring"], noise=1.5).contours
    for outer, inner in zip(rim.points, hole.points, strict=True):
        beyond = inner[~polygons.contains(outer, inner)]
        assert polygons.distance_to(outer, beyond).max(initial=0) < 1  # between two vertices


@pytest.mark.parametrize(
    "second", [COLUMN > 18, COLUMN > 0, AWAY < 15, (ANGLE > 1) + 2 * (ANGLE < -1)], ids=range(4)
)
def test_touching_structures_share_their_border(second):
    labels = (AWAY < 30) * (1 + second)
    result = run(labels > 0, labels)
    total = sum(array(result.probability_image(label)) for label in result.labels)
    # Where a border ends, at the outside or at a third structure, samples may not quite meet.
    assert total[(AWAY < 20) & (AWAY > 10)] == pytest.approx(1, abs=0.1)
    assert array(result.accepted())[AWAY < 28].all()
    for label in result.labels:
        _, low, high = result.volume(label=label)
        assert low < (labels == label).sum() < high


def test_structures_that_were_given_overlapping_stay_so():
    masks = {1: AWAY < 30, 2: (AWAY < 30) & (COLUMN > 5)}
    image = sitk.GetImageFromArray(ndimage.gaussian_filter(1.0 * masks[1] + masks[2], 0.7))
    given = {label: sitk.GetImageFromArray(np.uint8(mask)) for label, mask in masks.items()}
    result = sample_curves(image, given, samples=100)
    assert all(array(result.segment(label))[70, 85] for label in masks)


@pytest.mark.parametrize("radius", [16, 25, 30])
def test_an_outline_of_the_wrong_size_is_moved_to_a_sharp_edge(radius):
    estimate, low, high = run(AWAY < 20, radius > AWAY).volume()
    assert low < (AWAY < 20).sum() < high
    assert abs(estimate - (AWAY < 20).sum()) < abs((radius > AWAY).sum() - (AWAY < 20).sum()) / 2


@pytest.mark.parametrize("radius", [12, 14])
def test_one_that_is_too_small_to_reach_it_does_not_shrink(radius):
    assert run(AWAY < 20, radius > AWAY).volume().estimate > (radius > AWAY).sum()


@pytest.mark.parametrize("leaks", [True, False])
def test_one_mistake_is_mended_and_the_rest_is_left(leaks):
    truth, patch = OVAL < 45, np.hypot(ROW - 30, COLUMN - 5) < 12
    result = run(truth, truth | patch if leaks else truth & ~patch)
    wrong = (array(result.accepted()) > 0) != truth
    assert wrong[patch].sum() < 0.15 * patch.sum()
    assert wrong[ROW < 0].sum() < 15


def test_a_sketch_gets_wider_bands_than_careful_work():
    sketch, careful = (
        run(OVAL < 45, OVAL < 45, noise=1.5, source=source).slices[0].uncertainty
        for source in ("sketch", "careful")
    )
    assert sketch > 1.3 * careful
    with pytest.raises(InputError, match="sketch, careful, automatic"):
        run(OVAL < 45, OVAL < 45, source="guess")


@pytest.mark.parametrize(("contrast", "noise"), [(0, 0), (0, 1), (1, 1)])
def test_an_image_without_information_says_so(contrast, noise):
    notes = run(contrast * (AWAY < 20), AWAY < 21, noise).notes
    assert any("shows nothing" in note for note in notes) == (not contrast)


def test_specks_and_pinholes_do_not_dent_the_main_contour():
    specks = np.random.default_rng(0).random(OVAL.shape) < 0.01 * (abs(OVAL - 45) < 9)
    accepted = array(run(OVAL < 45, (OVAL < 45) != specks).accepted()) > 0
    assert (accepted != (OVAL < 45)).sum() < 4 * specks.sum()
