"""What is shown of a run, worked out in advance so that the main thread only has to copy it."""

from dataclasses import dataclass, replace

import numpy as np
import SimpleITK as sitk

from imageconfidence import CurveResult
from imageconfidence.curves.defaults import SUGGESTED_PINS
from imageconfidence.curves.result import SliceSummary
from imageconfidence.progress import Progress
from ImageConfidenceLib.Messages import tr as _
from ImageConfidenceLib.Nodes.Coordinates import toRas
from ImageConfidenceLib.Nodes.Voxels import Voxels
from ImageConfidenceLib.Outputs.Plots import Plot, Series
from ImageConfidenceLib.Outputs.Records import Record
from ImageConfidenceLib.Outputs.Tables import POSITION, columnsOf

from .Request import Structure
from .Sampling import Sampled

REVIEW_RANK = "Review rank"
LEADING_COLUMNS = ("Slice", "Uncertainty (mm)", REVIEW_RANK)  # which a narrow panel shows


@dataclass(frozen=True)
class Region:
    name: str
    colour: tuple[float, ...]
    mask: Voxels
    acceptAs: str = ""  # the segment's name once accepted; empty for the inner and outer regions


@dataclass(frozen=True)
class DisplayData:
    sampled: Sampled
    result: CurveResult  # the sampled result, cut down to the chosen modes
    modes: dict[int, int]  # contour to cluster
    bands: sitk.Image
    probability: sitk.Image
    regions: list[Region]
    suggestedPins: np.ndarray
    table: dict[str, list[object]]
    plots: dict[str, Plot]
    summary: list[str]

    @property
    def record(self) -> Record:
        return {**self.sampled.request.record, "modes": list(self.modes.items())}


def prepareDisplay(
    sampled: Sampled, progress: Progress, modes: dict[int, int] | None = None
) -> DisplayData:
    result, modes = sampled.result, modes or {}
    for number, cluster in modes.items():
        result = result.with_cluster(number, cluster)
    structures = {label: sampled.request.structures[label - 1] for label in result.labels}
    level, regions = sampled.request.settings.level, []
    summary = result.summary({n: s.name for n, s in enumerate(sampled.request.structures, 1)})
    for label, structure in structures.items():
        progress(1.0, _("Drawing the bands"))
        outer, inner = (_region(result, label, structure, p) for p in (1 - level, level))
        best = _mask(result.segment(label, cropped=True))
        name = structure.name
        regions += [outer, Region(f"{name}, best", structure.colour, best, name), inner]
        if structure.curves and any(c.is_hole and c.label == label for c in result.contours):
            note = _("A curve of {name} lies inside another, so it is taken for a hole.")
            summary.append(note.format(name=name))
        if inner.mask.array.size == 0:
            note = _("No voxel of {name} reaches {level:.0%}, so that region is empty.")
            summary.append(note.format(name=name, level=level))
    # Cached on the contours, for the slice whose modes the panel lists first.
    first = min(result.slices, key=lambda row: row.review_rank)
    for contour in sampled.result.contours:
        if contour.index == first.index:
            len(contour.clusters)
    return DisplayData(
        sampled,
        result,
        modes,
        result.bands(cropped=True),
        result.probability_image(cropped=True),
        regions,
        result.suggested_pins(SUGGESTED_PINS),
        columnsOf([_row(row, structures[row.label]) for row in result.slices]),
        {"histograms": _histograms(result, structures), "slices": _slices(result, structures)},
        [*summary, *sampled.notes, *result.notes],
    )


def _mask(region: sitk.Image) -> Voxels:
    return replace(Voxels.fromImage(region), label=1).trimmed()


def _region(result: CurveResult, label: int, structure: Structure, probability: float) -> Region:
    mask = _mask(result.region(probability, label, cropped=True))
    colour = tuple(np.array(structure.colour) * (0.5 + probability / 2))
    return Region(f"{structure.name}, at least {probability:.0%}", colour, mask)


def _row(summary: SliceSummary, structure: Structure) -> dict[str, object]:
    row = {"Structure": structure.name, **dict.fromkeys(LEADING_COLUMNS), **summary.row()}
    del row["Label"]
    return row | dict(zip(POSITION, toRas(summary.suggested_pin).round(2), strict=True))


def _histograms(result: CurveResult, structures: dict[int, Structure]) -> Plot:
    series = []
    for label, structure in structures.items():
        intensities, inside, outside = result.histograms(label)
        name, colour = structure.name, np.array(structure.colour)
        series += [
            Series(_("Inside {name}").format(name=name), intensities, inside, colour.tolist()),
            Series(
                _("Outside {name}").format(name=name), intensities, outside, (0.4 * colour).tolist()
            ),
        ]
    return Plot(_("Class histograms"), _("Intensity"), _("Density"), series)


def _slices(result: CurveResult, structures: dict[int, Structure]) -> Plot:
    series = []
    for label, structure in structures.items():
        rows = [row for row in result.slices if row.label == label]
        numbers, widths = [r.index for r in rows], [r.uncertainty for r in rows]
        # A series is a node, and must not take the name of the user's curve.
        name = _("Boundary of {name}").format(name=structure.name)
        series.append(Series(name, numbers, widths, structure.colour, markers=True))
    titles = _("Uncertainty per slice"), _("Slice"), _("Boundary uncertainty (mm)")
    return Plot(*titles, series, legend=len(series) > 1)
