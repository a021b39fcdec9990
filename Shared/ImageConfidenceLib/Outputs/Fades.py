"""Colour tables that fade a model with its distance from the slice that it is projected on."""

from collections.abc import Sequence

import slicer

from .. import Node

DEPTH_ATTRIBUTE = "ImageConfidence.FadeDepth"
STEPS = 13


def writeFade(node: Node, colour: Sequence[float], opacity: float, depth: float) -> None:
    """Clear from `depth` mm on, to either side."""
    with slicer.util.NodeModify(node):
        node.SetTypeToUser()
        node.SetNumberOfColors(STEPS)
        for index in range(STEPS):
            nearness = 1 - abs(2 * index / (STEPS - 1) - 1)
            node.SetColor(index, "Distance", *colour, opacity * min(3 * nearness, 1))
        node.SetAttribute(DEPTH_ATTRIBUTE, repr(depth))
        node.GetLookupTable().SetRange(-depth, depth)


def restoreFades(*_event: object) -> None:
    """Call after loading a scene: a colour table's file does not keep its range."""
    for node in slicer.util.getNodesByClass("vtkMRMLColorTableNode"):
        if (depth := node.GetAttribute(DEPTH_ATTRIBUTE)) and node.GetLookupTable():
            node.GetLookupTable().SetRange(-float(depth), float(depth))
            node.Modified()
