"""The Curve Sampling panel: its inputs, its run, and the live loop."""

from collections.abc import Iterator
from typing import Any, ClassVar

import slicer
from slicer.i18n import tr as _

from imageconfidence.errors import InputError
from ImageConfidenceLib import Node
from ImageConfidenceLib.Fingerprints import fingerprint
from ImageConfidenceLib.Markups import addMarkups, definedRows
from ImageConfidenceLib.ParameterSets import referenced, setReferenced
from ImageConfidenceLib.Segments import segmentIds, segmentName
from ImageConfidenceLib.Views import backgroundVolume
from ImageConfidenceLib.Widgets.Controls import (
    CheckMenu,
    Choice,
    isDragging,
    placingInto,
    startPlacing,
)
from ImageConfidenceLib.Widgets.Panel import Panel
from ImageConfidenceLib.Widgets.Runner import Task

from ..Example import OUTLINE_COLOUR, loadExample
from ..History import History
from ..Logic import CurveSamplingLogic
from ..Request import structureName
from .Parameters import Model, Parameters, Scope, Shown
from .Review import ReviewSection
from .Training import CurveTrainingSection

CLOSED_CURVE, OPEN_CURVE = "vtkMRMLMarkupsClosedCurveNode", "vtkMRMLMarkupsCurveNode"
POINT_LIST = "vtkMRMLMarkupsFiducialNode"
PIN_COLOUR = (1.0, 0.25, 0.25)


