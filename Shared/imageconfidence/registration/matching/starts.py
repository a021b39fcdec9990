"""Where to start matching: the shifts and flips of the whole image, and which of them fits best."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import fft, ndimage

from ...progress import Tick
from ..pair import lattice
from .descriptors import Channels, Descriptor
from .fields import Field
from .scans import Scan
from .stages import SCHEDULES, Matcher

SEARCHED_PIXELS = 40_000
RIVAL = 0.7  # of the best score, from which a shift or a flip is matched in earnest
MOST_RIVALS = 2
VALLEY = 0.85  # of a rival's score; without such a dip it is only a ridge of the same peak
NEAR = 8  # pixels; the first stage finds as much from either start
SIGNIFICANT = 3.0  # standard errors between two starts' fits
CLEARLY_BETTER = 1.1  # than the best fit without a flip
REPEATED = 0.65  # of all that fits, the share that fits in two places
DISSENT = 5  # an odd power of the vote: signed channels are strong, so a minority must quieten them
TRIALS = {2: ("coarse", "half", "last"), 3: ("coarse", "half")}


@dataclass(frozen=True)
class Start:
    shift: np.ndarray  # what the registered image shows at p lies near p + shift in the fixed one
    polarity: float  # see `Descriptor`
    flips: int = 0  # how many axes must be reversed for the images to fit
    period: float = 0.0  # pixels to another shift that fits as well, if there is one

    @property
    def agreement(self) -> float:
        """The lead of one sign in the cells' vote, from 0 to 1."""
        return abs(self.polarity) ** (1 / DISSENT)


@dataclass(frozen=True)
class _Trial:
    shift: np.ndarray
    axes: tuple[int, ...]
    field: Field
    fit: np.ndarray  # per cell of the fixed image
    seen: np.ndarray

    def lead(self, other: "_Trial") -> tuple[float, float]:
        """How much better it fits where both are in view: in standard errors, and as a ratio."""
        seen = self.seen & other.seen
        gains = lattice.pool((self.fit - other.fit) * seen, 3)
        ratio = self.fit[seen].sum() / max(other.fit[seen].sum(), 1e-6)
        return float(gains.sum() / (np.linalg.norm(gains) + 1e-6)), float(ratio)

    def is_repeated_by(self, other: "_Trial") -> bool:
        """The same cells fit as well elsewhere. Where organs slide, each start fits other cells."""
        fits = np.maximum([self.fit, other.fit], 0) * (self.seen & other.seen)
        apart = np.linalg.norm(self.field.values - other.field.values, axis=0) > NEAR / 2
        twice = fits.min(axis=0)[apart].sum() > REPEATED * fits.max(axis=0).sum()
        return bool(twice) and self.lead(other)[0] < SIGNIFICANT


def find_start(registered: Scan, fixed: Scan, tick: Tick) -> Start:
    search = _Search(registered, fixed, tick)
    shifts, flip = search.rival_shifts(), search.best_flip()
    polarity = _polarity(registered, fixed, shifts[0], tick)
    if len(shifts) == 1 and flip is None:
        return Start(shifts[0], polarity)
    descriptor = Descriptor(polarity)
    trials = [_tried(registered, fixed, descriptor, shift, (), tick) for shift in shifts]
    best = trials[0]
    for trial in trials[1:]:
        best = trial if trial.lead(best)[0] > SIGNIFICANT else best
    if flip is not None:
        errors, ratio = _tried(registered, fixed, descriptor, *flip, tick).lead(best)
        if errors > SIGNIFICANT and ratio > CLEARLY_BETTER:
            return Start(best.shift, polarity, flips=len(flip[1]))
    for trial in trials:
        if best.is_repeated_by(trial) and search.are_two_peaks(best.shift, trial.shift):
            period = float(np.linalg.norm(trial.shift - best.shift))
            return Start(best.shift, polarity, period=period)
    return Start(best.shift, polarity)


def _polarity(registered: Scan, fixed: Scan, shift: np.ndarray, tick: Tick) -> float:
    """Cells vote by their best fit of either sign: T1 and T2 agree at the skull, not in it."""
    d = len(shift)
    stage, signed = SCHEDULES[d].half._replace(radius=3), Descriptor(unsigned=False)
    scores = Matcher(registered, fixed, signed).scores(stage, Field.uniform(shift), tick)
    scores = lattice.smooth(scores, 1.0, d).reshape(-1, *scores.shape[d:])
    same, opposite = scores.max(axis=0), -scores.min(axis=0)
    votes = np.maximum(same, opposite) ** 4 * (same - opposite)
    return float(votes.sum() / (np.abs(votes).sum() + 1e-12)) ** DISSENT


