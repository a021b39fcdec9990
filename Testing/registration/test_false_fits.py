"""Alignments that look right and are not are measured, or refused with their cause."""

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

from imageconfidence import match_pair
from imageconfidence.images import image_like
from imageconfidence.registration.pair.padding import padding_value
from imageconfidence.registration.ranking import rank_transforms

from .faults import assert_found, fault, scanned, shift, texture


def head(shape):
    """Symmetric but for its finer detail."""
    values = texture(shape)
    for axis in range(len(shape)):
        values = (values + np.flip(values, axis)) / np.sqrt(2)
    return values + 0.4 * texture(shape, seed=1)


@pytest.mark.parametrize(
    ("shape", "axes", "cause"),
    [
        ((180, 200), (0,), "mirror"),
        ((180, 200), (1,), "mirror"),
        ((180, 200), (0, 1), "half turn"),
        ((64, 70, 56), (0,), "mirror"),
        ((64, 70, 56), (0, 1), "half turn"),
    ],
)
def test_a_flipped_image_is_refused_by_name(shape, axes, cause):
    values, same = head(shape), sitk.TranslationTransform(len(shape))
    match = match_pair(scanned(values, 1), scanned(np.flip(values, axes), 2), same)
    assert (match.grade, cause in match.reason) == ("unreliable", True)


def test_a_nearly_symmetric_image_is_not():
    assert fault(head((180, 200)), shift([3, 1])).match.grade == "strong"


def spine(period, detail):
    x, y = np.indices((150, 420))
    bones = (np.abs(x - 75) < 25) & (y % period < 0.7 * period)
    bones |= np.hypot(x - 120, 2 * (y % period - period / 2)) < 12
    return ndimage.gaussian_filter(100.0 + 300 * bones, 1) + detail * texture(x.shape)


@pytest.mark.parametrize("period", [24, 35])
def test_a_structure_that_repeats_is_refused_by_name(period):
    match = fault(spine(period, 0), shift([0, period]), cut=lambda image: image[:, 80:320]).match
    assert (match.grade, "repeats" in match.reason) == ("unreliable", True)


@pytest.mark.parametrize("period", [24, 35])
def test_one_period_off_is_measured_where_the_levels_differ(period):
    case = fault(spine(period, 0.3), shift([0, period]), cut=lambda image: image[:, 80:320])
    assert_found(case, np.random.default_rng(0).uniform([30, 100], [120, 260], (100, 2)))


@pytest.mark.parametrize("padding", [-2048, 0, 3000, np.nan])
def test_the_edge_of_a_shared_field_of_view_is_no_anatomy(padding):
    inside = np.hypot(*(np.indices((200, 200)) - 100)) < 60

    def cut(image):
        return image_like(np.where(inside, sitk.GetArrayFromImage(image), padding), image)

    case = fault(texture((200, 200)), shift([9, 0]), cut=cut)
    assert_found(case, case.match.body_points(300))


def test_a_surface_is_not_taken_for_padding():
    inside = np.hypot(*(np.indices((200, 200)) - 100)) < 60
    soft = ndimage.gaussian_filter(inside * texture(inside.shape), 0.7).round()
    assert padding_value(inside * texture(inside.shape), colour=False) == 0
    assert padding_value(soft, colour=False) is None
    assert padding_value(100.0 * inside, colour=False) is None


def test_a_small_field_that_is_aligned_gets_no_hint():
    values = texture((200, 200))
    small = scanned(values, 2)[60:84, 90:114]
    assert match_pair(scanned(values, 1), small, sitk.TranslationTransform(2)).hint == ""


def test_transforms_of_an_unreliable_pair_get_no_rank():
    images = scanned(texture((160, 160)), 1), scanned(texture((160, 160), seed=1), 2)
    transforms = {name: sitk.TranslationTransform(2, (x, 0.0)) for name, x in (("b", 0), ("a", 5))}
    rows = rank_transforms(*images, transforms)
    assert [(row["rank"], row["transform"]) for row in rows] == [(None, "a"), (None, "b")]
