"""A middle slice of a registered pair: the two images overlaid, and the predicted errors."""

from collections.abc import Callable

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ...images import apply_matrix, index_to_world
from ...registration.match import Landmarks, PairMatch
from ...registration.pair.transforms import PointTransform, Transform
from ...registration.report import OK
from ...registration.verdicts import POINT_COLOURS
from .canvas import INK, Canvas, Colour
from .page import Page
from .view import View, windowed

SIDE = 732
POINTS_ACROSS = 13
WARP_STEP = 12  # Pixels between the places where the transform itself is evaluated.
COLOURS = POINT_COLOURS
FIXED_COLOUR, MOVING_COLOUR = (1.0, 0.55, 0.0), (0.0, 0.45, 1.0)


def draw_registration(
    fixed: sitk.Image,
    moving: sitk.Image,
    transform: Transform,
    match: PairMatch,
    level: float,
    tolerance: float,
    landmarks: Landmarks | None = None,
    truth: Callable[[np.ndarray], np.ndarray] | None = None,
) -> Canvas:
    body = match.body_points(3000)
    if not len(body):
        body = apply_matrix(index_to_world(fixed), np.outer([0, 1], fixed.GetSize()))
    view = View.around(body, fixed, _across(fixed), SIDE, margin=1.06)
    subtitle = (
        f"The evidence is {match.grade}. Each arrow is a predicted error, and ends in its "
        f"{100 * level:g}% region. The tolerance is {tolerance:g} mm."
    )
    captions = ("The two images after registration", "Predicted errors")
    page = Page("How far to trust this registration", subtitle, captions, SIDE)
    overlay, errors = page.panels
    grey = windowed(view.values(fixed))
    registered = windowed(_registered(view, moving, transform))
    overlay.pixels[:] = grey[..., None] * FIXED_COLOUR + registered[..., None] * MOVING_COLOUR
    errors.pixels[:] = 0.5 * grey[..., None]

    report = match.report(_lattice(view, body), landmarks=landmarks)
    verdicts, has_region = report.verdicts(tolerance, level), report.has_region(level)
    turn = np.linspace(0, 2 * np.pi, 41)
    circle = np.column_stack([np.cos(turn), np.sin(turn)])
    for index, axes in enumerate(report.axes(level)):
        colour = COLOURS[verdicts[index]]
        start, end = view.pixels_of(np.array([report.points[index], report.centres[index]]))
        errors.dots(start, colour, 4)
        if has_region[index]:
            # An ellipsoid is drawn as its shadow on the slice.
            directions, radii, _ = np.linalg.svd(view.pixels_of(view.corner + axes.T).T)
            errors.lines([end + circle * radii @ directions.T], colour, 1.6)
            errors.lines(_arrow(start, end), colour, 1.6)

    legend: list[tuple[str, Colour]] = [(v.capitalize(), c) for v, c in COLOURS.items()]
    if truth is not None:
        errors.dots(view.pixels_of(truth(report.points[report.status == OK])), INK, 4)
        legend.append(("Truth", INK))
    page.legend(0, [("Fixed", FIXED_COLOUR), ("Moving", MOVING_COLOUR), ("Both", INK)])
    page.legend(1, legend)
    view.draw_scale(overlay)
    return page.canvas


def _across(image: sitk.Image) -> int:
    """The axis of a single slice, or else the thickest one, or else the most axial."""
    d = image.GetDimension()
    upright = np.abs(image.GetDirection()[-d:])
    return max(
        range(d),
        key=lambda i: (image.GetSize()[i] == 1, round(image.GetSpacing()[i], 1), upright[i]),
    )


def _lattice(view: View, body: np.ndarray) -> np.ndarray:
    """Evenly spaced points of the slice, where there is anatomy."""
    step = SIDE // POINTS_ACROSS
    nodes = view.positions()[step // 2 :: step, step // 2 :: step].reshape(-1, body.shape[1])
    gaps = view.pixels_of(nodes)[:, None] - view.pixels_of(body)
    nearest = np.linalg.norm(gaps, axis=-1).min(axis=1)
    return nodes[nearest <= max(step / 3, nearest.min())]


def _registered(view: View, moving: sitk.Image, transform: Transform) -> np.ndarray:
    d = moving.GetDimension()
    nodes = view.positions()[::WARP_STEP, ::WARP_STEP]
    places = np.indices((SIDE, SIDE)) / WARP_STEP
    shifts = PointTransform(transform, d)(nodes.reshape(-1, d)).reshape(nodes.shape) - nodes
    field = [
        ndimage.map_coordinates(shift, places, order=1, mode="nearest")
        for shift in np.moveaxis(np.nan_to_num(shifts), -1, 0)
    ]
    return view.values(moving, shifts=np.stack(field, axis=-1))


def _arrow(start: np.ndarray, end: np.ndarray) -> list[np.ndarray]:
    back = start - end
    back *= min(0.4, 7 / max(float(np.linalg.norm(back)), 1e-9))
    side = 0.5 * np.array([-back[1], back[0]])
    return [np.array([start, end]), np.array([end + back + side, end, end + back - side])]
