"""A run as it is shown, after the user's choices of modes and of fixes."""

from dataclasses import dataclass, field, replace

import numpy as np

from imageconfidence import CurveResult
from imageconfidence.progress import Progress
from ImageConfidenceLib.Contours.Shown import Look, Shown, prepare
from ImageConfidenceLib.Messages import tr as _
from ImageConfidenceLib.Outputs.Records import Record

from .Sampling import Sampled

# A finding's structure and position, and whether it was applied.
type Decision = tuple[str, list[float], bool]


@dataclass(frozen=True)
class Choices:
    modes: dict[int, int] = field(default_factory=dict)  # contour to cluster
    decisions: tuple[Decision, ...] = ()

    @classmethod
    def recorded(cls, made: Record) -> "Choices":
        return cls(dict(made["modes"]), tuple(map(tuple, made.get("decisions", ()))))


@dataclass(frozen=True)
class DisplayData(Shown):
    sampled: Sampled
    choices: Choices

    @property
    def record(self) -> Record:
        modes, decisions = list(self.choices.modes.items()), self.choices.decisions
        return {**self.sampled.request.record, "modes": modes, "decisions": decisions}


def prepareDisplay(
    sampled: Sampled,
    progress: Progress,
    choices: Choices | None = None,
    earlier: DisplayData | None = None,
) -> DisplayData:
    request, result, choices = sampled.request, sampled.result, choices or Choices()
    looks = {label: Look(s.name, s.colour) for label, s in enumerate(request.structures, 1)}
    for number, cluster in choices.modes.items():
        result = result.with_cluster(number, cluster)
    done: tuple[Decision, ...] = ()
    if (
        earlier
        and earlier.sampled is sampled
        and earlier.choices.decisions == choices.decisions[:-1]
    ):
        result, done = earlier.result if result.is_whole else result, earlier.choices.decisions
    for decision in choices.decisions[len(done) :]:
        result = _decided(result, looks, decision)
    level = request.settings.level
    shown = prepare(
        result, looks, request.volumeName, sampled.block.whole, level, progress, earlier
    )
    notes = [*shown.summary, *sampled.notes, *result.notes]
    if not result.is_whole:
        notes += _holes(sampled)
        # Cached on the contours, for the slice whose modes the panel lists first.
        first = min(result.slices, key=lambda row: row.review_rank)
        for contour in sampled.result.contours:
            if contour.index == first.index:
                len(contour.clusters)
    return DisplayData(**vars(replace(shown, summary=notes)), sampled=sampled, choices=choices)


def _decided(result: CurveResult, looks: dict[int, Look], decision: Decision) -> CurveResult:
    """As it is, if a later click has done away with that finding."""
    name, position, isApplied = decision
    for finding in result.findings:
        if looks[finding.label].name == name and np.allclose(finding.position, position, atol=0.01):
            return result.apply(finding) if isApplied else result.skip(finding)
    return result


def _holes(sampled: Sampled) -> list[str]:
    note = _("A curve of {name} lies inside another, so it is taken for a hole.")
    holed = {contour.label for contour in sampled.result.contours if contour.is_hole}
    structures = enumerate(sampled.request.structures, 1)
    return [note.format(name=s.name) for label, s in structures if s.curves and label in holed]
