"""Structures that are drawn on some slices, and sampled in 3D."""

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

from imageconfidence import InputError, sample_curves, threads
from imageconfidence.curves.geometry import raster
from imageconfidence.curves.phantoms import blob_volume
from imageconfidence.images import image_like

from .solids import ORGAN, X, Y, Z, array, ball, dice, labels, on_slices, picture, run

PHANTOM = blob_volume()
TRUTH = array(PHANTOM.truth) > 0
OUTLINED = np.flatnonzero(array(PHANTOM.outline).any(axis=(1, 2))).tolist()
SPARSE = on_slices(ORGAN, [15, 21, 28, 33])


@pytest.fixture(scope="module")
def whole():
    return sample_curves(PHANTOM.image, PHANTOM.outline, samples=40, whole=True)


def test_only_outlined_slices_are_sampled_unless_asked():
    result = sample_curves(PHANTOM.image, PHANTOM.outline, samples=50)
    assert [summary.index for summary in result.slices] == OUTLINED
    assert "outlined slices alone" in result.summary()[0]
    with pytest.raises(InputError, match="has no outline"):
        sample_curves(PHANTOM.image, PHANTOM.outline, [(40, 40, 2.5 * (OUTLINED[0] + 1))])
    areas = np.array([contour.areas for contour in result.contours])
    assert areas.sum(axis=0).var() > 2 * areas.var(axis=1).sum(), "The slices' errors go together"


def test_the_accepted_segment_matches_the_truth(whole):
    assert dice(array(whole.accepted()) > 0, TRUTH) > 0.9


@pytest.mark.parametrize("seed", range(2))
def test_the_volume_of_a_clear_structure_is_within_a_twentieth_and_in_its_interval(seed):
    phantom = blob_volume(seed)
    truth = array(phantom.truth)
    image = image_like(np.random.default_rng(0).normal(truth, 0.3), phantom.truth)
    volume = sample_curves(image, phantom.outline, samples=50, whole=True).volume(0.9)
    true = truth.sum() * np.prod(image.GetSpacing())
    assert volume.estimate == pytest.approx(true, rel=0.05)
    assert 0.9 * true < volume.low < true < volume.high < 1.15 * true


def test_the_map_areas_volumes_and_curves_are_those_of_the_samples(whole):
    samples = np.array([array(whole.sample(k)) for k in range(whole.count)])
    assert np.allclose(samples.mean(axis=0), array(whole.probability))
    voxel, ends = np.prod(PHANTOM.image.GetSpacing()), (0.5, 0.05, 0.95)
    assert np.allclose(whole.volume(0.9), np.quantile(samples.sum(axis=(1, 2, 3)), ends) * voxel)
    for row in whole.slices:
        assert np.allclose(
            row.area, np.quantile(samples[:, row.index].sum(axis=(1, 2)), ends) * 0.64
        )
    index = OUTLINED[2] + 1
    (contour,) = (each for each in whole.contours if each.index == index)
    for k in (0, 7):
        curves = [curve[:, :2] @ [1, 1j] / 0.8 for curve in whole.boundaries(k, index)]
        inside = sum(
            raster.mask_of(c, (112, 112)) * 1 - raster.mask_of(c[::-1], (112, 112)) for c in curves
        )
        assert np.array_equal(inside, samples[k, index])
        own = raster.mask_of(contour.curves[k, :, :2] @ [1, 1j] / 0.8, (112, 112))
        assert dice(own, samples[k, index] > 0) > 0.98
    with pytest.raises(InputError, match="from 0 to 39"):
        whole.sample(40)


def test_the_order_of_the_slices_does_not_matter(whole):
    image, outline = (image_like(array(v)[::-1], v) for v in (PHANTOM.image, PHANTOM.outline))
    mirrored = sample_curves(image, outline, samples=40, whole=True)
    assert np.allclose(mirrored.volume(), whole.volume(), rtol=1e-3)
    assert abs(array(mirrored.probability)[::-1] - array(whole.probability)).mean() < 1e-4


def test_the_number_of_cores_does_not_matter(monkeypatch):
    both, results = ball(24, 30, 16, 10) + 2 * ball(24, 30, 40, 12), []
    for count in (1, 3):
        monkeypatch.setattr(threads, "cores", lambda count=count: count)
        results.append(array(run(both > 0, on_slices(both, [18, 24, 30])).sample(3)))
    assert np.array_equal(*results)


def test_the_slice_with_no_image_is_first_for_review():
    voxels = np.random.default_rng(0).normal(TRUTH, 0.2)
    voxels[OUTLINED[2]] -= TRUTH[OUTLINED[2]]
    result = sample_curves(image_like(voxels, PHANTOM.image), PHANTOM.outline, samples=200)
    assert [row["Slice"] for row in result.table() if row["Review rank"] == 1] == [OUTLINED[2]]
    assert result.suggested_pins()[0, 2] == pytest.approx(2.5 * OUTLINED[2])


def tube(slices, inner=0):
    radius = np.hypot(Y - 30, X - 30)
    return on_slices((radius < 14) & (radius >= inner), slices)


def test_a_hole_runs_through_the_slices_between():
    inside = array(run(tube(range(48), 7), tube([10, 14], 7)).probability)
    assert inside[10:15, 30, 30].max() == 0
    assert inside[10:15, 30, 40].min() > 0.9


