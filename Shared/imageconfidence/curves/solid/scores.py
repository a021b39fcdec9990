"""Each voxel's normal score for being inside: from the networks, then as the user's marks say."""

from functools import cache

import numpy as np
from scipy import ndimage, spatial, special

from . import network
from .field import LIMIT, PIN_REACH, interpolation, kriging_weights, tapered
from .lattice import mapped, nearest
from .model import SolidModel
from .reading import Reading
from .view import CELLS_PER_RADIUS, Box, View

_SURE = 5.5  # a logit of the lattice, beyond which no voxel needs a look of its own
SETTLED = LIMIT + 0.5
_SETTLED_REACH = 2.5  # cells
_CONVINCED = 1.0  # a score
_CLEAR = 0.1  # a score whose sign a hundred draws are sure to show


def logits_on(
    reading: Reading, model: SolidModel, index: int, unclicked: np.ndarray | None = None
) -> np.ndarray:
    """For one slice of the view. Away from the clicks they are the `unclicked` ones, if given."""
    view = reading.view
    depth, down, across = view.lattice.spreading()
    plane = np.tensordot(depth[index], reading.outputs, 1)
    coarse = down @ plane[..., network.INSIDE] @ across.T
    wanted = (abs(coarse) < _SURE) | view.edge_zone(index)
    logits = np.where(coarse > 0, np.float16(4 * _SURE), np.float16(-4 * _SURE))
    if unclicked is not None:
        is_near = reading.clicked_on(index) > 0
        logits, wanted = np.where(is_near, logits, unclicked), wanted & is_near
    rows, columns = np.nonzero(wanted)
    if len(rows):
        outputs = interpolation(view.lattice, rows, columns) @ plane.reshape(-1, network.OUTPUTS)
        features = view.features(index, rows, columns).T
        logits[rows, columns] = network.at_voxels(model.weights, outputs, features)
    return logits


def normal_scores(logits: np.ndarray, sharpness: float) -> np.ndarray:
    return _score_table(sharpness).take(logits.view(np.uint16))


@cache
def _score_table(sharpness: float) -> np.ndarray:
    """For every half-precision number."""
    with np.errstate(invalid="ignore"):
        every = np.arange(2**16, dtype=np.uint16).view(np.float16).astype(float)
        return special.ndtri(special.expit(sharpness * every)).clip(-SETTLED, SETTLED).astype("f4")


def keep(scores: np.ndarray, inside: np.ndarray, where: np.ndarray) -> None:
    """Leave those voxels in doubt, but on their own side of a half."""
    np.maximum(scores, _CLEAR, out=scores, where=where & inside)
    np.minimum(scores, -_CLEAR, out=scores, where=where & ~inside)


def settle(scores: np.ndarray, reading: Reading, point: np.ndarray, sign: int) -> None:
    """Every sample holds the voxel at a point, or none does."""
    view = reading.view
    voxel = nearest(point, view.shape)
    if sign * scores[tuple(voxel)] < _CONVINCED and view.filled[tuple(voxel)] != (sign > 0):
        part = _part_at(reading, point, sign)
        scores[part] = sign * np.maximum(sign * scores[part], _CONVINCED)
    box, offsets = _around(view, voxel, _SETTLED_REACH * view.cell)
    lacking = SETTLED - sign * scores[tuple(voxel)]
    scores[box] += sign * lacking * tapered(np.linalg.norm(offsets, axis=-1))