def _tried(
    registered: Scan,
    fixed: Scan,
    descriptor: Descriptor,
    shift: np.ndarray,
    axes: tuple[int, ...],
    tick: Tick,
) -> _Trial:
    """A short match that cannot stray far from its start."""
    d, found = len(shift), Field.uniform(-shift)
    matcher = Matcher(fixed, registered.flipped(axes), descriptor)
    for name in TRIALS[d]:
        stage = getattr(SCHEDULES[d], name)
        measured = matcher.run(stage._replace(radius=min(stage.radius, 2)), found, tick)
        found = measured.field
    known = matcher.target.shrunk(stage.shrink).warped(found, tick).known
    seen = lattice.pool(known, stage.block) > 0.9
    return _Trial(shift, axes, found, measured.similarity, seen)


class _Search:
    """The correlation of the whole images at every shift, by Fourier transform."""

    def __init__(self, registered: Scan, fixed: Scan, tick: Tick) -> None:
        d, self._tick = fixed.values.ndim, tick
        self._shrink = max(round((fixed.values.size / SEARCHED_PIXELS) ** (1 / d)), 2)
        self._registered, small = registered, fixed.shrunk(self._shrink)
        self._reach = np.array(small.values.shape) * 2 // 5
        self._size = [fft.next_fast_len(n, True) for n in small.values.shape + self._reach]
        self._fixed = self._spectra([*Descriptor().of_target(small, tick), small.known])
        signed, unsigned = self._scores(())
        top = np.argmax(np.abs(signed) + unsigned)
        self._polarity = float(np.clip(signed.flat[top] / max(unsigned.flat[top], 1e-6), -1, 1))
        self._map = self._polarity * signed + unsigned

    def rival_shifts(self) -> list[np.ndarray]:
        """The best shifts, least first. If all are far, no shift at all comes before them."""
        scores = self._map
        is_peak = (scores == ndimage.maximum_filter(scores, 3)) & (scores >= RIVAL * scores.max())
        places = np.argwhere(is_peak)[np.argsort(-scores[is_peak], kind="stable")]
        shifts: list[np.ndarray] = []
        for shift in (places[:50] - self._reach) * self._shrink if scores.max() > 0 else ():
            if all(np.linalg.norm(shift - other) > NEAR for other in shifts):
                shifts.append(shift)
        shifts = sorted(shifts[: MOST_RIVALS + 1], key=lambda shift: float(np.linalg.norm(shift)))
        if not shifts or np.linalg.norm(shifts[0]) > NEAR:
            shifts.insert(0, np.zeros(scores.ndim))
        return shifts

    def best_flip(self) -> tuple[np.ndarray, tuple[int, ...]] | None:
        """The shift and the axes of the best mirror image or half turn, if it is a rival."""
        d, best, found = self._map.ndim, RIVAL * max(self._map.max(), 0), None
        for axes in (axes for count in range(d) for axes in combinations(range(d), count + 1)):
            signed, unsigned = self._scores(axes)
            scores = self._polarity * signed + unsigned
            if scores.max() > best:
                place = np.unravel_index(scores.argmax(), scores.shape)
                best, found = scores.max(), ((place - self._reach) * self._shrink, axes)
        return found

    def are_two_peaks(self, first: np.ndarray, second: np.ndarray) -> bool:
        line = np.linspace(first, second, 21) / self._shrink + self._reach
        scores = ndimage.map_coordinates(self._map, line.T, order=1)
        lower = min(scores[0], scores[-1])
        return bool(lower >= RIVAL * self._map.max() and scores.min() < VALLEY * lower)

    def _scores(self, axes: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
        """Of the signed and of the unsigned channels, in proportion to their noise."""
        small = self._registered.shrunk(self._shrink).flipped(axes)
        spectra = self._spectra([*Descriptor().of_target(small, self._tick), small.known])
        products = spectra.conj() * self._fixed
        groups = np.add.reduceat(products, [0, small.values.ndim + 1, len(products) - 1])
        window = np.ix_(*(np.arange(-reach, reach + 1) for reach in self._reach))
        signed, unsigned, overlap = fft.irfftn(groups, self._size)[:, *window]
        noise = np.sqrt(np.maximum(overlap, 0.25 * overlap.max() + 1))
        return signed / noise, unsigned / noise

    def _spectra(self, channels: Channels) -> np.ndarray:
        self._tick()
        return fft.rfftn(np.array(channels, np.float32), self._size)