class CurveSamplingPanel(Panel):
    parametersType: ClassVar[Any] = Parameters
    logicType = CurveSamplingLogic

    def __init__(self, host: Any) -> None:
        super().__init__(host)
        ui = self.ui
        self.history = History()
        self.review, self.training = ReviewSection(self), CurveTrainingSection(self)
        self._knownOutline: Node = None
        self._parts = CheckMenu(
            ui.partsButton, self._partChoices, self._readParts, self._writeParts
        )
        self._constraints = CheckMenu(
            ui.constraintsButton, self._constraintChoices, self.constraints, self.setConstraints
        )
        self.connect(ui.drawButton.clicked, self.drawOutline)
        self.connect(ui.pinButton.clicked, self.placePin)
        self.connect(ui.stretchButton.clicked, self.drawStretch)

    def loadExample(self) -> None:
        self.parameters.volume, self.parameters.outline = loadExample()
        self._writeParts([])
        self.setConstraints([])
        slicer.util.resetSliceViews()
        self.seenState = self.state()

    def outlines(self) -> list[Node]:
        outline = self.parameters.outline
        more = referenced(self.parameters.parameterNode, "moreOutlines")
        if outline is None or not outline.IsA(CLOSED_CURVE):
            return [outline] if outline else []
        return [outline, *(node for node in more if node is not outline)]

    def constraints(self) -> list[Node]:
        return referenced(self.parameters.parameterNode, "constraints")

    def setConstraints(self, nodes: list[Node]) -> None:
        setReferenced(self.parameters.parameterNode, "constraints", nodes)

    def drawOutline(self) -> None:
        """A further curve of the same structure, or the first."""
        earlier = [node for node in self.outlines() if node.IsA(CLOSED_CURVE)]
        node = next((node for node in earlier if not definedRows(node)), None)
        if node is None:
            name = structureName(earlier[0]) if earlier else _("Outline")
            node = addMarkups(CLOSED_CURVE, name, OUTLINE_COLOUR)
            node.GetDisplayNode().SetGlyphScale(1.5)
            node.GetDisplayNode().SetFillVisibility(False)
        self._knownOutline = self.parameters.outline = node
        self._writeParts([each for each in earlier if each is not node])
        startPlacing(node, repeat=True)

    def placePin(self) -> None:
        node = next((node for node in self.constraints() if node.IsA(POINT_LIST)), None)
        if node is None:
            node = addMarkups(POINT_LIST, _("Pins"), PIN_COLOUR)
            node.GetDisplayNode().SetPointLabelsVisibility(False)
            node.GetDisplayNode().SetGlyphScale(2.0)
            self.setConstraints([*self.constraints(), node])
        startPlacing(node, repeat=False)

    def drawStretch(self) -> None:
        node = addMarkups(OPEN_CURVE, _("Stretch"), PIN_COLOUR)
        node.GetDisplayNode().SetGlyphScale(1.5)
        self.setConstraints([*self.constraints(), node])
        startPlacing(node, repeat=True)

    def setParameterNode(self, node: Node) -> None:
        if self.parameters is None or self.parameters.parameterNode is not node:
            self.history.clear()
            self._knownOutline = self.parametersType(node).outline if node else None
        super().setParameterNode(node)

    def inputNodes(self) -> list[Node]:
        return [self.parameters.volume, *self.outlines(), *self.constraints()]

    def state(self) -> Any:
        try:
            settings = self.parameters.settings()
        except InputError:
            settings = None
        segments = list(self.parameters.segments)
        # A list or curve without points changes nothing, so making one starts no run.
        marks = [fingerprint(node, segments) for node in self._used(self.inputNodes())]
        names = [structureName(node) for node in self._used(self.outlines())]
        return marks, settings, self.parameters.view, names

    def missing(self) -> str:
        parameters, outlines = self.parameters, self._used(self.outlines())
        if parameters.volume is None:
            return _("Choose a volume")
        if not outlines:
            return _("Draw or choose an outline")
        if not outlines[0].IsA(CLOSED_CURVE):
            if not self._readParts():
                return _("Choose a segment")
        elif any(len(definedRows(node)) < 3 for node in outlines):
            return _("Give the outline at least three points")
        if parameters.model is Model.trained and not parameters.modelPath.name:
            return _("Choose a model file under Advanced")
        return ""

    def hasResult(self) -> bool:
        return self.logic.outputs.get("table") is not None

    def fillDefaults(self) -> None:
        parameters = self.parameters
        if parameters.volume is None:
            kinds = ("vtkMRMLScalarVolumeNode", "vtkMRMLVectorVolumeNode")
            volumes = [node for node in self.offered(kinds[0]) if node.GetClassName() in kinds]
            if volumes:
                parameters.volume = (
                    backgroundVolume() if backgroundVolume() in volumes else volumes[0]
                )
        if parameters.outline is None:
            outlines = self.offered(CLOSED_CURVE) or self.offered("vtkMRMLSegmentationNode")
            parameters.outline = outlines[-1] if outlines else None
            self._followOutline()

    def run(self, resume: bool = False) -> None:
        parameters, logic, state = self.parameters, self.logic, self.state()
        isSegmented = not parameters.outline.IsA(CLOSED_CURVE)
        job = logic.job(
            parameters.volume,
            self._used(self.outlines()),
            self._used(self.constraints()),
            self._readParts() if isSegmented else None,
            parameters.view,
            parameters.settings(),
            resume,
        )
        name = parameters.volume.GetName()

        def publish(findings: Any) -> Iterator[None]:
            yield from logic.publish(findings)
            self.shownState = state
            self.review.resultChanged()

        def preview(bands: Any) -> None:
            if parameters.shown is Shown.bands:
                logic.display.preview(bands, name)

        self.seenState = state
        self.runner.start(Task(job, publish, preview))

    def inputsChanged(self) -> bool:
        if not self.parameters.live or self.missing():
            return True
        if self._isDrawing():
            return False
        if isDragging() and self.runner.isBusy and not self.runner.hasPreviewed:
            return False  # starting over at every step of a drag would never show anything
        # Choosing among inputs starts nothing: a whole segment takes a while.
        sameNodes = self.seenState and self._subjects(self.seenState) == self._subjects(
            self.state()
        )
        isDrawn = self.parameters.outline.IsA(CLOSED_CURVE)
        if isDrawn or (sameNodes and (self.hasResult() or self.runner.isBusy)):
            self.run(resume=bool(sameNodes))
        return True

    def runAbandoned(self) -> None:
        self.logic.display.withdrawPreview()

    def update(self) -> None:
        if self.parameters:
            self._followOutline()
            if not isDragging():
                self.history.follow(self.constraints(), _("pin"))
        super().update()

    def refresh(self) -> None:
        ui, parameters = self.ui, self.parameters
        isSegmented = parameters.outline and not parameters.outline.IsA(CLOSED_CURVE)
        ui.partsLabel.text = _("Segments:") if isSegmented else _("More curves:")
        self._parts.refresh()
        self._constraints.refresh()
        isOn = bool(isSegmented) or parameters.scope is Scope.current
        ui.viewSelector.enabled = isOn
        ui.roughnessBox.enabled = parameters.model is not Model.paper
        ui.lengthWeightBox.enabled = parameters.model is Model.paper
        ui.modelPathEdit.enabled = parameters.model is Model.trained
        self.hideOutputs(ui.volumeSelector, ui.outlineSelector, ui.targetSelector)
        ui.hintLabel.visible = self._isDrawing()
        self.review.refresh()
        self.training.refresh()

    def _isDrawing(self) -> bool:
        """Whether an outline or a stretch is still being clicked in."""
        node = placingInto()
        return bool(node and node.IsA(OPEN_CURVE) and node in self.inputNodes())

    @staticmethod
    def _used(nodes: list[Node]) -> list[Node]:
        return [n for n in nodes if n and (not n.IsA("vtkMRMLMarkupsNode") or definedRows(n))]

    @staticmethod
    def _subjects(state: Any) -> Any:
        """The volume and the segments, out of a `state`."""
        return [(mark[0], mark[2][0]) for mark in state[0][:2]]

    def _followOutline(self) -> None:
        """What was ticked for another outline does not carry over."""
        outline = self.parameters.outline
        more = referenced(self.parameters.parameterNode, "moreOutlines")
        if outline is None and more and not slicer.mrmlScene.IsNodePresent(self._knownOutline):
            self._knownOutline = outline = self.parameters.outline = more[0]
        if outline is not self._knownOutline:
            self._knownOutline = outline
            isSegmented = outline and not outline.IsA(CLOSED_CURVE)
            self.parameters.segments = segmentIds(outline)[:1] if isSegmented else []
            self.parameters.target = outline if isSegmented else self.parameters.target
            setReferenced(self.parameters.parameterNode, "moreOutlines", [])

    def _partChoices(self) -> list[Choice]:
        outline = self.parameters.outline
        if outline and not outline.IsA(CLOSED_CURVE):
            return [(each, segmentName(outline, each)) for each in segmentIds(outline)]
        return [
            (node, node.GetName()) for node in self.offered(CLOSED_CURVE) if node is not outline
        ]

    def _readParts(self) -> list[Any]:
        outline = self.parameters.outline
        if outline and not outline.IsA(CLOSED_CURVE):
            return [each for each in segmentIds(outline) if each in self.parameters.segments]
        return self.outlines()[1:]

    def _writeParts(self, parts: list[Any]) -> None:
        outline = self.parameters.outline
        if outline and not outline.IsA(CLOSED_CURVE):
            self.parameters.segments = parts
        else:
            setReferenced(self.parameters.parameterNode, "moreOutlines", parts)

    def _constraintChoices(self) -> list[Choice]:
        nodes = self.offered(POINT_LIST, OPEN_CURVE)
        return [(node, node.GetName()) for node in nodes if not node.IsA(CLOSED_CURVE)]
