"""What is shown of a result, worked out in advance so that the main thread only has to copy it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import call
from typing import Any, NamedTuple

import numpy as np
import SimpleITK as sitk
import vtk

from imageconfidence import CurveResult
from imageconfidence.curves import summaries
from imageconfidence.curves.defaults import SUGGESTED_PINS
from imageconfidence.grids import VoxelGrid
from imageconfidence.progress import Progress, part, silent
from imageconfidence.reports import Plot, Series
from imageconfidence.threads import on_all_cores
from imageconfidence.words import level_in_words, rounded

from ..Messages import tr as _
from ..Nodes.Coordinates import toRas
from ..Nodes.Voxels import Voxels
from ..Outputs.Tables import POSITION, Columns, columnsOf
from .Surface import doubtSurface, joined

REVIEW_RANK = "Review rank"
LEADING_COLUMNS = ("Slice", "Uncertainty (mm)", REVIEW_RANK)  # which a narrow panel shows
MOST_SENTENCES = 2  # more structures than this are left to their table


class Look(NamedTuple):
    name: str
    colour: tuple[float, ...]


@dataclass(frozen=True)
class Region:
    name: str
    colour: tuple[float, ...]
    mask: Voxels
    acceptAs: str = ""  # the segment's name once accepted; empty for the inner and outer regions


@dataclass(frozen=True)
class Part:
    """One structure's share of the display."""

    checksum: object  # of its samples, and of how it is shown
    regions: list[Region]
    surface: vtk.vtkPolyData | None
    histograms: list[Series]


@dataclass(frozen=True)
class Shown:
    result: CurveResult
    looks: Mapping[int, Look]  # by label
    volumeName: str
    grid: VoxelGrid  # the volume's
    bands: sitk.Image
    probability: sitk.Image
    parts: dict[int, Part]
    surface: vtk.vtkPolyData | None
    suggestedPins: np.ndarray
    table: dict[str, list[object]]
    structures: Columns
    findings: Columns
    plots: dict[str, Plot]
    summary: list[str]

    @property
    def names(self) -> dict[int, str]:
        return {label: look.name for label, look in self.looks.items()}

    @property
    def colours(self) -> dict[int, tuple[float, ...]]:
        return {label: look.colour for label, look in self.looks.items()}

    @property
    def regions(self) -> list[Region]:
        return [region for part in self.parts.values() for region in part.regions]


def prepare(
    result: CurveResult,
    looks: Mapping[int, Look],
    volumeName: str,
    grid: VoxelGrid,
    level: float,
    progress: Progress,
    earlier: Shown | None = None,
) -> Shown:
    """The nested regions enclose `level` and 1 - `level`. Unchanged parts come from `earlier`."""
    names = {label: look.name for label, look in looks.items()}

    def partOf(label: int) -> Part:
        checksum = result.checksum(label), looks[label], level
        before = earlier.parts.get(label) if earlier else None
        return before if before and before.checksum == checksum else _part(result, label, checksum)

    jobs: list[Callable[[], Any]] = [
        *(partial(partOf, label) for label in result.labels),
        partial(result.bands, cropped=True),
        partial(result.probability_image, cropped=True),
    ]
    *found, bands, probability = on_all_cores(
        call, jobs, part(progress, 1, 1), _("Drawing the bands")
    )
    parts: dict[int, Part] = dict(zip(result.labels, found, strict=True))
    surfaces = [each.surface for each in parts.values() if each.surface]
    colours = {label: look.colour for label, look in looks.items()}
    series = [line for each in parts.values() for line in each.histograms]
    findings = summaries.readable(summaries.finding_rows(result, names))
    return Shown(
        result,
        looks,
        volumeName,
        grid,
        bands,
        probability,
        parts,
        joined(surfaces) if surfaces else None,
        result.suggested_pins(SUGGESTED_PINS),
        _table(result, names),
        columnsOf(summaries.readable(summaries.structure_rows(result, names))),
        columnsOf(findings) | _places([finding.position for finding in result.findings]),
        {
            "histograms": Plot(_("Class histograms"), _("Intensity"), _("Density"), series),
            "slices": summaries.slice_plot(result, names, colours),
        },
        _summary(result, names, parts, level),
    )


def maskOf(region: sitk.Image) -> Voxels:
    return replace(Voxels.fromImage(region), label=1).trimmed()


def _part(result: CurveResult, label: int, checksum: tuple[int, Look, float]) -> Part:
    _samples, (name, colour), level = checksum

    def regionOf(probability: float) -> Region:
        return Region(
            f"{name}, at least {level_in_words(probability)}",
            tuple(np.array(colour) * (0.5 + probability / 2)),
            maskOf(result.region(probability, label, cropped=True)),
        )

    def regionsOf() -> list[Region]:
        best = Region(f"{name}, best", colour, maskOf(result.segment(label, cropped=True)), name)
        return [regionOf(1 - level), best, regionOf(level)]

    def surfaceOf() -> vtk.vtkPolyData | None:
        return doubtSurface(result.probability_image(label, True)) if result.is_whole else None

    jobs: list[Callable[[], Any]] = [surfaceOf, regionsOf, partial(result.histograms, label)]
    surface, regions, (intensities, inside, outside) = on_all_cores(call, jobs, silent, "")
    histograms = [
        Series(_("Inside {name}").format(name=name), intensities, inside, colour),
        Series(
            _("Outside {name}").format(name=name), intensities, outside, [0.4 * c for c in colour]
        ),
    ]
    return Part(checksum, regions, surface, histograms)


def _summary(
    result: CurveResult, names: dict[int, str], parts: dict[int, Part], level: float
) -> list[str]:
    isShort = len(names) <= MOST_SENTENCES
    said = [summaries.verdict(result, names).sentence] if result.is_checked or not isShort else []
    if sized := {label: name for label, name in names.items() if isShort or label not in parts}:
        said += result.summary(sized)
    note = _("No voxel of {name} reaches {level}, so that region is empty.")
    return said + [
        note.format(name=names[label], level=level_in_words(level))
        for label, part in parts.items()
        if part.regions[-1].mask.array.size == 0
    ]


def _places(positions: Sequence[np.ndarray]) -> dict[str, list[object]]:
    columns = rounded(toRas(positions)).T.tolist() if positions else []
    return dict(zip(POSITION, columns, strict=False))


def _table(result: CurveResult, names: dict[int, str]) -> dict[str, list[object]]:
    columns = columnsOf(result.table())
    columns.pop("Label", None)
    leading = {title: columns.get(title, []) for title in LEADING_COLUMNS}
    pins = _places([row.suggested_pin for row in result.slices])
    return {"Structure": [names[row.label] for row in result.slices], **leading, **columns, **pins}