def test_nothing_is_added_where_the_image_shows_that_the_structure_has_ended():
    inside = array(run(tube(range(15, 24)), tube([15, 18, 21])).probability)[:, 30, 30]
    assert inside[[13, 25]].max() < 0.2 < 0.7 < inside[22:24].min()


def test_a_structure_goes_on_for_as_far_as_the_image_shows_it():
    thin = np.hypot(Y - 30, X - 30) < 6
    found = array(run(thin & (Z < 42), on_slices(thin, [3, 6])).accepted()) > 0
    assert dice(found, thin & (Z < 42)) > 0.9


def test_two_objects_far_apart_are_not_joined():
    both = ball(8, 30, 30, 5) | ball(40, 30, 30, 5)
    result = run(both, on_slices(both, [8, 40]))
    assert array(result.probability)[16:33].max() < 0.5
    assert result.volume().estimate == pytest.approx(both.sum(), rel=0.15)


def test_pieces_may_be_drawn_on_different_slices():
    left, right = ball(24, 30, 14, 11), ball(24, 30, 44, 11)
    outline = on_slices(left, range(0, 48, 4)) | on_slices(right, range(1, 48, 5))
    assert dice(array(run(left | right, outline).accepted()) > 0, left | right) > 0.95


@pytest.mark.parametrize("drawn", [(Z == 24) | (Y == 30) | (X == 28), Y % 7 < 2])
def test_outlines_in_other_planes_combine(drawn):
    assert run(ORGAN, ORGAN & drawn).volume().estimate == pytest.approx(ORGAN.sum(), rel=0.07)


def test_curves_in_two_planes_combine():
    cosine, sine = (f(np.linspace(0, 2 * np.pi, 40, endpoint=False)) for f in (np.cos, np.sin))
    axial = np.column_stack([28.3 + 17 * cosine, 29.6 + 15 * sine, 24 + 0 * sine])
    coronal = np.column_stack([28.3 + 17 * cosine, 30 + 0 * sine, 24 + 13 * sine])
    result = sample_curves(picture(ORGAN), [axial, coronal], samples=20, whole=True)
    assert dice(array(result.accepted()) > 0, ORGAN) > 0.93
    with pytest.raises(InputError, match="different slice directions"):
        sample_curves(picture(ORGAN), [axial, coronal])


def test_slices_past_the_ends_fade_out_where_the_image_says_nothing():
    result = run(tube([]), tube([20, 23]))
    middle = array(result.probability)[:, 30, 30]
    assert middle[20:24].min() > 0.95
    assert middle[45] < middle[33] < middle[26]
    assert "nothing but noise" in result.notes[0]


def test_every_sample_passes_through_a_pin_and_follows_a_stretch():
    pin, stretch = (47.2, 29.3, 24), [(20, 13.5, 22), (26, 12.4, 22), (33, 13.2, 22)]
    result = run(ORGAN, SPARSE, [pin], stretches=[stretch], samples=20)
    for point in (pin, *stretch):
        (contour,) = (each for each in result.contours if each.index == point[2])
        assert np.linalg.norm(contour.curves - point, axis=-1).min(axis=1).max() < 1e-6
    inside = array(result.probability)[24, 29]
    assert inside[46] > 0.8 > 0.2 > inside[48], "The voxels agree with the curves"


def test_a_pin_draws_the_neighbouring_slices_after_it():
    blank, outline = tube([]), tube([20, 23, 26])
    free, pinned = (array(run(blank, outline, p).probability) for p in ((), [(48, 30, 24)]))
    assert pinned[25, 30, 45:48].mean() > free[25, 30, 45:48].mean() + 0.3


def test_a_pin_past_an_end_leaves_no_island():
    kept = array(run(ORGAN, SPARSE, [(30, 30, 43)]).accepted())
    assert ndimage.label(kept)[1] == 1
    assert kept[42].any()


def test_a_pin_belongs_to_the_chosen_structure_or_else_the_nearest():
    both = ball(24, 30, 16, 10) + 2 * ball(24, 30, 40, 11)
    pin, free = [(27.2, 30, 24)], array(run(both > 0, both).accepted())
    for pins, owner in ((pin, 1), ({2: pin}, 2)):
        result = run(both > 0, both, pins)
        assert [k for k, shape in result.shapes.items() if shape.paths] == [owner]
        assert ((array(result.accepted()) == owner) != (free == owner)).any()
    with pytest.raises(InputError, match="structure 3"):
        run(both > 0, both, {3: pin})


def test_touching_structures_share_their_border_in_every_sample():
    halves = ORGAN * (1 + (X > 28))
    result = run(ORGAN, halves)
    inner = ndimage.binary_erosion(ORGAN, iterations=4)
    for k in range(0, 100, 9):
        one, other = (array(result.sample(k, label)) > 0 for label in (1, 2))
        assert not (one & other).any()
        assert (one | other)[inner].mean() > 0.995


def test_another_model_refines_the_outlined_slices_that_are_joined():
    shifted = np.roll(SPARSE, 2, axis=2)
    found = array(run(ORGAN, shifted, model="paper", samples=20).accepted()) > 0
    assert dice(found, ORGAN) > 0.93


def test_huge_label_values_are_kept():
    outline = sitk.Cast(labels(ORGAN), sitk.sitkUInt32) * 3_000_000_000
    assert array(sample_curves(picture(ORGAN), outline, samples=20).accepted()).max() == 3e9
