"""What the U-Net makes of one structure, before and after the user's clicks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import SimpleITK as sitk
from scipy import ndimage, special

from ...images import bounding_box
from ...progress import silent
from ...threads import on_all_cores
from ..inputs.solids import Block, joined, placed
from ..inputs.stack import Stack
from . import network
from .drawing import Drawing
from .lattice import mapped, nearest
from .model import SolidModel
from .network import INSIDE, ROUGH
from .view import CELLS_PER_RADIUS, View, click_channels, drawn_surface

_NO_CLICKS = (np.zeros((0, 3)),) * 3
_MOST_EXTENSIONS = 12
_SURE = 1.5  # the logit at which a structure is taken to go on, which is then no longer doubted


@dataclass(frozen=True)
class Reading:
    view: View
    outlined: np.ndarray  # the slices of the stack that the user drew on, unless it is complete
    others: np.ndarray | None  # the voxels of the other structures
    channels: np.ndarray
    outputs: np.ndarray  # (*cells, output)
    clicked: np.ndarray  # how far each cell follows the clicks, from 0 to 1

    @property
    def clicked_slices(self) -> list[int]:
        planes = self.view.lattice.spreading()[0] @ self.clicked.max(axis=(1, 2))
        return np.flatnonzero(planes).tolist()

    def clicked_on(self, index: int) -> np.ndarray:
        """How far each pixel of a slice follows the clicks."""
        depth, down, across = self.view.lattice.spreading()
        plane = np.tensordot(depth[index], self.clicked, 1)
        return down @ plane @ across.T if plane.any() else np.zeros(self.view.shape[1:], "f4")

    @property
    def is_rough(self) -> bool:
        """A complete mask has the benefit of the doubt. Outlines lose less by being refined."""
        logit = (self.outputs[..., ROUGH] * drawn_surface(self.channels)).sum()
        return bool(special.expit(logit) > (0.5 if self.view.drawing.is_complete else 0.25))


def read(
    stack: Stack,
    model: SolidModel,
    given: Block,
    others: Sequence[Block],
    roughness: float | None,
    clicks: np.ndarray,
) -> Reading:
    """On a box that holds the clicks, and the structure for as far as the image shows it."""
    drawing, corner = Drawing.of(given[0], stack.steps), given[1]
    outlined = drawing.planes[0] + corner[0] if drawing.planes else np.zeros(0, int)
    for _ in range(_MOST_EXTENSIONS):
        view = View(drawing, corner, stack.size, stack.block, clicks)
        beside = placed(others, view.corner, view.shape) & ~view.filled if others else None
        channels = view.channels(beside, roughness)
        outputs = _restrained(view, _outputs(model, channels, _NO_CLICKS), outlined)
        if not (further := _beyond(view, outputs, stack.count)):
            break
        mask, corner = joined([(drawing.mask, corner), *further])
        drawing = Drawing.of(mask, stack.steps)
    return Reading(
        view, outlined, beside, channels, outputs, np.zeros(outputs.shape[:3], np.float32)
    )


def with_clicks(reading: Reading, model: SolidModel, clicks: Sequence[np.ndarray]) -> Reading:
    """Only a change that starts at a click is taken up, so the rest stays exactly as it was."""
    view, before = reading.view, reading.outputs
    cells = [view.lattice.cells(points - view.corner) for points in clicks]
    after = _outputs(model, reading.channels, cells)
    after = _restrained(view, after, reading.outlined, np.vstack([cells[0], cells[2]]))
    nearness = click_channels(before.shape[:3], [np.vstack(cells)])[0]
    apart = 2 * np.sqrt(1 / nearness - 1)
    inside = special.expit(after[..., INSIDE])
    changes = abs(inside - special.expit(before[..., INSIDE]))
    changes = np.maximum(changes, special.expit(after[..., network.MISTAKE]))
    # The further from a click, the larger a change must be.
    changed = changes > np.minimum(0.25 * apart / CELLS_PER_RADIUS, 0.45) + 0.05
    region = ndimage.binary_propagation(apart < 3, mask=changed | (apart < 3))
    clicked = np.clip(2 - ndimage.distance_transform_edt(~region) / 1.5, 0, 1).astype(np.float32)
    outputs = before + clicked[..., None] * (after - before)
    outputs[..., ROUGH] = before[..., ROUGH]
    return replace(reading, outputs=outputs, clicked=clicked)


def _outputs(model: SolidModel, channels: np.ndarray, clicks: Sequence[np.ndarray]) -> np.ndarray:
    """The mean over both orders of the slices, so that neither matters."""
    stacked = np.moveaxis(np.vstack([channels, click_channels(channels.shape[1:], clicks)]), 0, -1)

    def in_order(step: int) -> np.ndarray:
        return network.on_lattice(model.weights, np.ascontiguousarray(stacked[::step]))[::step]

    one, other = on_all_cores(in_order, (1, -1), silent, "")
    return (one + other) / 2


def _restrained(
    view: View, outputs: np.ndarray, outlined: np.ndarray, clicks: np.ndarray = _NO_CLICKS[0]
) -> np.ndarray:
    """Two things without which the U-Net runs into look-alikes.

    The more slices someone has outlined, the less likely they stopped far short of an end. And no
    cell is likelier than the weakest link on its best path to an outline or a click.
    """
    if view.drawing.is_complete:
        return outputs
    logits, is_source = outputs[..., INSIDE], view.occupancy > 0.02
    is_source[*nearest(clicks, logits.shape).T] = True
    lowered = logits
    if len(outlined) > 2:
        heights = view.lattice.voxels(np.arange(len(logits))[:, None] * np.ones(3))[:, 0]
        marked = np.append(outlined - view.corner[0], view.lattice.voxels(clicks)[:, 0])
        past = np.maximum(marked.min() - heights, heights - marked.max())
        gaps = np.clip(past / np.diff(outlined).max() - 1, 0, 1).astype(np.float32)
        lowered = np.maximum(logits - (len(outlined) - 2) * gaps[:, None, None], logits.min())
    marker, limit = map(
        sitk.GetImageFromArray, (np.where(is_source, lowered, logits.min()), lowered)
    )
    reached = sitk.GetArrayFromImage(sitk.ReconstructionByDilation(marker, limit))
    # The perceptron's other inputs must follow, so they are blended to those of an empty cell.
    empty = outputs[np.unravel_index(logits.argmin(), logits.shape)]
    share = (logits - reached) / (logits - logits.min() + 1e-6)
    return outputs + share[..., None] * (empty - outputs)


def _beyond(view: View, outputs: np.ndarray, slices: int) -> list[Block]:
    """Where the structure reaches the end of the box: a sure section halfway, to go on from."""
    if view.drawing.is_complete or not view.drawing.planes[0].size:
        return []
    drawn, found = np.flatnonzero(view.given.any(axis=(1, 2))), []
    depth, *across = view.lattice.spreading()
    ends = (drawn[0], 0, view.box[0].start > 0), (drawn[-1], -1, view.box[0].stop < slices)
    for last, end, has_more in ends:
        steps = np.linspace(last, end % view.shape[0], 5)[2:4].round().astype(int)
        logits = mapped(outputs[..., INSIDE], [depth[steps], *across])
        halfway, areas = logits[0] > 0, (logits > [[[_SURE]], [[0]]]).sum(axis=(1, 2))
        if has_more and steps[0] != last and areas.min() > 0.4 * view.given[last].sum():
            box = bounding_box(halfway)
            if halfway[box].size:
                first = view.corner + np.array([steps[0], box[0].start, box[1].start])
                found.append((halfway[box][None], first.tolist()))
    return found
