"""A result, written to the output nodes and shown in the views."""

from collections.abc import Iterator, Sequence

import numpy as np
import SimpleITK as sitk
import slicer
import vtk

from imageconfidence.curves.bands import BANDS
from ImageConfidenceLib import Node
from ImageConfidenceLib.Messages import tr as _
from ImageConfidenceLib.Nodes.Markups import writePoints
from ImageConfidenceLib.Nodes.Segments import addSegment, isUnedited, segmentIds, setReferenceGrid
from ImageConfidenceLib.Nodes.Views import hideLayer, setHeatColours, setLegend, showLayer
from ImageConfidenceLib.Nodes.Voxels import writeVolume
from ImageConfidenceLib.Outputs.OutputNodes import Outputs
from ImageConfidenceLib.Outputs.Plots import writePlot
from ImageConfidenceLib.Outputs.Tables import writeSummary, writeTable

from .DisplayData import DisplayData

ACCEPT_TAG = "ImageConfidence.AcceptAs"
SHOWN = ("bands", "probability", "segments", "nothing")
MOST_CURVES = 12
# The band that is surely inside is nearly clear, so that the anatomy shows through it.
BAND_OPACITY, SURE_OPACITY = 0.38, 0.06
SAMPLE_COLOUR, SUGGESTION_COLOUR = (1.0, 1.0, 1.0), (1.0, 0.3, 1.0)


class Display:
    def __init__(self, outputs: Outputs) -> None:
        self.outputs = outputs
        self._beforePreview: tuple[Node, vtk.vtkMatrix4x4] | None = None
        self._labelsBefore: list[tuple[Node, str | None, float]] = []

    def write(self, displayData: DisplayData) -> Iterator[None]:
        """In steps, each short enough for the window to stay alive between them."""
        outputs, request = self.outputs, displayData.sampled.request
        name = request.volumeName
        self._beforePreview = None
        writeVolume(self._bands(name), displayData.bands)
        yield
        probability = outputs.ensure(
            "probability", "vtkMRMLScalarVolumeNode", f"{name} probability", _setUpProbability
        )
        writeVolume(probability, displayData.probability)
        yield
        yield from self._writeSegments(displayData)
        pins = outputs.ensure(
            "suggestions", "vtkMRMLMarkupsFiducialNode", f"{name} suggested pins", _setUpSuggestions
        )
        writePoints(
            pins, displayData.suggestedPins, [_("Pin here")] * len(displayData.suggestedPins)
        )
        self.revealSuggestion(0)
        yield
        table = outputs.ensure("table", "vtkMRMLTableNode", f"{name} slices")
        writeTable(table, displayData.table)
        writeSummary(table, displayData.summary)
        for role, plot in displayData.plots.items():
            yield from writePlot(outputs, role, plot)

    def writeCurves(self, curves: Sequence[np.ndarray], names: Sequence[str]) -> Iterator[None]:
        roles = [f"sample{number}" for number in range(min(len(curves), MOST_CURVES))]
        for role, curve, name in zip(roles, curves, names, strict=False):
            node = self.outputs.ensure(role, "vtkMRMLMarkupsClosedCurveNode", name, _setUpCurve)
            writePoints(node, curve)
            yield
        for role in set(self.curveRoles()) - set(roles):
            self.outputs.remove(role)
            yield

    def curveRoles(self) -> list[str]:
        return [role for role in self.outputs.roles() if role.startswith("sample")]

    def revealSuggestion(self, number: int) -> None:
        pins = self.outputs.get("suggestions")
        with slicer.util.NodeModify(pins):
            for row in range(pins.GetNumberOfControlPoints()):
                pins.SetNthControlPointVisibility(row, row == number)

    def show(self, shown: str, curves: bool = True) -> None:
        """Show one of `SHOWN`, with or without the sampled curves."""
        bands, probability, segments = map(self.outputs.get, SHOWN[:3])
        for name, layer, node, opacity in (
            ("bands", "Label", bands, 1.0),
            ("probability", "Foreground", probability, 0.45),
        ):
            if node and shown == name:
                showLayer(layer, node, opacity)
            else:
                hideLayer(layer, node)
        if segments:
            segments.SetDisplayVisibility(shown == "segments")
        for role in self.curveRoles():
            self.outputs.get(role).SetDisplayVisibility(curves)

    def preview(self, bands: sitk.Image, volumeName: str) -> None:
        """Show provisional bands, which `withdrawPreview` can take back."""
        if self._beforePreview is None:
            node, placement = self.outputs.writable("bands"), vtk.vtkMatrix4x4()
            if node:
                node.GetIJKToRASMatrix(placement)
            self._beforePreview = (node.GetImageData() if node else None, placement)
            self._labelsBefore = [
                (view, view.GetLabelVolumeID(), view.GetLabelOpacity())
                for view in slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode")
            ]
        node = self.outputs.writable("bands") or self._bands(volumeName)
        writeVolume(node, bands)
        showLayer("Label", node, 1.0)

    def withdrawPreview(self) -> None:
        if self._beforePreview is None:
            return
        (imageData, placement), self._beforePreview = self._beforePreview, None
        for view, labelId, opacity in self._labelsBefore:
            view.SetLabelVolumeID(labelId)
            view.SetLabelOpacity(opacity)
        if imageData is None:
            self.outputs.remove("bands", *([] if self.outputs.get("table") else ["colours"]))
        elif node := self.outputs.writable("bands"):
            with slicer.util.NodeModify(node):
                node.SetIJKToRASMatrix(placement)
                node.SetAndObserveImageData(imageData)

    def _bands(self, volumeName: str) -> Node:
        colours = self.outputs.ensure(
            "colours", "vtkMRMLColorTableNode", "Confidence bands", _setUpColours
        )
        node = self.outputs.ensure("bands", "vtkMRMLLabelMapVolumeNode", f"{volumeName} bands")
        node.GetDisplayNode().SetAndObserveColorNodeID(colours.GetID())
        return node

    def _writeSegments(self, displayData: DisplayData) -> Iterator[None]:
        earlier = self.outputs.writable("segments")
        if earlier and not all(isUnedited(earlier, each) for each in segmentIds(earlier)):
            # The Segment Editor picks up any segmentation, so this may now hold the user's work.
            self.outputs.release([earlier])
        name = f"{displayData.sampled.request.volumeName} nested regions"
        node = self.outputs.ensure("segments", "vtkMRMLSegmentationNode", name, _setUpSegments)
        node.SetAndObserveTransformNodeID(None)
        node.GetSegmentation().RemoveAllSegments()
        setReferenceGrid(node, displayData.sampled.block.whole)
        for region in displayData.regions:
            yield
            segmentId = addSegment(node, region.mask, region.name, region.colour)
            if region.acceptAs:
                node.GetSegmentation().GetSegment(segmentId).SetTag(ACCEPT_TAG, region.acceptAs)
        yield


