"""The slice most in need of review: its outline, its samples and its bands."""

from collections.abc import Sequence

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ...curves.bands import BANDS
from ...curves.result import CurveResult
from .canvas import BLUE, INK, YELLOW, Canvas, Colour, closed
from .page import Page
from .view import View, windowed

SIDE = 480
CURVES_DRAWN = 40


def draw_curves(
    image: sitk.Image,
    outline: sitk.Image | Sequence[np.ndarray],
    result: CurveResult,
    truth: sitk.Image | None = None,
) -> Canvas:
    shown = min(result.slices, key=lambda entry: entry.review_rank)
    contours = [contour for contour in result.contours if contour.index == shown.index]
    curves = [
        curve
        for contour in contours
        for curve in contour.curves[:: max(len(contour.curves) // CURVES_DRAWN, 1)]
    ]
    view = View.around(np.vstack(curves), image, result.axis, SIDE, margin=1.25)
    subtitle = f"The boundary is uncertain by {shown.uncertainty:.2f} mm on average."
    if image.GetDimension() == 3:
        subtitle = f"Slice {shown.index}, the one most in need of review. {subtitle}"
    first = "The outline" if shown.outlined else "Not outlined on this slice"
    captions = (first, "Samples of the boundary", "Probability of being inside")
    page = Page("How far to trust this contour", subtitle, captions, SIDE)
    drawn, sampled, banded = page.panels
    grey = 0.85 * windowed(view.values(image))[..., None]
    for panel in page.panels:
        panel.pixels[:] = grey

    if isinstance(outline, sitk.Image):
        _draw_edge(drawn, view, outline, YELLOW)
    else:
        thickness = image.GetSpacing()[result.axis] if image.GetDimension() == 3 else 1
        here = [polygon for polygon in outline if view.distance_to(polygon) <= thickness / 2]
        drawn.lines([closed(view.pixels_of(polygon)) for polygon in here], YELLOW, 2.2)
    for curve in curves:
        sampled.lines([closed(view.pixels_of(curve))], BLUE, 1.1, opacity=0.35)

    probability = np.nan_to_num(view.values(result.probability_image(cropped=True)))
    bands = sorted(BANDS, key=lambda band: band.lowest)
    reached = np.searchsorted([band.lowest for band in bands], probability, side="right")
    for number, band in enumerate(bands, start=1):
        opacity = 0.25 if band is bands[-1] else 0.6
        banded.tint(band.colour, opacity * ndimage.gaussian_filter(1.0 * (reached == number), 0.6))

    legend: list[tuple[str, Colour]] = [("Outline", YELLOW)]
    if truth is not None:
        legend.append(("Truth", INK))
        for panel in (drawn, banded):
            _draw_edge(panel, view, truth, INK)
    page.legend(0, legend)
    page.legend(1, [("Samples", BLUE)])
    page.legend(2, [(f">{100 * band.lowest:g}%", band.colour) for band in bands])
    view.draw_scale(drawn)
    return page.canvas


def _draw_edge(panel: Canvas, view: View, labels: sitk.Image, colour: Colour) -> None:
    """The outline of every label, with the steps of its voxels rounded off."""
    values = np.nan_to_num(view.values(labels, sitk.sitkNearestNeighbor))
    voxel = min(labels.GetSpacing()) / view.spacing
    for value in np.unique(values[values != 0]):
        level = ndimage.gaussian_filter(1.0 * (values == value), max(0.6 * voxel, 1))
        distance = np.abs(level - 0.5) / (np.hypot(*np.gradient(level)) + 1e-9)
        panel.tint(colour, (1.5 - distance).clip(0, 1))
