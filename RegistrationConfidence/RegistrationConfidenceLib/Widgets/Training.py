"""The Train for my registrations section."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from slicer.i18n import tr as _

from imageconfidence import InputError
from imageconfidence.registration.registrars import REGISTRATIONS
from imageconfidence.registration.training import Training
from ImageConfidenceLib import Node
from ImageConfidenceLib.Widgets.Training import TrainingSection
from ImageConfidenceLib.Worker import Job

from ..Training import TrainingPair, trainingJob
from .Parameters import Method

if TYPE_CHECKING:
    from .Panel import RegistrationConfidencePanel

SOURCES = ("rigid", "affine", "landmarks")  # in the order of the truth box


class RegistrationTrainingSection(TrainingSection[TrainingPair, Training]):
    panel: "RegistrationConfidencePanel"

    def chosenCase(self) -> tuple[TrainingPair, list[Node], str]:
        given = self.panel.parameters
        if given.fixed is None or given.moving is None:
            raise InputError(_("Choose the pair under Inputs first."))
        pair = given.fixed, given.moving, given.transform
        nodes = [*pair, *(given.landmarks() or ())]
        title = ", ".join(node.GetName() for node in nodes if node)
        return TrainingPair(*pair, given.landmarks(), given.landmarksPlaced.name), nodes, title

    def job(self, cases: list[TrainingPair], path: str) -> Job[Training]:
        source = SOURCES[self.ui.truthBox.currentIndex]
        isPaper = self.panel.parameters.method is Method.paper
        options: dict[str, object] = {"method": "paper" if isPaper else "residual"}
        if source in REGISTRATIONS:
            options |= {
                "register": REGISTRATIONS[source],
                "simulations": self.ui.simulationsBox.value,
            }
        return trainingJob(cases, path, True, source == "landmarks", **options)

    def adopt(self, outcome: Training) -> Iterator[None]:
        yield from self.panel.logic.publishTraining(outcome)
        self.panel.parameters.method = Method.trained

    def summary(self, outcome: Training) -> str:
        return outcome.summary
