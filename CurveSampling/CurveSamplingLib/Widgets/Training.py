"""The Learn from my cases section."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from slicer.i18n import tr as _

from imageconfidence import InputError
from imageconfidence.curves import models
from ImageConfidenceLib import Node
from ImageConfidenceLib.Nodes.Segments import segmentName
from ImageConfidenceLib.Widgets.Training import TrainingSection
from ImageConfidenceLib.Worker import Job

from ..Training import TrainingCase, trainingJob
from .Parameters import Model

if TYPE_CHECKING:
    from .Panel import CurveSamplingPanel


class CurveTrainingSection(TrainingSection[TrainingCase, models.Model]):
    panel: "CurveSamplingPanel"

    def chosenCase(self) -> tuple[TrainingCase, list[Node], str]:
        volume = self.ui.caseVolumeSelector.currentNode()
        node = self.ui.caseSegmentSelector.currentNode()
        segment = self.ui.caseSegmentSelector.currentSegmentID()
        if not (volume and node and segment):
            raise InputError(_("Choose a volume and its finished segment."))
        title = f"{volume.GetName()}: {segmentName(node, segment)}"
        return (volume, node, segment), [volume, node], title

    def job(self, cases: list[TrainingCase], path: str) -> Job[models.Model]:
        parameters = self.panel.parameters
        kind = "paper" if parameters.model is Model.paper else "learned"
        count = self.ui.outlinesBox.value
        return trainingJob(cases, path, True, kind=kind, outlines=count, seed=parameters.seed)

    def adopt(self, outcome: models.Model) -> Iterator[None]:
        yield from self.panel.logic.publishModel(outcome)
        self.panel.parameters.model = Model.trained

    def summary(self, outcome: models.Model) -> str:
        return outcome.validation.summary if outcome.validation else ""
