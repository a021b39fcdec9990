"""A run that starts from an earlier result gives just what one from nothing does."""

import numpy as np
import pytest
import SimpleITK as sitk

from imageconfidence import sample_curves

from .solids import ORGAN, X, Y, array, ball, labels, picture, run

LUMP = ball(24, 52, 28, 7)
PARTS = ORGAN * np.where(X < 28, 1, np.where(Y < 30, 2, 3))  # which touch, with no edge between
SEAM = [28.0, 22.0, 24.0]
EDITS = [
    {"inside": {1: [[31, 22, 24]]}},
    {"inside": {1: [[31, 22, 24]]}, "pins": {3: [[33, 32, 26]]}},
    {"pins": {3: [[33, 32, 26], [25, 38, 24]]}},
    {"pins": {3: [[33, 32, 26], [26, 38, 24]]}, "outside": {2: [SEAM]}},
    {"inside": {1: [[28, 56, 24]]}},  # far enough to need a larger box
    {},
]


def assert_same(one, other):
    assert one.table() == other.table()
    assert np.array_equal(one.suggested_pins(5), other.suggested_pins(5))
    for k in range(one.count):
        assert np.array_equal(array(one.sample(k)), array(other.sample(k)))


@pytest.mark.parametrize("outline", [PARTS, PARTS * (X % 4 == 0)], ids=["complete", "sparse"])
def test_each_edit_of_touching_structures_gives_what_a_fresh_run_does(outline):
    result = run(ORGAN | LUMP, outline, samples=20)
    for edit in EDITS:
        result = run(ORGAN | LUMP, outline, samples=20, start=result, **edit)
        assert_same(result, run(ORGAN | LUMP, outline, samples=20, **edit))


def test_a_pin_in_one_structure_changes_what_its_neighbour_wins():
    first = run(ORGAN, PARTS, samples=20)
    pinned = run(ORGAN, PARTS, {1: [[31, 22, 24]]}, samples=20, start=first)
    assert pinned.shapes[2] is first.shapes[2]
    assert pinned.volume(label=2).estimate < first.volume(label=2).estimate


def test_nothing_is_kept_from_the_same_voxels_in_another_place():
    image, outline = picture(ORGAN), labels(PARTS)
    first = sample_curves(image, outline, samples=20, whole=True)
    image, outline = map(sitk.Image, (image, outline))
    for each in (image, outline):
        each.SetOrigin((16, 0, 0))
    moved, fresh = (
        sample_curves(image, outline, samples=20, whole=True, start=start)
        for start in (first, None)
    )
    assert_same(moved, fresh)


def test_each_voxel_of_the_best_estimate_goes_to_the_highest_level():
    result = run(ORGAN, PARTS * (X % 4 == 0), samples=20)
    levels = np.zeros((4, *ORGAN.shape))
    for label, shape in result.shapes.items():
        levels[label, shape.indices.start : shape.indices.stop, *shape.window.box] = shape.middle
    assert np.array_equal(array(result.accepted()), levels.argmax(axis=0))
    for label in result.labels:
        assert np.array_equal(array(result.segment(label)), levels.argmax(axis=0) == label)
