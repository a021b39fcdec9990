"""What `sample_curves` returns: one set of samples, and all that is worked out from it."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ..errors import InputError
from ..words import level_in_words, size_in_words
from . import measuring
from .bands import band_values, merged
from .geometry import raster
from .inputs.stack import Stack, Window
from .paper.histograms import HistogramModel
from .samples import measures, review
from .samples.contour import SampledContour
from .samples.measures import Interval
from .samples.mistakes import Mistake, spoken
from .samples.review import AREA_LEVEL, SliceSummary
from .samples.sections import Section

Place = tuple[int, int]  # a label and a slice
Plane = tuple[int, Window, np.ndarray]  # some pixels of a slice


class CurveResult(ABC):
    """Points are in millimetres, LPS. `label` picks one structure; None takes them all.

    Images are on the input's grid or, if `cropped`, on the box that holds the result.
    """

    is_whole: bool  # the structures were sampled in 3D, and not slice by slice
    count: int  # of samples
    findings: Sequence[Mistake] = ()  # likeliest first
    is_checked = False  # a finished drawing was searched for mistakes
    converged = True

    def __init__(
        self, stack: Stack, notes: Sequence[str], exclusive: bool, source: sitk.Image | None
    ) -> None:
        self.stack = stack
        self.notes = list(notes)  # warnings to show the user
        self.exclusive = exclusive  # the structures were given as voxels, none of them in two
        self.source = source  # the input, which the stack may have been resampled from

    @property
    @abstractmethod
    def contours(self) -> Sequence[SampledContour]:
        """By label, then slice, then outermost first."""

    @property
    @abstractmethod
    def slices(self) -> list[SliceSummary]:
        """One summary for each structure and slice."""

    @abstractmethod
    def boundaries(self, sample: int, index: int, label: int | None = None) -> list[np.ndarray]:
        """One sample's curves on a slice, each shaped (n, d)."""

    @abstractmethod
    def outlines(self, index: int, label: int | None = None) -> list[np.ndarray]:
        """What was given on a slice, as curves."""

    @abstractmethod
    def likeliest(self, least_share: float) -> Iterator[tuple[int, str, np.ndarray]]:
        """The best curves, each with its label and its place in words, for every large mode."""

    @abstractmethod
    def suggested_pins(self, count: int = 1) -> np.ndarray:
        """Where a pin would remove the most doubt, best first, shaped (count, d)."""

    @abstractmethod
    def with_cluster(self, contour: int, cluster: int) -> "CurveResult":
        """The result with one contour cut down to one of its clusters, both by index."""

    @property
    @abstractmethod
    def _sections(self) -> Mapping[Place, Section]: ...

    @property
    @abstractmethod
    def _shares(self) -> Mapping[Place, tuple[Window, np.ndarray]]:
        """Each structure's probability on each slice."""

    @property
    @abstractmethod
    def _areas(self) -> Mapping[Place, np.ndarray]:
        """Each sample's, in mm²."""

    @abstractmethod
    def _best(self, place: Place) -> np.ndarray:
        """On its share's window: how strongly the best estimate claims a pixel, if over 0."""

    @property
    def axis(self) -> int:
        return self.stack.axis

    @cached_property
    def labels(self) -> list[int]:
        return sorted({label for label, _ in self._areas})

    @cached_property
    def curves(self) -> list[np.ndarray]:
        """Every sampled curve, each shaped (n, d), contour after contour."""
        return [curve for contour in self.contours for curve in contour.curves]

    @cached_property
    def probability(self) -> sitk.Image:
        return self.probability_image()

    def probability_image(self, label: int | None = None, cropped: bool = False) -> sitk.Image:
        """The probability of being inside, as float32."""
        return self._image(self._block(label), cropped)

    def bands(self, label: int | None = None, cropped: bool = False) -> sitk.Image:
        """A label image of `bands.BANDS`. Their coverage is a share of the boundary's length."""
        planes = ((i, w, band_values(share)) for i, w, share in self._planes(label))
        return self._image(self._gathered(planes, np.uint8, lambda *two: merged(two)), cropped)

    def region(self, level: float, label: int | None = None, cropped: bool = False) -> sitk.Image:
        """The mask where the probability is at least `level`."""
        least = np.float32(checked(level))
        if len(self._chosen(label)) > 1:
            return self._image((self._block(None) >= least).view(np.uint8), cropped)
        return self._mask(((i, w, share >= least) for i, w, share in self._planes(label)), cropped)

    def accepted(self, cropped: bool = False) -> sitk.Image:
        """A label image of the best estimate."""
        kind = np.min_scalar_type(self.labels[-1]).type
        planes = (
            (index, window, self._won((label, index)) * kind(label))
            for (label, index), (window, _) in self._shares.items()
        )
        return self._image(self._gathered(planes, kind, np.maximum), cropped)

    def _won(self, place: Place) -> np.ndarray:
        """On its share's window: where its claim is the strongest. A tie goes to the first."""
        window, claim = self._shares[place][0], self._best(place)
        won = claim > 0
        for label in self.labels:
            rival = label, place[1]
            if rival != place and rival in self._shares and window.meets(self._shares[rival][0]):
                other = self._shares[rival][0]
                both = window.overlap(other)
                own, theirs = claim[both.within(window)], self._best(rival)[both.within(other)]
                won[both.within(window)] &= own > theirs if rival < place else own >= theirs
        return won

    def segment(self, label: int, cropped: bool = False) -> sitk.Image:
        """The mask to keep of one structure. Those that were given apart stay apart."""
        kept = self._won if self.exclusive else lambda place: self._best(place) > 0
        return self._mask(((i, w, kept((label, i))) for i, w, _ in self._planes(label)), cropped)

    def sample(self, k: int, label: int | None = None, cropped: bool = False) -> sitk.Image:
        """Sample k, from 0, as a label image. Of structures that overlap, the last is on top."""
        if not (isinstance(k, int | np.integer) and 0 <= k < self.count):
            raise InputError(f"The samples are numbered from 0 to {self.count - 1}, not {k}.")
        kind, chosen = np.min_scalar_type(self.labels[-1]).type, self._chosen(label)
        planes = (
            (index, section.window, section.mask(k) * kind(value))
            for (value, index), section in self._sections.items()
            if value in chosen
        )
        return self._image(self._gathered(planes, kind, np.maximum), cropped)

    def margin(
        self, level: float = 0.9, label: int | None = None, cropped: bool = False
    ) -> sitk.Image:
        """A mask that holds that share of the samples whole, and little else."""
        sections = self._joined(label)
        held = measures.least_outlying(list(sections.values()), checked(level))
        return self._mask(((i, s.window, s.mask(*held)) for i, s in sections.items()), cropped)

    def bounds(self, level: float, label: int | None = None) -> list[np.ndarray]:
        """Where the probability crosses `level`, as polygons shaped (n, d)."""
        return [
            self.stack.to_world(self._window.to_plane(ring), index)
            for index, plane in enumerate(self._block(label), self._first)
            if plane.any()
            for ring in raster.trace(plane, checked(level) - 1e-6)
        ]

    def volume(self, level: float = 0.9, label: int | None = None) -> Interval:
        """In mm³, over the sampled slices."""
        chosen = self._chosen(label)
        areas = [areas for (value, _), areas in self._areas.items() if value in chosen]
        if len(chosen) > 1 and not self.exclusive:  # what two hold counts once
            areas = [section.areas * self.stack.pixel**2 for section in self._joined(None).values()]
        return Interval.of(np.sum(areas, axis=0) * self.stack.thickness, checked(level))

    def measure(
        self,
        image: sitk.Image,
        label: int | None = None,
        level: float = 0.9,
        *,
        dose: bool = False,
        thresholds: Sequence[float] = (),
        functions: Mapping[str, Callable[[sitk.Image, sitk.Image], float]] | None = None,
    ) -> dict[str, Any]:
        """`(estimate, low, high)` of "volume", "diameter", "mean", "max" and "min".

        Args:
            image: In the same space, on any grid.
            dose: Adds "Dmean", "D95", and "dvh", a `DoseVolumeHistogram`.
            thresholds: Doses; each adds its percentage of the volume, such as "V20".
            functions: By name. Each is given the image and one sample's mask on one grid.
        """
        sections = self._joined(label)
        gauge = measuring.Gauge(self.stack, sections, image, checked(level))
        found: dict[str, Any] = {"volume": self.volume(level, label), **gauge.usual()}
        if dose or len(thresholds):
            found |= {"Dmean": found["mean"], **gauge.doses(thresholds)}
        return found | gauge.custom(functions or {})

    def apply(self, finding: Mistake) -> "CurveResult":
        """The result with that fix made, and no longer in doubt. This one stays as it is."""
        return self._decide(finding, finding.adds)

    def skip(self, finding: Mistake) -> "CurveResult":
        """The result with that part left as it was drawn."""
        return self._decide(finding, not finding.adds)

    def _decide(self, finding: Mistake, inside: bool) -> "CurveResult":
        raise InputError("That finding is not one of this result's, or is already decided.")

    def table(self) -> list[dict[str, object]]:
        return review.table(self.slices)

    def summary(self, names: Mapping[int, str] | None = None) -> list[str]:
        """A sentence for each structure, as the panel and the command line show it."""
        names = names or {label: str(label) for label in self.labels}
        return [f"{spoken(name)}: {self._size_in_words(label)}" for label, name in names.items()]

    def uncertainty(self, label: int) -> float:
        """The boundary's standard deviation in its slices, in mm, as a mean along it."""
        rows = [row for row in self.slices if row.label == label and row.doubt > 0]
        lengths = sum(row.doubt / row.uncertainty for row in rows)
        return sum(row.doubt for row in rows) / lengths if rows else 0.0

    def checksum(self, label: int) -> int:
        """Of a structure's map and its place, so that a display can tell what has changed."""
        total = zlib.crc32(self.stack.world_of(np.zeros(3)).tobytes())
        for index, window, share in self._planes(label):
            total = zlib.crc32(repr((index, window)).encode() + share.tobytes(), total)
        return total

    def histograms(self, label: int | None = None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Intensities, and their densities inside and outside the result."""
        planes, inside, outside = self._planes(label), [], []
        # A dozen slices give the same curves as a hundred.
        for index, window, share in sorted(planes, key=lambda p: -p[2].sum())[
            :: len(planes) // 12 + 1
        ]:
            pixels = self.stack.read(index, window)
            inside.append(pixels[share >= min(0.5, share.max())])
            outside.append(pixels[ndimage.binary_erosion(share < 0.5, border_value=1)])
        model = HistogramModel.learn(np.concatenate(inside), np.concatenate(outside))
        return model.intensities, model.inside, model.outside

    def _size_in_words(self, label: int) -> str:
        rows = [row for row in self.slices if row.label == label]
        if not rows:
            return "not sampled, as it has no voxel here."
        is_flat = len(rows) == 1 and not self.is_whole
        size = rows[0].area if is_flat else self.volume(AREA_LEVEL, label)
        words = size_in_words(size.estimate, 2 if is_flat else 3, size[1:])
        words = words.replace("(", f"({level_in_words(AREA_LEVEL)} interval ")
        if not (is_flat or self.is_whole):
            words += f" on the {len(rows)} outlined slices alone"
        doubt = size_in_words(self.uncertainty(label))
        return f"{words}. The boundary is uncertain by {doubt}."

    def _chosen(self, label: int | None) -> list[int]:
        if label is not None and label not in self.labels:
            raise InputError(f"The result has no structure with label {label}.")
        return self.labels if label is None else [label]

    def _planes(self, label: int | None) -> list[Plane]:
        chosen = self._chosen(label)
        return [(index, *each) for (value, index), each in self._shares.items() if value in chosen]

    def _joined(self, label: int | None) -> dict[int, Section]:
        chosen = self._chosen(label)
        by_slice: dict[int, list[Section]] = {}
        for (value, index), section in self._sections.items():
            if value in chosen:
                by_slice.setdefault(index, []).append(section)
        return {index: Section.joining(sections) for index, sections in by_slice.items()}

    @cached_property
    def _window(self) -> Window:
        return Window.around([window for window, _ in self._shares.values()])

    @cached_property
    def _first(self) -> int:
        return min(index for _, index in self._areas)

    @property
    def _depth(self) -> int:
        return max(index for _, index in self._areas) - self._first + 1

    def _gathered(
        self, planes: Iterable[Plane], kind: type, join: Callable[..., np.ndarray]
    ) -> np.ndarray:
        block: np.ndarray = np.zeros((self._depth, *self._window.shape), kind)
        for index, window, values in planes:
            box = index - self._first, *window.within(self._window)
            block[box] = join(block[box], values)
        return block

    def _block(self, label: int | None) -> np.ndarray:
        def join(before: np.ndarray, share: np.ndarray) -> np.ndarray:
            return (
                np.minimum(before + share, 1) if self.exclusive else before + share * (1 - before)
            )

        return self._gathered(self._planes(label), np.float32, join)

    def _mask(self, planes: Iterable[Plane], cropped: bool) -> sitk.Image:
        return self._image(self._gathered(planes, np.uint8, np.maximum), cropped)

    def _image(self, block: np.ndarray, cropped: bool) -> sitk.Image:
        if cropped or self.source is None or self.source is self.stack.image:
            return self.stack.to_image(block, self._first, self._window, cropped)
        tilted = self._image(block, cropped=True)
        return sitk.Resample(tilted, self.source, interpolator=sitk.sitkNearestNeighbor)


def checked(level: float) -> float:
    if not 0 < level <= 1:
        raise InputError(f"A level must be above 0 and at most 1, such as 0.9, not {level}.")
    return level
