import numpy as np
import pytest
import SimpleITK as sitk

from imageconfidence.cli.pictures.canvas import BLUE, YELLOW, Canvas
from imageconfidence.cli.pictures.page import HEADING_HEIGHT, LEGEND_HEIGHT
from imageconfidence.cli.pictures.view import View
from imageconfidence.registration.verdicts import VERDICT_COLOURS


@pytest.mark.parametrize(
    ("name", "colours"),
    [
        ("curves.png", [YELLOW, BLUE]),
        ("registration.png", [VERDICT_COLOURS["pass"], VERDICT_COLOURS["fail"]]),
    ],
)
def test_the_demo_draws_its_results(demo, name, colours):
    panels = sitk.GetArrayFromImage(sitk.ReadImage(demo / name))[HEADING_HEIGHT:-LEGEND_HEIGHT]
    for colour in colours:
        assert (np.abs(panels / 255 - colour).max(axis=-1) < 0.05).sum() > 30


def test_a_line_lands_where_it_is_asked_and_stays_in_its_panel():
    canvas = Canvas(np.zeros((20, 30, 3), np.float32))
    canvas.part(10, 0, 10, 20).lines([np.array([[-50.0, 7], [50, 7]])], (1, 1, 1), width=1)
    assert np.argwhere(canvas.pixels[..., 0] > 0.5).tolist() == [[7, x] for x in range(10, 20)]


@pytest.mark.parametrize("orientation", ["LPS", "RAS", "PRI"])
def test_a_view_is_radiological_however_the_voxels_are_stored(orientation):
    image = sitk.Image(40, 40, 3, sitk.sitkFloat32)
    image[30:33, 5:8, :] = 1  # On the patient's left, at the front.
    corners = np.array([[0.0, 0, 1], [39, 39, 1]])
    stored = sitk.DICOMOrient(image, orientation)
    view = View.around(corners, stored, 2, size=39, margin=1)
    assert view.values(stored)[6, 31] == pytest.approx(1)
    np.testing.assert_allclose(view.pixels_of(np.array([31.0, 6, 1])), (31, 6), atol=1e-9)