def _part_at(reading: Reading, point: np.ndarray, sign: int) -> np.ndarray:
    """What a click means where the image speaks against it: the bulge or the dent that it is in.

    That is what the smallest ball that cannot reach the point leaves of the drawing, or of the
    space around it. On a smooth surface it is a ball, as people click in the middle of a part.
    Either ends where the image changes.
    """
    view, grey = reading.view, reading.channels[1]
    lattice, is_wrong = view.lattice, (view.occupancy > 0.5) != (sign > 0)
    cell = tuple(nearest(lattice.cells(point), lattice.shape))
    depths = ndimage.distance_transform_edt(is_wrong)
    apart = np.linalg.norm(np.moveaxis(np.indices(lattice.shape), 0, -1) - cell, axis=-1)
    is_alike = abs(grey - grey[cell]) < 0.5
    part = ndimage.binary_propagation(
        apart == 0, mask=is_alike & (apart < min(1.3 * depths[cell], 4))
    )
    for radius in np.arange(depths[cell] + 1, 0.8 * CELLS_PER_RADIUS, 1.0):
        centres = depths > radius
        if not centres.any():
            break
        if apart[centres].min() > radius + 1.5:
            left = is_wrong & (ndimage.distance_transform_edt(~centres) > radius + 1)
            left &= (apart < 2 * depths[cell] + 2) & is_alike
            part = ndimage.binary_dilation(ndimage.binary_propagation(apart == 0, mask=left))
            break
    return (mapped(part, lattice.spreading()) > 0.3) & (view.filled != (sign > 0))


def pin(scores: np.ndarray, view: View, pins: np.ndarray) -> None:
    """The median surface passes through each point."""
    cones = [found for point in pins if (found := _cone(scores, view, point))]
    _condition(scores, view, pins)
    for box, sign, cone in cones:
        scores[box] = sign * np.maximum(sign * scores[box], cone)
    # The correction is read between voxels too, so one round leaves a little over.
    for _ in range(3):
        _condition(scores, view, pins)


def _condition(scores: np.ndarray, view: View, pins: np.ndarray) -> None:
    values = ndimage.map_coordinates(scores, pins.T, order=1, mode="nearest")
    weights = kriging_weights(view.lattice.cells(pins) / PIN_REACH, values)
    for point, weight in zip(pins, weights, strict=True):
        box, offsets = _around(view, point, PIN_REACH * view.cell)
        scores[box] -= weight * tapered(np.linalg.norm(offsets, axis=-1))


def _cone(scores: np.ndarray, view: View, point: np.ndarray) -> tuple[Box, int, np.ndarray] | None:
    """The scores that draw the surface out to a pin that it is far from, so no island forms."""
    voxel = tuple(nearest(point, view.shape))
    sign, reach = -1 if scores[voxel] > 0 else 1, 2 * view.spacing[1:].max()
    while True:
        box, offsets = _around(view, point, reach)
        found = offsets[(sign * scores[box] > 0) & (np.linalg.norm(offsets, axis=-1) <= 1)] * reach
        if len(found) or reach > np.max(view.shape * view.spacing):
            break
        reach *= 1.5
    if not len(found) or reach == 2 * view.spacing[1:].max():
        return None
    base = 1.5 * found.mean(axis=0)
    length = float(np.linalg.norm(base))
    box, offsets = _around(view, point, 2 * length)
    along = np.linspace(0.25, 1, 10)
    gaps = spatial.distance.cdist(offsets.reshape(-1, 3) * 2, along[:, None] * base / length)
    depths = (0.25 + 0.4 * (along - 0.25) - gaps).max(axis=1).reshape(offsets.shape[:3])
    cone = np.clip(depths * length / (0.1 * length + view.spacing.min() / 2), -SETTLED, SETTLED)
    return box, sign, np.where(depths > -0.4, cone, -np.inf)


def _around(view: View, point: np.ndarray, reach: float) -> tuple[Box, np.ndarray]:
    """The box within `reach` mm of a point, and its voxels' offsets in that unit."""
    steps = view.spacing / reach
    low = np.clip(np.floor(point - 1 / steps), 0, view.shape).astype(int)
    high = np.clip(np.ceil(point + 1 / steps) + 1, 0, view.shape).astype(int)
    offsets = (np.moveaxis(np.indices(high - low), 0, -1) + low - point) * steps
    return tuple(map(slice, low, high)), offsets.astype(np.float32)