def _setUpColours(node: Node) -> None:
    node.SetTypeToUser()
    node.SetNumberOfColors(max(band.value for band in BANDS) + 1)
    node.SetColor(0, "Outside", 0, 0, 0, 0)
    surest = max(band.lowest for band in BANDS)
    for band in BANDS:
        opacity = SURE_OPACITY if band.lowest == surest else BAND_OPACITY
        node.SetColor(band.value, band.name, *band.colour, opacity)


def _setUpProbability(node: Node) -> None:
    display = node.GetDisplayNode()
    display.AutoWindowLevelOff()
    display.SetWindowLevelMinMax(0, 1)
    display.SetThreshold(0.01, 1.01)
    display.ApplyThresholdOn()
    setHeatColours(display)
    setLegend(node, _("Probability"))


def _setUpSegments(node: Node) -> None:
    node.GetDisplayNode().SetOpacity2DFill(0.15)
    node.SetDisplayVisibility(False)


def _setUpSuggestions(node: Node) -> None:
    node.SetLocked(True)
    display = node.GetDisplayNode()
    display.SetGlyphType(display.StarBurst2D)
    display.SetGlyphScale(4)
    display.SetTextScale(2.5)
    display.SetSelectedColor(*SUGGESTION_COLOUR)


def _setUpCurve(node: Node) -> None:
    node.SetLocked(True)
    node.SetCurveTypeToLinear()
    node.SetNumberOfPointsPerInterpolatingSegment(1)
    display = node.GetDisplayNode()
    display.SetGlyphScale(0.2)
    display.SetLineThickness(1.0)
    display.SetFillVisibility(False)
    display.SetPropertiesLabelVisibility(False)
    display.SetSelectedColor(*SAMPLE_COLOUR)
