"""A filled segment would hide the bands, so it is shown as an outline while they are in view."""

import slicer

from .. import Node

HIDDEN_ATTRIBUTE = "ImageConfidence.FillHidden"  # on the node, as it may be saved in this state


def hideFill(segmentation: Node) -> None:
    """Of this segmentation, or of none. Any other that was hidden here is filled again."""
    chosen: Node = segmentation.GetDisplayNode() if segmentation else None
    for display in slicer.util.getNodesByClass("vtkMRMLSegmentationDisplayNode"):
        if display.GetAttribute(HIDDEN_ATTRIBUTE):
            if display is not chosen:
                display.RemoveAttribute(HIDDEN_ATTRIBUTE)
                display.SetVisibility2DFill(True)
        elif display is chosen and display.GetVisibility2DFill():
            display.SetAttribute(HIDDEN_ATTRIBUTE, "true")
            display.SetVisibility2DFill(False)


def restoreFills(*_event: object) -> None:
    hideFill(None)
