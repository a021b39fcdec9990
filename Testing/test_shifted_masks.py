"""A segment's layer is its volume's grid moved by whole voxels, which is copied, not resampled."""

import numpy as np
import pytest

from imageconfidence.images import Box
from imageconfidence.placing import on_grid


@pytest.mark.parametrize("shift", [(2, 1, 3), (-3, 0, 6), (0, 0, 0), (-9, 2, 1), (30, 2, 1)])
def test_copying_gives_what_resampling_does(shift):
    labels = np.random.default_rng(0).integers(0, 4, (5, 6, 7), np.uint8)
    image, placed = Box(np.eye(4), (12, 10, 8)), []
    for nudge in (0, 0.2):  # which is resampled, to the same nearest voxels
        placement, whole = np.eye(4), np.zeros(image.size[::-1], np.uint8)
        placement[:3, 3] = np.add(shift, nudge)
        found, low = on_grid(labels, placement, image)
        whole[*map(slice, low[::-1], low[::-1] + found.shape)] = found
        placed.append(whole)
    assert np.array_equal(*placed)
    assert placed[0].any() == (-7 < shift[0] < 12)
