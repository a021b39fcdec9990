"""Curve sampling on scene nodes, for the panel and for the Python console."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from imageconfidence import CurveResult, InputError
from imageconfidence.curves.models import Model
from imageconfidence.progress import Progress, part, silent
from ImageConfidenceLib import Node
from ImageConfidenceLib.Messages import tr as _
from ImageConfidenceLib.Nodes.Markups import readPoints
from ImageConfidenceLib.Nodes.Views import jumpTo, viewPlane, visibleViews
from ImageConfidenceLib.Outputs.OutputNodes import Outputs
from ImageConfidenceLib.Outputs.ParameterSets import addParameterNode
from ImageConfidenceLib.Outputs.Plots import reliabilityPlot, removePlot, writePlot
from ImageConfidenceLib.Outputs.Records import record
from ImageConfidenceLib.Outputs.Tables import readTable
from ImageConfidenceLib.Worker import Job, Preview, finish, runNow

from .Accepting import Accepted, accept
from .Display import MOST_CURVES, Display
from .DisplayData import REVIEW_RANK, DisplayData, prepareDisplay
from .Recovery import recover
from .Request import Keywords, Request, Settings, readRequest
from .Sampling import sample
from .SlicePreview import previewSlice
from .Training import TrainingCase, trainingJob

BEST_SAMPLES = 3


class CurveSamplingLogic:
    """Samples the curves that an image supports near an outline, and shows them in the scene.

    >>> from CurveSamplingLib import CurveSamplingLogic, loadExample
    >>> volume, outline = loadExample()
    >>> logic = CurveSamplingLogic()
    >>> result = logic.run(volume, [outline], samples=500)
    >>> area = result.slices[0].area
    >>> bool(area.low < area.estimate < area.high)
    True
    >>> logic.outputs.get("bands").GetName()
    'Phantom bands'
    >>> logic.accept().segmentation.GetSegmentation().GetNumberOfSegments()
    1

    The outputs are "bands", "probability", "segments", "table", "suggestions", the curves
    "sample0", "sample1" and so on, and the charts "histograms" and "slices".
    """

    def __init__(self, parameterNode: Node = None) -> None:
        self.outputs = Outputs(parameterNode or addParameterNode("CurveSampling"), "Curve sampling")
        self.display = Display(self.outputs)
        self.displayData: DisplayData | None = None
        self._suggestion = -1

    def run(
        self,
        volume: Node,
        outlines: Sequence[Node],
        constraints: Sequence[Node] = (),
        *,
        segments: Sequence[str] | None = None,
        view: Node = None,
        progress: Progress = silent,
        **settings: Unpack[Keywords],
    ) -> CurveResult:
        """Sample, fill the output nodes, and return the result of `sample_curves`.

        `outlines` are closed curves, or one segmentation with `segments` as IDs or names (all by
        default). `constraints` are point lists and open curves. `view` is the slice node that
        gives the plane. `settings` are the fields of `Request.Settings`.
        """
        request = readRequest(volume, outlines, segments, constraints, view, Settings(**settings))
        displayData = runNow(self.job(request), progress)
        self.outputs.release([volume, *outlines, *constraints])
        finish(self.publish(displayData))
        finish(self.showSamples(self.rowsByNeed()[0]))
        self.display.show("bands")
        return displayData.result

    def job(self, request: Request, isEdit: bool = False) -> Job[DisplayData]:
        """The job runs on any thread, and its outcome goes to `publish`.

        For an edit of the last run's inputs, the first previews start from that run. The result
        never does, so that its inputs and seed repeat it.
        """
        earlier = self.displayData if isEdit else None

        def job(progress: Progress, preview: Preview | None) -> DisplayData:
            if preview and earlier:
                first, *others = earlier.result.contours
                isSlow = others or first.roughness is None  # as it is under the paper's model
                if (
                    isSlow and previewSlice(request, earlier, part(progress, 0, 0), preview)
                ) or others:
                    preview = None  # which would start over, and show the contours one by one
            return prepareDisplay(sample(request, progress, preview), progress)

        return job

    def publish(self, displayData: DisplayData) -> Iterator[None]:
        """Write the outputs in steps, all but the sampled curves."""
        self.displayData, self._suggestion = displayData, -1
        yield from self.display.write(displayData)
        self.outputs.sign(displayData.record)

    def recoveryJob(self, request: Request) -> Job[DisplayData]:
        """A scene file holds no samples. This draws them again; its outcome is `displayData`."""
        table = self.outputs.get("table")
        made, saved = record(table), readTable(table)
        return lambda progress, preview: recover(request, made, saved, progress)

    def showSamples(self, row: int, rank: int = 1) -> Iterator[None]:
        """In steps, show the samples from a rank of likelihood on, for a table row's slice."""
        displayData = self.current()
        index = displayData.result.slices[row].index
        contours = [contour for contour in displayData.result.contours if contour.index == index]
        count = int(np.clip(MOST_CURVES // max(len(contours), 1), 1, BEST_SAMPLES))
        curves, names = [], []
        for contour in contours:
            name = displayData.sampled.request.structures[contour.label - 1].name
            ranked = list(enumerate(contour.most_likely(rank - 1 + count), 1))[-count:]
            curves += [curve for _rank, curve in ranked]
            names += [f"{name} sample {number}" for number, _curve in ranked]
        yield from self.display.writeCurves(curves, names)
        self.outputs.sign(displayData.record, self.display.curveRoles())

    def modes(self, row: int) -> list[tuple[int, int, float]]:
        """`(contour, cluster, share)` for each mode of a table row's contours that have several."""
        result = self.current().sampled.result
        summary = result.slices[row]
        return [
            (number, place, cluster.share)
            for number, contour in enumerate(result.contours)
            if (contour.label, contour.index) == (summary.label, summary.index)
            and len(contour.clusters) > 1
            for place, cluster in enumerate(contour.clusters)
        ]

    def modeJob(self, modes: dict[int, int]) -> Job[DisplayData]:
        """A job for `publish` that keeps one cluster of each contour named. `{}` keeps them all."""
        sampled = self.current().sampled
        return lambda progress, preview: prepareDisplay(sampled, progress, modes)

    def rowsByNeed(self) -> list[int]:
        """Table rows, from the slice that needs review most."""
        table = self.outputs.get("table")
        return np.argsort(readTable(table)[REVIEW_RANK]).tolist() if table else []

    def rowsInView(self) -> list[int]:
        """The table rows of the slice that a view shows face on."""
        sampled = self.current().sampled
        grid, axis = sampled.block.whole, sampled.result.axis
        planes = map(viewPlane, visibleViews())
        facing = [point for point, normal in planes if abs(normal @ grid.normals[axis]) > 0.9999]
        shown = [round(grid.indices(point)[axis]) for point in facing[:1]]
        return [row for row, summary in enumerate(sampled.result.slices) if summary.index in shown]

    def nextSuggestion(self) -> np.ndarray:
        """Mark and jump to the next place where a pin would help most."""
        node = self.outputs.get("suggestions")
        places = readPoints(node).positions if node else np.empty((0, 3))
        if len(places) == 0:
            raise InputError(_("There is no suggested pin; sample first."))
        self._suggestion = (self._suggestion + 1) % len(places)
        self.display.revealSuggestion(self._suggestion)
        jumpTo(places[self._suggestion])
        return places[self._suggestion]

    def accept(self, segmentation: Node = None) -> Accepted:
        """Add the best estimate to a segmentation, or a new one. `.undo()` takes it back."""
        nested = self.outputs.get("segments")
        self.outputs.release([segmentation])
        return accept(nested, segmentation)

    def train(
        self,
        cases: Sequence[TrainingCase],
        path: str | Path,
        overwrite: bool = False,
        progress: Progress = silent,
        **options: Any,
    ) -> Model:
        """Learn from `(volume, segmentation, segment ID)` cases, save the model and return it."""
        model = runNow(trainingJob(cases, path, overwrite, **options), progress)
        finish(self.publishModel(model))
        return model

    def publishModel(self, model: Model) -> Iterator[None]:
        if model.validation:
            plot = reliabilityPlot(model.validation.levels, model.validation.observed)
            yield from writePlot(self.outputs, "reliability", plot)
        else:
            removePlot(self.outputs, "reliability")

    def current(self) -> DisplayData:
        """The result shown, with its samples."""
        if self.displayData is None:
            raise InputError(_("The samples are not in memory; sample again."))
        return self.displayData
