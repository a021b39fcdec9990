"""The first guess and the networks of whole structures."""

from itertools import pairwise

import numpy as np
import pytest

from imageconfidence.curves.solid import network
from imageconfidence.curves.solid.drawing import Drawing
from imageconfidence.curves.solid.model import default_model
from imageconfidence.curves.solid.view import View

from .solids import ORGAN, X, Y, array, ball, on_slices, picture


def first_guess(mask):
    return Drawing.of(mask, np.ones(3)).filled()


def test_the_first_guess_bulges_as_a_round_shape_does():
    round_ = ball(24, 30, 30, 20)
    filled = first_guess(on_slices(round_, [6, 14, 24, 34, 42]))
    assert filled.sum() == pytest.approx(round_[6:43].sum(), rel=0.03)  # a linear one is 7% short


@pytest.mark.parametrize("seed", range(5))
def test_the_first_guess_lies_between_the_outlines_on_its_two_sides(seed):
    rng = np.random.default_rng(seed)
    used, mask = np.cumsum(rng.integers(1, 9, 5)), np.zeros_like(ORGAN)
    for index in used:
        y, x, radius = rng.uniform([26, 26, 6], [34, 34, 20])
        mask[index] = np.hypot(Y - y, X - x)[0] < radius
    filled = first_guess(mask)
    for before, after in pairwise(used):
        assert (filled[before:after] >= mask[before] & mask[after]).all()
        assert (filled[before:after] <= mask[before] | mask[after]).all()


@pytest.mark.parametrize("layer", ["lift1", "lift2", "lift3", "whole"])
def test_every_level_of_the_shipped_network_has_a_say(layer):
    grey, weights = array(picture(ORGAN)).astype("f4"), default_model().weights
    drawing = Drawing.of(on_slices(ORGAN, [18, 24, 30]), np.ones(3))
    channels = View(drawing, (0, 0, 0), ORGAN.shape, lambda box: grey[box]).channels(None, None)
    channels = np.moveaxis(np.vstack([channels, 0 * channels[:3]]), 0, -1)
    cut = weights[layer].copy()
    cut[:-1] = 0
    one, other = (network.on_lattice(each, channels) for each in (weights, {**weights, layer: cut}))
    assert abs(one - other)[..., network.INSIDE].max() > 0.1
