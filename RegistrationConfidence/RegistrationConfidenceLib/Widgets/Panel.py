"""The Registration Confidence panel: its inputs, its run, and updates without matching again."""

from collections.abc import Iterator
from typing import Any, ClassVar

import slicer
from slicer.i18n import tr as _

from ImageConfidenceLib import Node
from ImageConfidenceLib.Fingerprints import fileFingerprint, fingerprint
from ImageConfidenceLib.Markups import addMarkups, definedRows
from ImageConfidenceLib.Outputs import usersImages, usersNodes
from ImageConfidenceLib.ParameterSets import referenced, setReferenced
from ImageConfidenceLib.Views import showLayer
from ImageConfidenceLib.Widgets.Controls import CheckMenu, Choice, isDragging, startPlacing
from ImageConfidenceLib.Widgets.Panel import Panel
from ImageConfidenceLib.Widgets.Runner import Task

from ..Display import ARROW_COLOUR, styleTargets
from ..Example import loadExample
from ..Logic import RegistrationConfidenceLogic
from ..Matching import readPair
from ..Query import Query, readQuery
from ..Registration import namedInputs
from .Parameters import Method, Parameters
from .Review import ReviewSection
from .Training import RegistrationTrainingSection

POINT_LIST, VOLUME = "vtkMRMLMarkupsFiducialNode", "vtkMRMLScalarVolumeNode"


