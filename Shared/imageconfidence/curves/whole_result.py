"""The result of sampling whole structures: sample k is one shape in 3D."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np
import SimpleITK as sitk

from ..errors import InputError
from ..progress import Progress, silent
from ..threads import on_all_cores
from .geometry import polygons, raster
from .inputs.stack import Stack, Window
from .result import CurveResult, Place
from .samples import review, tracing
from .samples.competition import Claim, competing
from .samples.contour import SampledContour
from .samples.decisions import decided
from .samples.level_sets import LevelSet
from .samples.mistakes import Mistake
from .samples.review import SliceSummary
from .samples.sections import Section
from .solid.lattice import radius_of
from .whole import Solved

_LISTED = 0.025  # the probability that a slice must reach somewhere to have a row


class WholeResult(CurveResult):
    is_whole = True

    def __init__(
        self,
        stack: Stack,
        shapes: Sequence[LevelSet],
        notes: Sequence[str] = (),
        exclusive: bool = True,
        source: sitk.Image | None = None,
        progress: Progress = silent,
        solved: Sequence[Solved] = (),
        earlier: "WholeResult | None" = None,
    ) -> None:
        """What an `earlier` result drew of the same shapes is not drawn again."""
        super().__init__(stack, notes, exclusive, source)
        self.shapes, self.solved = {shape.label: shape for shape in shapes}, solved
        grid = stack.whole, [stack.world_of(voxel).tolist() for voxel in np.eye(4, 3)]
        self._layout = exclusive, grid, [(shape.label, shape.indices) for shape in shapes]
        self.count = shapes[0].count
        found = [mistake for each in solved for mistake in each.findings]
        self.findings = sorted(found, key=lambda mistake: -mistake.probability)
        self.is_checked = bool(found) or any(each.is_checked for each in solved)
        self._claims: dict[Place, Claim] = {}
        self._drawn: dict[Place, Section] = {}
        self._rows: dict[Place, SliceSummary] = {}
        indices = sorted({index for shape in shapes for index in shape.indices})
        on_all_cores(lambda index: self._draw(index, earlier), indices, progress, "Drawing samples")
        self._drawn = dict(sorted(self._drawn.items()))
        if not self._drawn:
            raise InputError("No voxel of the image is likely to be in the structure.")

    def _draw(self, index: int, earlier: "WholeResult | None") -> None:
        here = [shape for shape in self.shapes.values() if index in shape.indices]
        places, whole = [(shape.label, index) for shape in here], self.stack.whole
        alone, changes = zip(*(self._alone(shape, index, earlier) for shape in here), strict=True)
        kept = earlier if earlier and earlier._layout == self._layout else None
        claims = list(map(Claim.unopposed, alone))
        if self.exclusive:
            before = [kept._claims[place] for place in places] if kept else []
            claims = competing(index, whole, here, alone, before, np.concatenate(changes))
        for shape, place, claim in zip(here, places, claims, strict=True):
            self._claims[place], section = claim, claim.section
            if not section.areas.any():
                continue
            self._drawn[place] = section
            if kept and place in kept._rows and kept._drawn[place] is section:
                self._rows[place] = kept._rows[place]
            elif section.share.max() >= _LISTED:
                self._rows[place] = review.of_section(
                    self.stack, *place, index in shape.outlined, section
                )

    def _alone(
        self, shape: LevelSet, index: int, earlier: "WholeResult | None"
    ) -> tuple[Section, np.ndarray]:
        """Without rivals, and the flat pixels of the whole slice where its levels are new."""
        window = shape.window
        changed = shape.changes(earlier.shapes.get(shape.label), index) if earlier else None
        if earlier is None or changed is None:
            section = shape.section(index)
            window, changed = section.window, np.arange(section.core.size)
        else:
            section = earlier._claims[shape.label, index].alone
            if changed.size:
                section = section.amended(window, changed, shape.held(index, changed))
        return section, window.flat_in(self.stack.whole, changed)

    @cached_property
    def contours(self) -> list[SampledContour]:
        return [
            contour
            for label, index in sorted(self._rows)
            for contour in tracing.contours_of(
                self.stack, self.shapes[label], index, self._drawn[label, index]
            )
        ]

    @cached_property
    def slices(self) -> list[SliceSummary]:
        return review.ranked([self._rows[place] for place in sorted(self._rows)])

    def boundaries(self, sample: int, index: int, label: int | None = None) -> list[np.ndarray]:
        curves = []
        for value in self._chosen(label):
            if section := self._drawn.get((value, index)):
                (rings,) = tracing.traced(self.shapes[value], index, section, np.array([sample]))
                curves += self._pinned(value, index, rings)
        return curves

    def outlines(self, index: int, label: int | None = None) -> list[np.ndarray]:
        return [
            self.stack.to_world(shape.window.to_plane(ring), index)
            for shape in map(self.shapes.__getitem__, self._chosen(label))
            if shape.given is not None and index in shape.indices
            for ring in raster.trace(shape.given[index - shape.first])
        ]

    def likeliest(self, least_share: float) -> Iterator[tuple[int, str, np.ndarray]]:
        for (label, index), section in self._drawn.items():
            rings = [
                section.window.to_plane(r) for r in raster.trace(self._best((label, index)), 0)
            ]
            for ring in self._pinned(label, index, rings, tracing.VERTICES):
                yield label, f"slice {index}", ring

    def _pinned(
        self, label: int, index: int, rings: list[np.ndarray], most: int | None = None
    ) -> list[np.ndarray]:
        """In the world, through the slice's pins exactly."""
        paths = [path for at, path in self.shapes[label].paths if at == index and rings]
        rings = [polygons.resample(r, most) if most and len(r) > most else r for r in rings]
        return [
            self.stack.to_world(tracing.through(ring, own, self.stack.pixel), index)
            for ring, own in zip(rings, tracing.nearest_paths(rings, paths), strict=True)
        ]

    def suggested_pins(self, count: int = 1) -> np.ndarray:
        """On the slices most in doubt, and apart, as a pin acts on its neighbours too."""
        radii = {k: radius_of(self.volume(label=k).estimate) for k in self.labels}
        rows = sorted(self.slices, key=lambda row: row.review_rank)
        pins: list[np.ndarray] = []
        for row in rows:
            if len(pins) >= count:
                break
            if all(np.linalg.norm(row.suggested_pin - pin) > radii[row.label] / 2 for pin in pins):
                pins.append(row.suggested_pin)
        return np.array([*pins, *(row.suggested_pin for row in rows)][:count])

    def with_cluster(self, contour: int, cluster: int) -> "WholeResult":
        """Every slice keeps the same samples, as each is one shape."""
        members = self.contours[contour].clusters[cluster].members
        shapes = [shape.subset(members) for shape in self.shapes.values()]
        return WholeResult(self.stack, shapes, self.notes, self.exclusive, self.source)

    def _decide(self, finding: Mistake, inside: bool) -> CurveResult:
        if not any(finding is each for each in self.findings):
            return super()._decide(finding, inside)
        shape = self.shapes[finding.label]
        corner = self.stack.voxels_of(np.array([finding.fix.GetOrigin()]))[0].round().astype(int)
        corner -= (shape.first, shape.window.row, shape.window.column)
        voxels = self.stack.arrange(sitk.GetArrayFromImage(finding.fix)) > 0
        shapes = list(
            (self.shapes | {shape.label: decided(shape, voxels, corner, inside)}).values()
        )
        result = WholeResult(
            self.stack, shapes, self.notes, self.exclusive, self.source, silent, self.solved, self
        )
        result.findings = [each for each in self.findings if each is not finding]
        return result

    @property
    def _sections(self) -> Mapping[Place, Section]:
        return self._drawn

    @cached_property
    def _shares(self) -> dict[Place, tuple[Window, np.ndarray]]:
        return {place: (section.window, section.share) for place, section in self._drawn.items()}

    @cached_property
    def _areas(self) -> dict[Place, np.ndarray]:
        return {place: each.areas * self.stack.pixel**2 for place, each in self._drawn.items()}

    def _best(self, place: Place) -> np.ndarray:
        shape = self.shapes[place[0]]
        window = self._drawn[place].window.within(shape.window)
        return shape.middle[place[1] - shape.first][window].astype(np.float32)
