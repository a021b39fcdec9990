"""What the slice views show."""

from collections.abc import Sequence

import numpy as np
import slicer

from imageconfidence.words import in_figures

from .. import Node
from .Coordinates import placementToLps, toRas

type Plane = tuple[np.ndarray, np.ndarray]  # a point on it and its unit normal


def viewPlane(sliceNode: Node) -> Plane:
    matrix = placementToLps(sliceNode.GetSliceToRAS())
    return matrix[:3, 3], matrix[:3, 2] / np.linalg.norm(matrix[:3, 2])


def visibleViews() -> list[Node]:
    """The slice nodes in the layout, or all of them where there is no layout."""
    views = slicer.util.getNodesByClass("vtkMRMLSliceNode")
    return [view for view in views if view.IsMappedInLayout()] or views


def backgroundVolume() -> Node:
    """The volume that the first slice view shows, or None."""
    composites = slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode")
    shown = (composite.GetNodeReference("backgroundVolume") for composite in composites)
    return next(filter(None, shown), None)


def showLayer(layer: str, node: Node, opacity: float | None = None) -> None:
    """Put a volume in the "Background", "Foreground" or "Label" layer of every slice view."""
    for composite in slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode"):
        if getattr(composite, f"Get{layer}VolumeID")() != node.GetID():
            getattr(composite, f"Set{layer}VolumeID")(node.GetID())
            if opacity is not None:
                getattr(composite, f"Set{layer}Opacity")(opacity)
            _wakeLegend(node)


def showBackground(volume: Node, through: Sequence[float] | np.ndarray) -> None:
    """Show all of a volume, on the slices through an LPS point."""
    showLayer("Background", volume)
    if application := getattr(slicer, "app", None):
        application.applicationLogic().FitSliceToAll()
    jumpTo(through)


def hideLayer(layer: str, node: Node) -> None:
    """Empty the layer wherever it shows this node."""
    for composite in slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode"):
        if node and getattr(composite, f"Get{layer}VolumeID")() == node.GetID():
            getattr(composite, f"Set{layer}VolumeID")(None)
            _wakeLegend(node)


def jumpTo(point: Sequence[float] | np.ndarray) -> None:
    """Bring every slice view to an LPS point, panning only those in which it is out of sight."""
    ras = toRas(point)
    for view in slicer.util.getNodesByClass("vtkMRMLSliceNode"):
        toScreen = np.linalg.inv(slicer.util.arrayFromVTKMatrix(view.GetXYToRAS()))
        share = (toScreen @ [*ras, 1])[:2] / view.GetDimensions()[:2]
        inSight = ((share > 0.05) & (share < 0.95)).all()
        (view.JumpSliceByOffsetting if inSight else view.JumpSliceByCentering)(*ras)


def markPlace(point: Sequence[float] | np.ndarray) -> None:
    """Put Slicer's own crosshair on an LPS point."""
    for crosshair in slicer.util.getNodesByClass("vtkMRMLCrosshairNode"):
        crosshair.SetCrosshairRAS(*toRas(point))
        if crosshair.GetCrosshairMode() == crosshair.NoCrosshair:
            crosshair.SetCrosshairMode(crosshair.ShowSmallBasic)


def setHeatColours(display: Node) -> None:
    """Plasma where the application has it; the MRML libraries alone have only built-in tables."""
    preferred = "vtkMRMLColorTableNodeFilePlasma.txt"
    found = slicer.mrmlScene.GetNodeByID(preferred)
    display.SetAndObserveColorNodeID(preferred if found else "vtkMRMLColorTableNodeIron")


def setLegend(volume: Node, title: str, top: float = 1.0) -> None:
    """A colour bar in the slice views that show the volume. `top` is about its largest value."""
    legend = slicer.vtkSlicerColorLogic.AddDefaultColorLegendDisplayNode(volume)
    legend.SetTitleText(title)
    legend.SetVisibility3D(False)
    legend.SetSize(0.08, 0.3)
    legend.SetNumberOfLabels(5)
    legend.SetLabelFormat(f"%.{len(in_figures(top / 4, 2).partition('.')[2])}f")
    for text in (legend.GetTitleTextProperty(), legend.GetLabelTextProperty()):
        text.SetFontFamilyToArial()


def _wakeLegend(volume: Node) -> None:
    """A legend does not notice by itself that its volume has come into view or left it."""
    if legend := slicer.vtkSlicerColorLogic.GetColorLegendDisplayNode(volume):
        legend.Modified()
