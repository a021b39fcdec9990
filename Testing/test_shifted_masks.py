"""A segment's layer is its volume's grid moved by whole voxels, which is copied, not resampled."""

from itertools import permutations, product

import numpy as np
import pytest

from imageconfidence.images import Box
from imageconfidence.placing import on_grid

NUDGES = 0, 0.2  # the second is resampled, to the same nearest voxels


def on_image(labels, axes, origin):
    image, placement = Box(np.eye(4), (12, 10, 8)), np.eye(4)
    placement[:3] = np.column_stack([axes, origin])
    found, low = on_grid(labels, placement, image)
    whole = np.zeros(image.size[::-1], np.uint8)
    whole[*map(slice, low[::-1], low[::-1] + found.shape)] = found
    return whole


@pytest.mark.parametrize("shift", [(2, 1, 3), (-3, 0, 6), (0, 0, 0), (-9, 2, 1), (30, 2, 1)])
def test_copying_gives_what_resampling_does(shift):
    labels = np.random.default_rng(0).integers(0, 4, (5, 6, 7), np.uint8)
    placed = [on_image(labels, np.eye(3), np.add(shift, nudge)) for nudge in NUDGES]
    assert np.array_equal(*placed)
    assert placed[0].any() == (-7 < shift[0] < 12)


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_flipped_and_swapped_axes_are_copied_to_the_same_voxels(order):
    labels = np.random.default_rng(0).integers(0, 4, (5, 6, 7), np.uint8)
    for signs in product((1, -1), repeat=3):
        axes = np.eye(3)[:, order] * signs
        copied, resampled = (on_image(labels, axes, np.add((3, 5, 4), nudge)) for nudge in NUDGES)
        assert copied.any()
        assert np.array_equal(copied, resampled)
