"""What `sample_curves` returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ..errors import InputError
from .bands import band_values, merged
from .geometry import raster
from .inputs.stack import Stack, Window
from .paper.histograms import HistogramModel
from .samples import measures, review
from .samples.contour import SampledContour
from .samples.measures import Interval
from .samples.review import AREA_LEVEL, SliceSummary

_BORDER = 2  # pixels round the samples, in a cropped image


@dataclass(frozen=True)
class CurveResult:
    """Points are in millimetres, LPS. `label` picks one structure; None takes them all.

    Images are on the input's grid or, if `cropped`, on the box that holds the result.
    """

    stack: Stack
    contours: Sequence[SampledContour]  # by label, then slice, then outermost first
    seed: int = 0
    input_notes: Sequence[str] = ()
    exclusive: bool = True  # the structures were given as voxels, none of them in two
    source: sitk.Image | None = None  # the input, which the stack may have been resampled from

    @property
    def axis(self) -> int:
        return self.stack.axis

    @property
    def labels(self) -> list[int]:
        return sorted({contour.label for contour in self.contours})

    @property
    def converged(self) -> bool:
        return all(contour.convergence.converged for contour in self.contours)

    @property
    def notes(self) -> list[str]:
        """Warnings to show the user."""
        stuck = sorted({c.index for c in self.contours if not c.convergence.converged})
        warning = (
            f"The chains did not converge on slice {', '.join(map(str, stuck))}, so the bands "
            "there are approximate; a pin, or choosing a cluster, usually settles it."
        )
        return [*self.input_notes, *([warning] if stuck else [])]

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
        each = (band_values(self._block(value)) for value in self._chosen(label))
        return self._image(merged(each), cropped)

    def region(self, level: float, label: int | None = None, cropped: bool = False) -> sitk.Image:
        """The mask where the probability is at least `level`."""
        inside = self._block(label) >= np.float32(_checked(level))
        return self._image(inside.astype(np.uint8), cropped)

    def accepted(self, cropped: bool = False) -> sitk.Image:
        """A label image of the likeliest structure, where any is more likely than none."""
        return self._image(self._accepted, cropped)

    @cached_property
    def _accepted(self) -> np.ndarray:
        labels = np.zeros((self._depth, *self._window.shape), np.min_scalar_type(self.labels[-1]))
        best = np.zeros(labels.shape, np.float32)
        for (label, index), (window, share) in self._shares.items():
            box = (index - self._first, *window.within(self._window))
            labels[box][share > best[box]] = label
            best[box] = np.maximum(best[box], share)
        labels[(self._block(None) if self.exclusive else best) < 0.5] = 0
        return labels

    def segment(self, label: int, cropped: bool = False) -> sitk.Image:
        """The mask to keep of one structure. Those that were given apart stay apart."""
        self._chosen(label)
        if not self.exclusive:
            return self.region(0.5, label, cropped)
        return self._image((self._accepted == label).view(np.uint8), cropped)

    def bounds(self, level: float, label: int | None = None) -> list[np.ndarray]:
        """Where the probability crosses `level`, as polygons shaped (n, d)."""
        return [
            self.stack.to_world(self._window.to_plane(ring), index)
            for index, plane in enumerate(self._block(label), self._first)
            for ring in raster.trace(plane, _checked(level) - 1e-6)
        ]

    def volume(self, level: float = 0.9, label: int | None = None) -> Interval:
        """In mm³, over the sampled slices."""
        # Structures are added rank by rank, since one reader's errors in them may well agree.
        totals = [np.sort(np.sum([*self._areas[k].values()], axis=0)) for k in self._chosen(label)]
        return Interval.of(np.sum(totals, axis=0) * self.stack.thickness, _checked(level))

    @cached_property
    def slices(self) -> list[SliceSummary]:
        """One summary for each structure and slice."""
        return review.summarise(self._groups, self._areas)

    def table(self) -> list[dict[str, object]]:
        return [summary.row() for summary in self.slices]

    def summary(self, names: Mapping[int, str] | None = None) -> list[str]:
        """A sentence for each structure, as the panel and the command line show it."""
        names = names or {label: str(label) for label in self.labels}
        return [
            f"{'Structure ' * name.isdigit()}{name}: {self._size_in_words(label)}"
            for label, name in names.items()
        ]

    def suggested_pins(self, count: int = 1) -> np.ndarray:
        """Where a pin would remove the most doubt, best first, shaped (count, d)."""
        return review.best_pins(self.contours, count)

    def histograms(self, label: int | None = None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Intensities, and their densities inside and outside the result."""
        inside, outside = [], []
        chosen = self._chosen(label)
        for (value, index), (window, share) in self._shares.items():
            if value in chosen:
                pixels = self.stack.read(index, window)
                inside.append(pixels[share >= 0.5])
                outside.append(pixels[ndimage.binary_erosion(share < 0.5, border_value=1)])
        model = HistogramModel.learn(np.concatenate(inside), np.concatenate(outside))
        return model.intensities, model.inside, model.outside

    def with_cluster(self, contour: int, cluster: int) -> "CurveResult":
        """The result with one contour cut down to one of its clusters, both by index."""
        contours = list(self.contours)
        contours[contour] = contours[contour].subset(contours[contour].clusters[cluster].members)
        return replace(self, contours=contours)

    def _size_in_words(self, label: int) -> str:
        rows = [row for row in self.slices if row.label == label]
        if not rows:
            return "not sampled, as it has no voxel here."
        size, unit = np.array(rows[0].area), "mm²"
        if len(rows) > 1:
            size, unit = (
                np.array(self.volume(AREA_LEVEL, label)) / 1000,
                f"ml in {len(rows)} slices",
            )
        estimate, low, high = map(_in_figures, size)
        uncertainty = _in_figures(sum(row.uncertainty for row in rows) / len(rows), 2)
        return (
            f"{estimate} {unit}, {AREA_LEVEL:.0%} interval {low} to {high}. "
            f"The boundary is uncertain by {uncertainty} mm."
        )

    def _chosen(self, label: int | None) -> list[int]:
        if label is not None and label not in self.labels:
            raise InputError(f"The result has no structure with label {label}.")
        return self.labels if label is None else [label]

    @cached_property
    def _groups(self) -> dict[tuple[int, int], list[SampledContour]]:
        groups: dict[tuple[int, int], list[SampledContour]] = {}
        for contour in self.contours:
            groups.setdefault(contour.ring.place, []).append(contour)
        return groups

    @cached_property
    def _areas(self) -> dict[int, dict[int, np.ndarray]]:
        return {
            # Seeded by place, as Slicer and a file may number the same segments differently.
            label: measures.joint_areas(
                [c for c in self.contours if c.label == label], [self.seed, place]
            )
            for place, label in enumerate(self.labels, 1)
        }

    @cached_property
    def _shares(self) -> dict[tuple[int, int], tuple[Window, np.ndarray]]:
        """Each structure's probability on each slice."""
        shares = {}
        for key, group in self._groups.items():
            window = self._around(group)
            share = np.zeros(window.shape, np.float32)
            for contour in group:
                own = self._around([contour])
                inside = raster.inside_share(own.to_pixels(contour.points), own.shape)
                share[own.within(window)] += -inside if contour.is_hole else inside
            shares[key] = window, share.clip(0, 1) * np.float32(group[0].ring.presence)
        return shares

    def _around(self, contours: Sequence[SampledContour]) -> Window:
        corners = np.concatenate([contour.corners for contour in contours])
        return self.stack.window(corners, _BORDER * max(self.stack.spacing))

    @cached_property
    def _window(self) -> Window:
        return self._around(self.contours)

    @cached_property
    def _first(self) -> int:
        return min(contour.index for contour in self.contours)

    @property
    def _depth(self) -> int:
        return max(contour.index for contour in self.contours) - self._first + 1

    def _block(self, label: int | None) -> np.ndarray:
        block = np.zeros((self._depth, *self._window.shape), np.float32)
        chosen = self._chosen(label)
        for (value, index), (window, share) in self._shares.items():
            if value in chosen:
                part = block[index - self._first][window.within(self._window)]
                part += np.minimum(share, 1 - part) if self.exclusive else share * (1 - part)
        return block

    def _image(self, block: np.ndarray, cropped: bool) -> sitk.Image:
        if cropped or self.source is None or self.source is self.stack.image:
            return self.stack.to_image(block, self._first, self._window, cropped)
        tilted = self._image(block, cropped=True)
        return sitk.Resample(tilted, self.source, interpolator=sitk.sitkNearestNeighbor)


def _checked(level: float) -> float:
    if not 0 < level <= 1:
        raise InputError(f"A level must be above 0 and at most 1, such as 0.9, not {level}.")
    return level


def _in_figures(value: float, figures: int = 3) -> str:
    """At least so many significant figures, and never an exponent."""
    decimals = figures - 1 - int(np.floor(np.log10(value))) if value > 0 else 0
    return f"{value:,.{max(decimals, 0)}f}"
