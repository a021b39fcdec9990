"""What is shown of a run, worked out in advance so that the main thread only has to copy it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import SimpleITK as sitk

from imageconfidence.progress import Progress
from ImageConfidenceLib.Coordinates import toRas
from ImageConfidenceLib.Tables import POSITION, Plot, Series, columnsOf
from ImageConfidenceLib.Voxels import Voxels

from .Request import Structure
from .Sampling import Sampled

SUGGESTED_PINS = 5
REVIEW_RANK = "Review rank"
LEADING_COLUMNS = ("Slice", "Uncertainty (mm)", REVIEW_RANK)  # which a narrow panel shows


@dataclass(frozen=True)
class Region:
    name: str
    colour: tuple[float, ...]
    mask: Voxels
    acceptAs: str = ""  # the segment's name once accepted; empty for the inner and outer regions


@dataclass(frozen=True)
class Findings:
    sampled: Sampled
    result: Any  # the sampled result, cut down to the chosen modes
    modes: dict[int, int]  # contour to cluster
    bands: sitk.Image
    probability: sitk.Image
    regions: list[Region]
    suggestedPins: np.ndarray
    table: dict[str, list[Any]]
    plots: dict[str, Plot]
    summary: list[str]


def find(sampled: Sampled, progress: Progress, modes: dict[int, int] | None = None) -> Findings:
    result, modes = sampled.result, modes or {}
    for contour, cluster in modes.items():
        result = result.with_cluster(contour, cluster)
    structures = {label: sampled.request.structures[label - 1] for label in result.labels}
    level, regions, summary = sampled.request.settings.level, [], []
    accepted = Voxels.fromImage(result.accepted(cropped=True))
    for label, structure in structures.items():
        progress(1.0, "Drawing the bands")
        outer, inner = (_region(result, label, structure, p) for p in (1 - level, level))
        best = replace(accepted, label=label).trimmed()
        name = structure.name
        regions += [outer, Region(f"{name}, best", structure.colour, best, name), inner]
        summary.append(_size(result, label, name))
        if structure.curves and any(c.is_hole and c.label == label for c in result.contours):
            summary.append(f"A curve of {name} lies inside another, so it is taken for a hole.")
        if inner.mask.array.size == 0:
            summary.append(f"No voxel of {name} reaches {level:.0%}, so that region is empty.")
    # Cached on the contours, for the slice whose modes the panel lists first.
    first = min(result.slices, key=lambda row: row.review_rank)
    for contour in sampled.result.contours:
        if contour.index == first.index:
            _ = contour.clusters
    return Findings(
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


def _region(result: Any, label: int, structure: Structure, probability: float) -> Region:
    mask = replace(Voxels.fromImage(result.region(probability, label, cropped=True)), label=1)
    colour = tuple(np.array(structure.colour) * (0.5 + probability / 2))
    return Region(f"{structure.name}, at least {probability:.0%}", colour, mask.trimmed())


def _size(result: Any, label: int, name: str) -> str:
    rows = [row for row in result.slices if row.label == label]
    if len(rows) == 1:
        area = rows[0].area
        return f"{name}: {area.estimate:.0f} mm², 90% interval {area.low:.0f} to {area.high:.0f}."
    estimate, low, high = np.array(result.volume(0.9, label)) / 1000
    return f"{name}: {estimate:.3g} ml in {len(rows)} slices, 90% interval {low:.3g} to {high:.3g}."


def _row(summary: Any, structure: Structure) -> dict[str, Any]:
    row = {"Structure": structure.name, **dict.fromkeys(LEADING_COLUMNS), **summary.row()}
    del row["Label"]
    return row | dict(zip(POSITION, toRas(summary.suggested_pin).round(2), strict=True))


def _histograms(result: Any, structures: dict[int, Structure]) -> Plot:
    series = []
    for label, structure in structures.items():
        intensities, inside, outside = result.histograms(label)
        dark = np.array(structure.colour) * 0.4
        series.append(Series(f"Inside {structure.name}", intensities, inside, structure.colour))
        series.append(Series(f"Outside {structure.name}", intensities, outside, dark.tolist()))
    return Plot("Class histograms", "Intensity", "Density", series)


def _slices(result: Any, structures: dict[int, Structure]) -> Plot:
    series = []
    for label, structure in structures.items():
        rows = [row for row in result.slices if row.label == label]
        numbers, widths = [r.index for r in rows], [r.uncertainty for r in rows]
        series.append(Series(structure.name, numbers, widths, structure.colour, markers=True))
    return Plot("Uncertainty per slice", "Slice", "Boundary uncertainty (mm)", series)
