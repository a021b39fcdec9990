"""The Inputs section: choosing and drawing outlines and constraints."""

from typing import TYPE_CHECKING, Any

import slicer
from slicer.i18n import tr as _

from ImageConfidenceLib import Node
from ImageConfidenceLib.Nodes.Markups import addMarkups, definedRows
from ImageConfidenceLib.Nodes.Segments import segmentIds, segmentName
from ImageConfidenceLib.Nodes.Views import backgroundVolume
from ImageConfidenceLib.Outputs.OutputNodes import usersImages, usersNodes
from ImageConfidenceLib.Outputs.ParameterSets import referenced, setReferenced
from ImageConfidenceLib.Widgets.Controls import CheckMenu, Choice, placingInto, startPlacing

from ..Example import OUTLINE_COLOUR
from ..Request import structureName

if TYPE_CHECKING:
    from .Panel import CurveSamplingPanel

CLOSED_CURVE, CURVE = "vtkMRMLMarkupsClosedCurveNode", "vtkMRMLMarkupsCurveNode"
POINT_LIST = "vtkMRMLMarkupsFiducialNode"
PIN_COLOUR = (1.0, 0.25, 0.25)


class InputsSection:
    """An outline's parts are its ticked segments, or the further curves that go with it."""

    def __init__(self, panel: "CurveSamplingPanel") -> None:
        self.panel, ui = panel, panel.ui
        self.knownOutline: Node = None
        self._menus = (
            CheckMenu(ui.partsButton, self._partChoices, self.parts, self.setParts),
            CheckMenu(
                ui.constraintsButton, _constraintChoices, self.constraints, self.setConstraints
            ),
        )
        panel.connect(ui.drawButton.clicked, self.drawOutline)
        panel.connect(ui.pinButton.clicked, self.placePin)
        panel.connect(ui.stretchButton.clicked, self.drawStretch)

    @property
    def isSegmented(self) -> bool:
        outline = self.panel.parameters.outline
        return bool(outline and not outline.IsA(CLOSED_CURVE))

    @property
    def isDrawing(self) -> bool:
        """Whether an outline or a stretch is still being clicked in."""
        node = placingInto()
        return bool(node and node.IsA(CURVE) and node in self.panel.inputNodes())

    def outlines(self) -> list[Node]:
        outline = self.panel.parameters.outline
        if outline is None:
            return []
        return [outline] if self.isSegmented else [outline, *self.parts()]

    def parts(self) -> list[Any]:
        given = self.panel.parameters
        if self.isSegmented:
            return [each for each in segmentIds(given.outline) if each in given.segments]
        return [
            n for n in referenced(given.parameterNode, "moreOutlines") if n is not given.outline
        ]

    def setParts(self, parts: list[Any]) -> None:
        given = self.panel.parameters
        given.segments = parts if self.isSegmented else []
        setReferenced(given.parameterNode, "moreOutlines", [] if self.isSegmented else parts)

    def constraints(self) -> list[Node]:
        return referenced(self.panel.parameters.parameterNode, "constraints")

    def setConstraints(self, nodes: list[Node]) -> None:
        setReferenced(self.panel.parameters.parameterNode, "constraints", nodes)

    def drawOutline(self) -> None:
        """A further curve of the same structure, or the first."""
        earlier = [] if self.isSegmented else self.outlines()
        node = next((node for node in earlier if not definedRows(node)), None)
        if node is None:
            name = structureName(earlier[0]) if earlier else _("Outline")
            node = addMarkups(CLOSED_CURVE, name, OUTLINE_COLOUR)
            node.GetDisplayNode().SetGlyphScale(1.5)
            node.GetDisplayNode().SetFillVisibility(False)
        self.knownOutline = self.panel.parameters.outline = node
        self.setParts(earlier)
        startPlacing(node, repeat=True)

    def placePin(self) -> None:
        node = next((node for node in self.constraints() if node.IsA(POINT_LIST)), None)
        node = node or self._addConstraint(POINT_LIST, _("Pins"), 2.0)
        startPlacing(node, repeat=False)

    def drawStretch(self) -> None:
        startPlacing(self._addConstraint(CURVE, _("Stretch"), 1.5), repeat=True)

    def fillDefaults(self) -> None:
        given, images = self.panel.parameters, usersImages()
        if given.volume is None and images:
            given.volume = backgroundVolume() if backgroundVolume() in images else images[0]
        if given.outline is None:
            self.followOutline()
            outlines = usersNodes(CLOSED_CURVE) or usersNodes("vtkMRMLSegmentationNode")
            given.outline = given.outline or (outlines[-1] if outlines else None)
            self.followOutline()

    def followOutline(self) -> None:
        """What was ticked for another outline does not carry over, unless that one was deleted."""
        given, known = self.panel.parameters, self.knownOutline
        if given.outline is known:
            return
        if given.outline is None and self.parts() and not slicer.mrmlScene.IsNodePresent(known):
            given.outline = self.parts()[0]
        elif self.isSegmented:
            self.setParts(segmentIds(given.outline)[:1])
            given.target = given.outline
        else:
            self.setParts([])
        self.knownOutline = given.outline

    def refresh(self) -> None:
        ui = self.panel.ui
        ui.partsLabel.text = _("Segments:") if self.isSegmented else _("More curves:")
        for menu in self._menus:
            menu.refresh()
        ui.hintLabel.visible = self.isDrawing or placingInto() in self.constraints()
        ui.hintLabel.text = (
            _("Click along the boundary, then right-click to finish.")
            if self.isDrawing
            else _("Click on the boundary.")
        )

    def _addConstraint(self, className: str, name: str, glyphScale: float) -> Node:
        node = addMarkups(className, name, PIN_COLOUR)
        node.GetDisplayNode().SetPointLabelsVisibility(False)
        node.GetDisplayNode().SetGlyphScale(glyphScale)
        self.setConstraints([*self.constraints(), node])
        return node

    def _partChoices(self) -> list[Choice]:
        outline = self.panel.parameters.outline
        if self.isSegmented:
            return [(each, segmentName(outline, each)) for each in segmentIds(outline)]
        return [(node, node.GetName()) for node in usersNodes(CLOSED_CURVE) if node is not outline]


def _constraintChoices() -> list[Choice]:
    nodes = usersNodes(POINT_LIST) + usersNodes(CURVE)
    return [(node, node.GetName()) for node in nodes if not node.IsA(CLOSED_CURVE)]
