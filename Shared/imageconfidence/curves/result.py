"""What `sample_curves` returns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ..errors import InputError
from .bands import band_values
from .geometry import raster
from .inputs.stack import Stack, Window
from .paper.histograms import HistogramModel
from .samples import measures, review
from .samples.contour import SampledContour
from .samples.measures import Interval

_BORDER = 2  # pixels round the samples, in a cropped image


@dataclass(frozen=True)
class CurveResult:
    stack: Stack
    contours: Sequence[SampledContour]  # by label, then slice, then outermost first
    seed: int = 0
    input_notes: Sequence[str] = ()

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
        stuck = sorted({c.index for c in self.contours if not c.convergence.converged})
        warning = (
            f"The chains did not converge on slice {', '.join(map(str, stuck))}, so the bands "
            "there are approximate; a pin, or choosing a cluster, usually settles it."
        )
        return [*self.input_notes, *([warning] if stuck else [])]

    @cached_property
    def curves(self) -> list[np.ndarray]:
        return [curve for contour in self.contours for curve in contour.curves]

    @cached_property
    def probability(self) -> sitk.Image:
        return self.probability_image()

    def probability_image(self, label: int | None = None, cropped: bool = False) -> sitk.Image:
        return self._image(self._block(label), cropped)

    def bands(self, label: int | None = None, cropped: bool = False) -> sitk.Image:
        return self._image(band_values(self._block(label)), cropped)

    def region(self, level: float, label: int | None = None, cropped: bool = False) -> sitk.Image:
        inside = self._block(label) >= np.float32(_checked(level))
        return self._image(inside.astype(np.uint8), cropped)

    def accepted(self, cropped: bool = False) -> sitk.Image:
        labels = np.zeros((self._depth, *self._window.shape), np.min_scalar_type(self.labels[-1]))
        best = np.full(labels.shape, np.nextafter(np.float32(0.5), np.float32(0)))
        for (label, index), (window, share) in self._shares.items():
            box = (index - self._first, *window.within(self._window))
            labels[box][share > best[box]] = label
            best[box] = np.maximum(best[box], share)
        return self._image(labels, cropped)

    def bounds(self, level: float, label: int | None = None) -> list[np.ndarray]:
        return [
            self.stack.to_world(self._window.to_plane(ring), index)
            for index, plane in enumerate(self._block(label), self._first)
            for ring in raster.trace(plane, _checked(level) - 1e-6)
        ]

    def volume(self, level: float = 0.9, label: int | None = None) -> Interval:
        # Structures are added rank by rank, since one reader's errors in them may well agree.
        totals = [np.sort(np.sum([*self._areas[k].values()], axis=0)) for k in self._chosen(label)]
        return Interval.of(np.sum(totals, axis=0) * self.stack.thickness, _checked(level))

    @cached_property
    def slices(self) -> list[review.SliceSummary]:
        return review.summarise(self._groups, self._areas)

    def table(self) -> list[dict[str, object]]:
        return [summary.row() for summary in self.slices]

    def suggested_pins(self, count: int = 1) -> np.ndarray:
        return review.best_pins(self.contours, count)

    def histograms(self, label: int | None = None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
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
        contours = list(self.contours)
        contours[contour] = contours[contour].subset(contours[contour].clusters[cluster].members)
        return replace(self, contours=contours)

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
            label: measures.joint_areas([c for c in self.contours if c.label == label], self.seed)
            for label in self.labels
        }

    @cached_property
    def _shares(self) -> dict[tuple[int, int], tuple[Window, np.ndarray]]:
        """Each structure's probability on each slice. Its contours there are independent."""
        shares = {}
        for key, group in self._groups.items():
            window = self._around(group)
            share = np.zeros(window.shape, np.float32)
            for contour in group:
                own = self._around([contour])
                inside = raster.inside_share(own.to_pixels(contour.points), own.shape)
                part = share[own.within(window)]
                part += inside * (-part if contour.is_hole else 1 - part)
            shares[key] = window, share * np.float32(group[0].ring.presence)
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
                part += share * (1 - part)
        return block

    def _image(self, block: np.ndarray, cropped: bool) -> sitk.Image:
        return self.stack.to_image(block, self._first, self._window, cropped)


def _checked(level: float) -> float:
    if not 0 < level <= 1:
        raise InputError(f"A level must be above 0 and at most 1, such as 0.9, not {level}.")
    return level
