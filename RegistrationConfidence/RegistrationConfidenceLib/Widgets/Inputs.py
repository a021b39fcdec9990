"""The inputs: filling in what the scene says about them, and placing points."""

from typing import TYPE_CHECKING

import slicer
from slicer.i18n import tr as _

from ImageConfidenceLib import Node
from ImageConfidenceLib.Nodes.Markups import addMarkups
from ImageConfidenceLib.Outputs.OutputNodes import usersImages, usersNodes
from ImageConfidenceLib.Outputs.ParameterSets import referenced, setReferenced
from ImageConfidenceLib.Widgets.Controls import CheckMenu, Choice, startPlacing

from ..Display import ARROW_COLOUR, styleTargets
from ..Registration import namedInputs
from .Parameters import Method

if TYPE_CHECKING:
    from .Panel import RegistrationConfidencePanel

POINT_LIST, VOLUME = "vtkMRMLMarkupsFiducialNode", "vtkMRMLScalarVolumeNode"


class InputsSection:
    def __init__(self, panel: "RegistrationConfidencePanel") -> None:
        self.panel, ui = panel, panel.ui
        self._knownTransform: Node = None
        self._knownPair: tuple[Node, Node] = (None, None)
        self._rivals = CheckMenu(ui.rivalsButton, self._rivalChoices, self.rivals, self.setRivals)
        panel.connect(ui.pointButton.clicked, self.placePoint)
        panel.connect(ui.maskSelector.currentSegmentChanged, self._onMaskChosen)

    def rivals(self) -> list[Node]:
        nodes = referenced(self.panel.parameters.parameterNode, "rivals")
        return [node for node in nodes if node is not self.panel.parameters.transform]

    def setRivals(self, nodes: list[Node]) -> None:
        setReferenced(self.panel.parameters.parameterNode, "rivals", nodes)

    def placePoint(self) -> None:
        if self.panel.parameters.points is None:
            self.panel.parameters.points = addMarkups(POINT_LIST, _("Targets"), ARROW_COLOUR)
            styleTargets(self.panel.parameters.points)
        startPlacing(self.panel.parameters.points, repeat=False)

    def fillDefaults(self) -> None:
        given, transforms = self.panel.parameters, usersNodes("vtkMRMLTransformNode")
        if given.fixed is None and given.method is not Method.landmarkFit and transforms:
            telling = [
                node
                for node in transforms
                if any(namedInputs(node, VOLUME)) or all(namedInputs(node, POINT_LIST))
            ]
            newest = (telling or transforms)[-1]
            # A registration tool makes the node first, and names its inputs when it has finished.
            given.transform, self._knownTransform = given.transform or newest, None
        self.follow()

    def takeAsKnown(self) -> None:
        given = self.panel.parameters
        self._knownTransform, self._knownPair = given.transform, (given.fixed, given.moving)

    def follow(self) -> None:
        self._followTransform()
        self._followVolumes()
        self.takeAsKnown()

    def refresh(self) -> None:
        ui, given = self.panel.ui, self.panel.parameters
        self._rivals.refresh()
        blocked = ui.maskSelector.blockSignals(True)
        ui.maskSelector.setCurrentNode(given.mask)
        ui.maskSelector.setCurrentSegmentID(given.maskSegment)
        ui.maskSelector.blockSignals(blocked)

    def _followVolumes(self) -> None:
        """Choosing one of just two volumes fills in the other, and choosing that swaps them."""
        given, (fixed, moving) = self.panel.parameters, self._knownPair
        if fixed and moving and given.fixed and given.fixed is given.moving:
            given.fixed, given.moving = moving, fixed
        elif not fixed and not moving and bool(given.fixed) != bool(given.moving):
            others = [node for node in usersImages() if node not in (given.fixed, given.moving)]
            if len(others) == 1:
                given.fixed, given.moving = given.fixed or others[0], given.moving or others[0]

    def _followTransform(self) -> None:
        """Fill in what a newly chosen transform says about its inputs."""
        given = self.panel.parameters
        if given.transform is self._knownTransform:
            return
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
        return [
            (node, node.GetName()) for node in nodes if node is not self.panel.parameters.transform
        ]

    def _onMaskChosen(self) -> None:
        with slicer.util.NodeModify(self.panel.parameters.parameterNode):
            self.panel.parameters.mask = self.panel.ui.maskSelector.currentNode()
            self.panel.parameters.maskSegment = self.panel.ui.maskSelector.currentSegmentID()
