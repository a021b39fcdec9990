"""The panel section that collects cases and trains a model on them."""

from collections.abc import Iterator
from pathlib import Path

import slicer
from slicer.i18n import tr as _

from imageconfidence import InputError

from .. import Node
from ..Worker import Job
from .Controls import askForNewFile, showChart
from .Panel import Panel


class TrainingSection[Case, Outcome]:
    """Subclasses say what a case is, and what to do with the model."""

    def __init__(self, panel: Panel) -> None:
        self.panel, self.ui = panel, panel.ui
        self.cases: list[tuple[Case, list[Node]]] = []  # each with the nodes that it needs
        panel.connect(self.ui.addCaseButton.clicked, self.addCase)
        panel.connect(self.ui.removeCaseButton.clicked, self._removeCase)
        panel.connect(self.ui.trainButton.clicked, self._askAndTrain)
        panel.connect(self.ui.reliabilityButton.clicked, lambda: showChart(self._chart()))

    def chosenCase(self) -> tuple[Case, list[Node], str]:
        """The case that the panel's selectors show, its nodes, and its line in the list."""
        raise NotImplementedError

    def job(self, cases: list[Case], path: str) -> Job[Outcome]:
        raise NotImplementedError

    def adopt(self, outcome: Outcome) -> Iterator[None]:
        """Plot the outcome, and switch the panel to trained models."""
        raise NotImplementedError

    def summary(self, outcome: Outcome) -> str:
        raise NotImplementedError

    def addCase(self) -> None:
        case, nodes, title = self.chosenCase()
        if any(case == known for known, _nodes in self.cases):
            raise InputError(_("That case is already in the list."))
        self.cases.append((case, list(filter(None, nodes))))
        self.ui.caseList.addItem(title)

    def train(self, path: str) -> None:
        job = self.job([case for case, _nodes in self.cases], path)

        def publish(outcome: Outcome) -> Iterator[None]:
            yield from self.adopt(outcome)
            self.panel.parameters.modelPath = Path(path)
            self.ui.trainingLabel.text = _("Saved, and now in use.") + " " + self.summary(outcome)

        self.panel.startAside(job, publish)

    def refresh(self) -> None:
        for row, (_case, nodes) in reversed(list(enumerate(self.cases))):
            if not all(map(slicer.mrmlScene.IsNodePresent, nodes)):
                self._removeCase(row)
        self.ui.trainButton.enabled = bool(self.cases) and not self.panel.runner.isBusy
        self.ui.trainButton.text = _("Train and save...") if self.cases else _("Add a case first")
        self.ui.removeCaseButton.enabled = bool(self.cases)
        self.ui.reliabilityButton.enabled = self._chart() is not None
        self.ui.trainingLabel.visible = bool(self.ui.trainingLabel.text)

    def _chart(self) -> Node:
        return self.panel.logic.outputs.get("reliability")

    def _removeCase(self, row: int | None = None) -> None:
        row = self.ui.caseList.currentRow if row is None else row
        del self.cases[row]
        self.ui.caseList.model().removeRow(row % self.ui.caseList.count)

    def _askAndTrain(self) -> None:
        if path := askForNewFile(_("Save the model"), "model.json", _("Model (*.json)")):
            self.train(path)
