"""The parts of a drawing that the U-Net doubts, and the voxels that would mend them."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage, special

from ...images import bounding_box
from ..samples import mistakes
from .lattice import mapped
from .network import INSIDE, MISTAKE
from .reading import Reading
from .view import Box, View

_LEAST_PEAK = 0.06
_MOST = 20


@dataclass(frozen=True)
class Suspect:
    adds: bool
    peak: float  # the chance of a mistake at its likeliest cell
    doubt: np.ndarray  # on the lattice, over its peak; zero away from this suspect
    evidence: np.ndarray


@dataclass(frozen=True)
class Fix:
    box: Box  # in the view
    voxels: np.ndarray  # to flip
    centre: np.ndarray  # one of them, in the view


def suspects(reading: Reading) -> list[Suspect]:
    """Not where the user has clicked, as that settles it."""
    view = reading.view
    chance = special.expit(reading.outputs[..., MISTAKE]) * reading.channels[0]
    chance *= (reading.channels[7] > 0.05) & (reading.clicked < 0.5)
    lacking = special.expit(reading.outputs[..., INSIDE]) - view.occupancy
    left, found = chance.copy(), []
    for _ in range(_MOST):
        peak = np.unravel_index(left.argmax(), left.shape)
        if left[peak] < _LEAST_PEAK:
            break
        parts = ndimage.label(chance > 0.25 * chance[peak])[0]
        part = parts == parts[peak]
        grown = ndimage.maximum_filter(part, 3)
        left[grown] = 0
        if chance[part].max() <= chance[peak]:  # and so is not the skirt of a higher one
            mass = chance[part].sum() * (view.cell / view.radius) ** 3
            evidence = [1, special.logit(min(chance[peak], 0.999)), np.log(mass)]
            adds = bool(chance[part] @ lacking[part] > 0)
            doubt = chance * grown / chance[peak]
            found.append(Suspect(adds, float(chance[peak]), doubt, np.array(evidence)))
    return found


def fix_of(suspect: Suspect, reading: Reading, logits: np.ndarray) -> Fix | None:
    """The voxels there that are likelier wrong than right, supposing that it is a mistake."""
    view = reading.view
    matrices, cells = view.lattice.spreading(), bounding_box(suspect.doubt)
    box = tuple(
        bounding_box(m[:, side].sum(axis=1))[0] for m, side in zip(matrices, cells, strict=True)
    )
    doubt = mapped(
        suspect.doubt[cells], [m[b, c] for m, b, c in zip(matrices, box, cells, strict=True)]
    )
    open_ = (view.given[box] != suspect.adds) & view.known[box]
    if suspect.adds and reading.others is not None:
        taken = open_ & reading.others[box]
        if taken[doubt > 0.5].sum() > open_[doubt > 0.5].sum() / 2:
            return None  # if that is a mistake, it is the other structure's leak
        open_ &= ~taken
    flipped = logits[box] if suspect.adds else -logits[box]
    voxels = open_ & (doubt > 0.08) & (flipped > special.logit(suspect.peak / 2))
    if not voxels.any():
        return None
    pieces = ndimage.label(voxels)[0]
    centre = np.unravel_index((doubt * voxels).argmax(), voxels.shape)
    kept = np.unique(pieces[voxels & (doubt > 0.5) | (pieces == pieces[centre])])
    voxels = np.isin(pieces, kept)
    tight, first = bounding_box(voxels, 1), [side.start for side in box]
    voxels = voxels[tight]
    starts = np.add(first, [side.start for side in tight])
    return Fix(tuple(map(slice, starts, starts + voxels.shape)), voxels, np.add(first, centre))


def kind_of(suspect: Suspect, fix: Fix, view: View) -> str:
    given = view.given[fix.box]
    if not suspect.adds:
        touching = ndimage.binary_dilation(fix.voxels) & given & ~fix.voxels
        is_apart = touching.sum() < 0.03 * fix.voxels.sum() ** (2 / 3)
        return mistakes.STRAY_PIECE if is_apart else mistakes.LEAK
    used, counts = np.flatnonzero(view.given.any(axis=(1, 2))), fix.voxels.sum(axis=(1, 2))
    indices = np.arange(len(counts)) + fix.box[0].start
    past = counts[(indices < used[0]) | (indices > used[-1])].sum()
    return mistakes.LOST_END if past > counts.sum() / 2 else mistakes.MISSED_PART
