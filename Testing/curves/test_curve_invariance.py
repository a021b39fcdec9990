"""World results do not depend on how the image is stored."""

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from imageconfidence import sample_curves
from imageconfidence.curves.inputs import outlines
from imageconfidence.curves.inputs.problem import ContourProblem
from imageconfidence.curves.learned.model import default_model
from imageconfidence.curves.learned.stages import run_stages
from imageconfidence.curves.paper import paper_sampler
from imageconfidence.curves.phantoms import blob_slice, blob_volume
from imageconfidence.images import image_like

array = sitk.GetArrayFromImage
SLICE = blob_slice()
seeded = settings(max_examples=8, deadline=None, derandomize=True, database=None)


def difference(result, reference):
    """How far the map moved, in pixels. Another seed alone gives about 0.17."""
    found, inside = array(sitk.Resample(result, reference)), array(reference)
    return abs(found - inside).sum() / np.hypot(*np.gradient(inside, axis=(-2, -1))).sum()


@pytest.fixture(scope="module")
def slab():
    phantom = blob_volume()
    image, outline = (part[:, :, 5:8] for part in (phantom.image, phantom.outline))
    return image, outline, sample_curves(image, outline).probability


@pytest.fixture(scope="module")
def flat():
    return sample_curves(SLICE.image, SLICE.outline).probability


@seeded
@given(
    order=st.permutations([0, 1, 2]),
    flips=st.lists(st.booleans(), min_size=3, max_size=3),
    turn=st.tuples(*[st.floats(-2, 2)] * 3),
    shift=st.tuples(*[st.floats(-500, 500)] * 3),
    gain=st.floats(-3, 4).map(lambda power: 10**power),
    level=st.floats(-300, 1000),
)
def test_flips_permutations_turns_shifts_and_gain(slab, order, flips, turn, shift, gain, level):
    def moved(image):
        image, rotation = sitk.Image(image), Rotation.from_rotvec(turn).as_matrix()
        image.SetDirection(rotation.ravel().tolist())
        image.SetOrigin((rotation @ image.GetOrigin() + shift).tolist())
        return image

    image, outline, reference = map(moved, slab)
    stored = sitk.Flip(sitk.PermuteAxes((image + level) * gain, order), flips)
    found = sample_curves(stored, outline).probability  # the outline stays on its own grid
    assert found.GetSize() == stored.GetSize()
    assert difference(found, reference) < 0.25


def test_the_measure_of_difference_notices_a_shift_of_one_pixel(flat):
    shifted = sitk.Image(flat)
    shifted.SetOrigin((0.6, 0))
    assert difference(shifted, flat) > 0.5


@pytest.mark.parametrize("factors", [(2, 2), (1, 3)])
def test_finer_pixels(flat, factors):
    image = sitk.Expand(SLICE.image, factors, sitk.sitkBSpline)
    stack, (ring,), *_ = outlines.read_outline(SLICE.image, SLICE.outline, None)
    found = sample_curves(image, stack.to_world(ring.polygon, 0)).probability
    assert difference(found, flat) < 0.35  # "right as drawn" means to within a pixel


def test_padding_missing_voxels_and_colour():
    pixels = np.clip(array(SLICE.image), 0, 255).astype(np.uint8)
    corner = np.add(*np.indices(pixels.shape)) < 85

    def run(values):
        return sample_curves(image_like(values, SLICE.image), SLICE.outline)

    air, padded = (run(np.where(corner, v, pixels * 1.0)).probability for v in (-1024, -2048))
    assert difference(padded, air) < 1e-6
    clean = run(pixels).probability
    holes = np.random.default_rng(0).random(pixels.shape) < 0.01
    assert difference(run(np.where(holes, np.nan, pixels)).probability, clean) < 0.25
    colour = run(np.stack([pixels] * 3, axis=-1))
    assert difference(colour.probability, clean) < 0.25
    assert "luminance" in colour.notes[0]


def test_the_default_does_not_drift_with_the_column_count():
    stack, (ring,), *_ = outlines.read_outline(SLICE.image, SLICE.outline, None)
    coarse, fine = (
        run_stages(
            ContourProblem(stack, ring, column_count=n),
            default_model().stages,
            default_model().tuning,
        )[-1]
        for n in (64, 128)
    )
    doubts = [r.approximation.spread.mean() * r.input.columns.roughness for r in (coarse, fine)]
    assert doubts[0] == pytest.approx(doubts[1], rel=0.15)
    assert abs(fine.mean_curve[::2] - coarse.mean_curve).mean() < 0.3 * doubts[0]


def test_the_papers_model_does_not_drift_with_the_vertex_count(monkeypatch):
    disc = np.hypot(*(np.indices((64, 64)) - 32)) < 20
    image = sitk.GetImageFromArray(disc + np.random.default_rng(0).normal(0, 0.8, disc.shape))
    areas = []
    for edge in (3.5, 1.75):
        monkeypatch.setattr(paper_sampler, "_EDGE", edge)
        found = sample_curves(
            image, image_like(disc.astype(np.uint8), image), (), 100, model="paper"
        )
        areas.append(found.contours[0].areas)
    assert abs(areas[0].mean() - areas[1].mean()) < 0.7 * areas[0].std()
