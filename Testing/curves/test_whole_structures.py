import numpy as np
import pytest
import SimpleITK as sitk

from imageconfidence import InputError, sample_curves
from imageconfidence.curves.phantoms import blob_volume
from imageconfidence.images import image_like

array = sitk.GetArrayFromImage
PHANTOM = blob_volume()
TRUTH = array(PHANTOM.truth) > 0
OUTLINED = np.flatnonzero(array(PHANTOM.outline).any(axis=(1, 2))).tolist()


@pytest.fixture(scope="module")
def whole():
    return sample_curves(PHANTOM.image, PHANTOM.outline, samples=200, whole=True)


def test_only_outlined_slices_are_sampled_unless_asked():
    result = sample_curves(PHANTOM.image, PHANTOM.outline, samples=50)
    assert [summary.index for summary in result.slices] == OUTLINED
    with pytest.raises(InputError, match="has no outline"):
        sample_curves(PHANTOM.image, PHANTOM.outline, [(40, 40, 2.5 * (OUTLINED[0] + 1))])


def test_the_accepted_segment_matches_the_truth(whole):
    accepted = array(whole.accepted()) > 0
    assert 2 * (accepted & TRUTH).sum() / (accepted.sum() + TRUTH.sum()) > 0.9


@pytest.mark.parametrize("seed", range(2))
def test_the_volume_of_a_clear_structure_is_within_a_twentieth_and_in_its_interval(seed):
    phantom = blob_volume(seed)
    truth = array(phantom.truth)
    image = image_like(np.random.default_rng(0).normal(truth, 0.3), phantom.truth)
    volume = sample_curves(image, phantom.outline, samples=50, whole=True).volume(0.9)
    true = truth.sum() * np.prod(image.GetSpacing())
    assert volume.estimate == pytest.approx(true, rel=0.05)
    assert 0.9 * true < volume.low < true < volume.high < 1.15 * true


def test_coupled_slices_give_a_wider_volume_than_independent_ones(whole):
    sure = [contour for contour in whole.contours if contour.ring.presence == 1]
    independent = 3.29 * 2.5 * np.sqrt(sum(contour.areas.var() for contour in sure))
    volume = type(whole)(whole.stack, sure).volume(0.9)
    assert volume.high - volume.low > 1.8 * independent


def test_the_slice_with_no_image_is_first_for_review():
    voxels = np.random.default_rng(0).normal(TRUTH, 0.2)
    voxels[OUTLINED[2]] -= TRUTH[OUTLINED[2]]
    result = sample_curves(image_like(voxels, PHANTOM.image), PHANTOM.outline, samples=200)
    assert [row["Slice"] for row in result.table() if row["Review rank"] == 1] == [OUTLINED[2]]
    assert result.suggested_pins()[0, 2] == pytest.approx(2.5 * OUTLINED[2])


def tube(slices, inner=0):
    radius = np.hypot(*(np.indices((56, 56)) - 28))
    mask = np.zeros((24, 56, 56), np.uint8)
    mask[slices] = (radius < 18) & (radius >= inner)
    return mask


def run(shown, outline, pins=()):
    image = sitk.GetImageFromArray(shown + np.random.default_rng(0).normal(0, 0.2, shown.shape))
    outline = sitk.GetImageFromArray(outline)
    return array(sample_curves(image, outline, pins, 100, axis=2, whole=True).probability)


def test_a_hole_runs_through_the_slices_between():
    inside = run(tube(slice(None), 8), tube([0, 3], 8))
    assert inside[:4, 28, 28].max() == 0
    assert inside[:4, 28, 41].min() > 0.9


def test_nothing_is_added_where_the_image_shows_that_the_structure_has_ended():
    inside = run(tube(slice(5, 13)), tube([5, 8, 11])).max(axis=(1, 2))
    assert inside[4] < 0.2 < 0.7 < inside[12]


def test_two_objects_far_apart_are_not_joined():
    both = tube([0, 1, 2, 21, 22, 23])
    assert run(both, both)[4:20].max() == 0


def test_a_pin_draws_the_neighbouring_slices_after_it():
    blank, outline = tube([]), tube([0, 1, 2])
    pins = [(51, 28, 0), (51, 28, 2)]
    assert (
        run(blank, outline, pins)[1, 28, 46:50].mean()
        > run(blank, outline)[1, 28, 46:50].mean() + 0.1
    )


def test_slices_past_the_ends_fade_out_where_the_image_says_nothing():
    peaks = run(tube([]), tube([8, 11])).max(axis=(1, 2))
    assert (peaks[8:12] == 1).all()
    assert 0 == peaks[15] < peaks[14] < peaks[13] < peaks[12] < 1


def test_a_pin_moves_only_the_nearest_structure_whichever_was_outlined_on_its_slice():
    shown = np.concatenate([tube(slice(0, 5))] * 2, axis=2)
    outline = np.concatenate([tube([0, 2, 4]), 2 * tube([1, 3])], axis=2)
    image = sitk.GetImageFromArray(shown + np.random.default_rng(0).normal(0, 0.2, shown.shape))
    pins = [(10.5, 28, 2), (101.5, 28, 2)]
    found = sample_curves(image, sitk.GetImageFromArray(outline), pins, 30, axis=2, whole=True)
    assert [contour.fixed.sum() for contour in found.contours if contour.index == 2] == [1, 1]
