"""The image far around an outline, on a coarse grid that is turned and scaled to fit it."""

import numpy as np
from scipy import ndimage, special

from ..geometry import polygons, raster
from ..inputs.problem import ContourProblem
from ..inputs.rings import Ring
from ..inputs.stack import Stack
from . import unet
from .network import Weights

SHAPE = (48, 96)
CELLS_PER_RADIUS = 8
_MIDDLE = complex(SHAPE[1] - 1, SHAPE[0] - 1) / 2
_CELLS = np.arange(SHAPE[1]) + 1j * np.arange(SHAPE[0])[:, None]
_BINS = 32
FLIPS = [np.s_[..., ::rows, ::columns, :] for rows in (1, -1) for columns in (1, -1)]
NAMES = ("grey", "squeezed", "inside_odds", "depth")  # of the channels


class Surroundings:
    def __init__(self, stack: Stack, ring: Ring) -> None:
        even = polygons.resample(ring.polygon, 128)
        self._centre = even.mean()
        longest = polygons.long_axis(even - self._centre)
        turned = (even - self._centre) / longest
        radius = polygons.radius(even)
        radius = max(radius, abs(turned.real).max() / 4.5, abs(turned.imag).max() / 2.5)
        self._step = longest * radius / CELLS_PER_RADIUS
        self.points = self.to_plane(_CELLS)
        inside = raster.mask_of(self.to_cells(even), SHAPE)
        # In radii from the outline.
        self.distance = raster.signed_distance(inside, (1, 1)) / CELLS_PER_RADIUS
        self._grey = stack.values_at(ring.index, self.points, 0.45 * abs(self._step), order=1)

    def to_plane(self, cells: np.ndarray) -> np.ndarray:
        return self._centre + (cells - _MIDDLE) * self._step

    def to_cells(self, points: np.ndarray) -> np.ndarray:
        return (points - self._centre) / self._step + _MIDDLE

    def features(self) -> np.ndarray:
        """Shaped (row, column, channel), and the same for any scale or sign of the grey values."""
        distance = self.distance
        inner, around = distance <= max(-0.1, distance.min()), (distance > 0.1) & (distance < 1)
        low, median, high = np.quantile(self._grey[inner], [0.2, 0.5, 0.8])
        spread = self._grey[distance < 1].std() + 1e-30
        grey = self._grey - median
        grey /= np.copysign(spread, grey[around].mean())
        squeezed = np.arcsinh(grey / (1.5 * ((high - low) / 2 / spread + 0.05)))
        place = np.clip((squeezed + 4) / 8, 0, 1) * (_BINS - 1)
        ratio = np.log(_histogram(place[inner]) / _histogram(place[around]))
        likeness = np.interp(place, np.arange(_BINS), ratio)
        depth = np.arcsinh(4 * distance) / 2 - 0.5
        maps = {
            "grey": np.tanh(grey / 2) * 1.5,
            "squeezed": squeezed / 1.5,
            "inside_odds": likeness / 1.5,
            "depth": depth,
        }
        return np.stack([maps[name] for name in NAMES], axis=-1, dtype=np.float32)


class ExtentMap(Surroundings):
    """With the extent net's answer. All four flips vote, so none is preferred."""

    def __init__(self, problem: ContourProblem, net: Weights) -> None:
        super().__init__(problem.stack, problem.ring)
        features = self.features()
        votes = unet.UNetPass(net, np.array([features[flip] for flip in FLIPS])).logits[..., None]
        self.logits = np.mean([v[flip][..., 0] for v, flip in zip(votes, FLIPS, strict=True)], 0)

    def at(self, points: np.ndarray) -> np.ndarray:
        """The probability of being inside."""
        return special.expit(raster.values_at(self.logits, self.to_cells(points)))


def _histogram(places: np.ndarray) -> np.ndarray:
    counts = np.bincount(np.rint(places).astype(int), minlength=_BINS)
    return ndimage.gaussian_filter1d(counts / len(places), 1) + 0.004