class RegistrationConfidencePanel(Panel):
    parametersType: ClassVar[Any] = Parameters
    logicType = RegistrationConfidenceLogic

    def __init__(self, host: Any) -> None:
        super().__init__(host)
        ui = self.ui
        self.review, self.training = ReviewSection(self), RegistrationTrainingSection(self)
        self._knownTransform: Node = None
        self._matchedState: Any = None
        self._isMatching = False
        self._rivals = CheckMenu(ui.rivalsButton, self._rivalChoices, self.rivals, self.setRivals)
        self.connect(ui.pointButton.clicked, self.placePoint)
        self.connect(ui.rankButton.clicked, self.rank)
        self.connect(ui.maskSelector.currentSegmentChanged, self._onMaskChosen)

    def loadExample(self) -> None:
        example = loadExample()
        self.parameters.transform, self.parameters.points = example.transform, example.points
        self.parameters.fixedLandmarks = self.parameters.movingLandmarks = None

    def rivals(self) -> list[Node]:
        nodes = referenced(self.parameters.parameterNode, "rivals")
        return [node for node in nodes if node is not self.parameters.transform]

    def setRivals(self, nodes: list[Node]) -> None:
        setReferenced(self.parameters.parameterNode, "rivals", nodes)

    def placePoint(self) -> None:
        if self.parameters.points is None:
            self.parameters.points = addMarkups(POINT_LIST, _("Targets"), ARROW_COLOUR)
            styleTargets(self.parameters.points)
        startPlacing(self.parameters.points, repeat=False)

    def setParameterNode(self, node: Node) -> None:
        if self.parameters is None or self.parameters.parameterNode is not node:
            self._knownTransform = self.parametersType(node).transform if node else None
            self._matchedState = None
        super().setParameterNode(node)

    def inputNodes(self) -> list[Node]:
        given = self.parameters
        pair = [given.transform, given.fixed, given.moving, given.mask]
        return [
            *pair,
            given.points,
            given.fixedLandmarks,
            given.movingLandmarks,
            given.segmentation,
        ]

    def state(self) -> Any:
        return self._matchState(), self._queryState()

    def missing(self) -> str:
        given = self.parameters
        if given.method is Method.landmarkFit:
            if not given.landmarks():
                return _("Choose both landmark lists")
            return "" if given.points and definedRows(given.points) else _("Place a target point")
        if given.fixed is None:
            return _("Choose the fixed volume")
        if given.moving is None or given.moving is given.fixed:
            return _("Choose the moving volume")
        if given.method is Method.trained and not given.modelPath.name:
            return _("Choose a model file under Advanced")
        return ""

    def hasResult(self) -> bool:
        return self.logic.outputs.get("points") is not None

    def fillDefaults(self) -> None:
        given, transforms = self.parameters, usersNodes("vtkMRMLTransformNode")
        if given.fixed is None and given.method is not Method.landmarkFit and transforms:
            # A registration tool makes the node first, and names its inputs when it has finished.
            given.transform, self._knownTransform = given.transform or transforms[-1], None
        self._followTransform()

    def run(self) -> None:
        given, logic, state = self.parameters, self.logic, self.state()
        self.seenState = state
        if given.method is Method.landmarkFit:
            settings = given.querySettings()
            job = logic.landmarkFitJob(given.landmarks(), given.points, given.transform, settings)
            self._isMatching = False
            self.runner.start(
                Task(job, lambda found: self._then(logic.publishLandmarkFit(found), state))
            )
            return
        fixed, moving, transform = given.fixed, given.moving, given.transform
        pair = readPair(fixed, moving, transform, given.maskSegmentation(), given.matchSettings())

        def publish(outcome: Any) -> Iterator[None]:
            yield from logic.publishMatch(outcome, transform, moving)
            self._isMatching, self._matchedState, self.shownState = False, state[0], state
            if targets := logic.outputs.get("targets"):
                isCurrent = self.state() == state
                logic.outputs.release([targets])
                given.points, given.space = targets, type(given.space).fixed
                self.shownState = self.state() if isCurrent else None
            self.seenState = self.shownState
            showLayer("Background", fixed)
            self.review.show()

        job = logic.matchJob(pair, self._query())
        self._isMatching = True
        self.runner.start(Task(job, publish))

    def rank(self) -> None:
        given = self.parameters
        job = self.logic.rankJob(
            given.fixed,
            given.moving,
            [given.transform, *self.rivals()],
            given.maskSegmentation(),
            given.matchSettings(),
            given.querySettings(),
        )

        def publish(outcome: Any) -> Iterator[None]:
            yield from self.logic.publishRanking(outcome)
            self.review.showTable("ranking")

        self.startAside(job, publish)

    def inputsChanged(self) -> bool:
        given, logic, state = self.parameters, self.logic, self.state()
        if self.missing():
            return True
        if self._isMatching:
            return False  # the edit is picked up when that has finished
        if given.method is Method.landmarkFit:
            self.run()
        elif logic.matched and state[0] == self._matchedState and given.points:
            if isDragging() and self.runner.isWriting:
                return False
            query = self._query()

            def publish(findings: Any) -> Iterator[None]:
                yield from logic.display.write(findings)
                if self.state() == state:
                    self.runner.start(Task(logic.overviewJob(query), publishOverview))

            def publishOverview(overview: Any) -> Iterator[None]:
                return self._then(logic.publishOverview(overview, query), state)

            self.runner.start(Task(logic.pointsJob(query), publish))
        return True

    def runAbandoned(self) -> None:
        self._isMatching = False

    def update(self) -> None:
        if self.parameters:
            self._followTransform()
        super().update()

    def refresh(self) -> None:
        ui, given = self.ui, self.parameters
        usesImages = given.method is not Method.landmarkFit
        for widget in (ui.fixedSelector, ui.movingSelector, ui.sameSubjectBox, ui.rivalsButton):
            widget.enabled = usesImages
        ui.modelPathEdit.enabled = given.method is Method.trained
        self._rivals.refresh()
        blocker = self.missing() or (
            "" if given.transform and self.rivals() else _("Choose other transforms")
        )
        ui.rankButton.enabled = usesImages and not blocker and not self.runner.isBusy
        ui.rankButton.text = blocker or _("Rank by predicted error")
        blocked = ui.maskSelector.blockSignals(True)
        ui.maskSelector.setCurrentNode(given.mask)
        ui.maskSelector.setCurrentSegmentID(given.maskSegment)
        ui.maskSelector.blockSignals(blocked)
        self.hideOutputs(ui.fixedSelector, ui.movingSelector)
        self.review.refresh()
        self.training.refresh()

    def _then(self, steps: Iterator[None], state: Any) -> Iterator[None]:
        yield from steps
        self.shownState = state
        self.review.show()

    def _query(self) -> Query:
        given = self.parameters
        nodes = given.transform, given.moving, given.points, given.landmarks(), given.segmentation
        return readQuery(*nodes, given.querySettings())

    def _matchState(self) -> Any:
        given = self.parameters
        marks = [fingerprint(node, [given.maskSegment]) for node in self.inputNodes()[:4]]
        return marks, given.matchSettings(), fileFingerprint(given.modelPath)

    def _queryState(self) -> Any:
        return [
            fingerprint(node) for node in self.inputNodes()[4:]
        ], self.parameters.querySettings()

    def _followTransform(self) -> None:
        """Fill in what a newly chosen transform says about its inputs."""
        given = self.parameters
        if given.transform is self._knownTransform:
            return
        self._knownTransform = given.transform
        lists = namedInputs(given.transform, POINT_LIST)
        if all(lists) and given.transform.IsLinear():
            given.fixedLandmarks, given.movingLandmarks = lists
            given.method = Method.landmarkFit
            return
        if given.method is Method.landmarkFit and given.transform:
            given.fixedLandmarks = given.movingLandmarks = None
            given.method = Method.residual
        volumes = usersImages()
        fixed, moving = (n if n in volumes else None for n in namedInputs(given.transform, VOLUME))
        others = [node for node in volumes if node is not moving]
        if fixed is None and moving and len(others) == 1:
            fixed = others[0]
        given.fixed, given.moving = fixed or given.fixed, moving or given.moving

    def _rivalChoices(self) -> list[Choice]:
        nodes = usersNodes("vtkMRMLTransformNode")
        return [(node, node.GetName()) for node in nodes if node is not self.parameters.transform]

    def _onMaskChosen(self) -> None:
        with slicer.util.NodeModify(self.parameters.parameterNode):
            self.parameters.mask = self.ui.maskSelector.currentNode()
            self.parameters.maskSegment = self.ui.maskSelector.currentSegmentID()
