"""A result, written to the output nodes and shown in the views."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import batched, takewhile

import numpy as np
import SimpleITK as sitk
import slicer
import vtk
from vtkmodules.util import numpy_support

from imageconfidence import Mistake
from imageconfidence.curves.bands import BANDS
from imageconfidence.reports import Plot

from .. import Node
from ..Messages import tr as _
from ..Nodes.Markups import writePoints
from ..Nodes.Segments import addSegment, isUnedited, segmentIds, setReferenceGrid
from ..Nodes.Views import hideLayer, setHeatColours, setLegend, showLayer
from ..Nodes.Voxels import writeVolume
from ..Outputs.OutputNodes import Outputs
from ..Outputs.Plots import removePlot, writePlot
from ..Outputs.Tables import writeSummary, writeTable
from ..Worker import finish
from .Shown import Region, Shown, maskOf
from .Surface import DOUBT

ACCEPT_TAG = "ImageConfidence.AcceptAs"
SHOWN = ("bands", "probability", "segments", "nothing")
MOST_CURVES, MOST_LINES = 12, 6
SEGMENTS_AT_ONCE = 12  # as every view goes through all the segments at each modification
# The band that is surely inside is nearly clear, so that the anatomy shows through it.
BAND_OPACITY, SURE_OPACITY = 0.38, 0.06
ADDED_COLOUR, REMOVED_COLOUR = (0.2, 0.9, 0.3), (1.0, 0.2, 0.8)
SAMPLE_COLOUR, SUGGESTION_COLOUR = (1.0, 1.0, 1.0), (1.0, 0.3, 1.0)


class Display:
    def __init__(self, outputs: Outputs) -> None:
        self.outputs = outputs
        self._beforePreview: tuple[Node, vtk.vtkMatrix4x4] | None = None
        self._labelsBefore: list[tuple[Node, str | None, float]] = []
        self._written: dict[str, Region] = {}  # by segment ID
        self._plots: dict[str, Plot] = {}

    def write(self, shown: Shown) -> Iterator[None]:
        """In steps, each short enough for the window to stay alive between them."""
        outputs, name = self.outputs, shown.volumeName
        self._beforePreview = None
        outputs.remove("fix", "measures")  # which were of the last result
        removePlot(outputs, "dvh")
        writeVolume(self._bands(name), shown.bands)
        yield
        probability = outputs.ensure(
            "probability", "vtkMRMLScalarVolumeNode", f"{name} probability", _setUpProbability
        )
        writeVolume(probability, shown.probability)
        yield
        yield from self._writeSegments(shown)
        pins = outputs.ensure(
            "suggestions", "vtkMRMLMarkupsFiducialNode", f"{name} suggested pins", _setUpSuggestions
        )
        writePoints(pins, shown.suggestedPins, [_("Pin here")] * len(shown.suggestedPins))
        self.revealSuggestion(0)
        yield
        table = outputs.ensure("table", "vtkMRMLTableNode", f"{name} slices")
        writeTable(table, shown.table)
        writeSummary(table, shown.summary)
        for role, columns in (("structures", shown.structures), ("findings", shown.findings)):
            if columns:
                writeTable(outputs.ensure(role, "vtkMRMLTableNode", f"{name} {role}"), columns)
            else:
                outputs.remove(role)
        yield
        self._writeSurface(shown)
        self._plots = shown.plots
        for role, plot in shown.plots.items():
            # Each line is two nodes, so a crowded chart waits until it is asked for.
            if len(plot.series) <= MOST_LINES:
                yield from writePlot(outputs, role, plot)
            else:
                removePlot(outputs, role)

    def chart(self, role: str) -> Node:
        """The chart "histograms" or "slices", or None."""
        if self.outputs.get(role) is None and role in self._plots:
            finish(writePlot(self.outputs, role, self._plots[role]))
        return self.outputs.get(role)

    def writeFix(self, shown: Shown, finding: Mistake) -> None:
        node = self._segmentation("fix", f"{shown.volumeName} proposed fix")
        node.GetSegmentation().RemoveAllSegments()
        setReferenceGrid(node, shown.grid)
        look = (_("To add"), ADDED_COLOUR) if finding.adds else (_("To remove"), REMOVED_COLOUR)
        addSegment(node, maskOf(finding.fix), *look)
        node.GetDisplayNode().SetOpacity2DFill(0.3)
        node.GetDisplayNode().SetSliceIntersectionThickness(2)
        node.SetDisplayVisibility(True)

    def _writeSurface(self, shown: Shown) -> None:
        if shown.surface is None:
            self.outputs.remove("surface")
            return
        name = f"{shown.volumeName} surface"
        node = self.outputs.ensure("surface", "vtkMRMLModelNode", name, _setUpSurface)
        node.SetAndObservePolyData(shown.surface)
        doubts = numpy_support.vtk_to_numpy(shown.surface.GetPointData().GetArray(DOUBT))
        node.GetDisplayNode().SetScalarRange(
            0, max(np.quantile(doubts, 0.99), 3 * np.median(doubts))
        )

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

    def _segmentation(self, role: str, name: str) -> Node:
        earlier = self.outputs.writable(role)
        if earlier and not all(isUnedited(earlier, each) for each in segmentIds(earlier)):
            # The Segment Editor picks up any segmentation, so this may now hold the user's work.
            self.outputs.release([earlier])
        node = self.outputs.ensure(role, "vtkMRMLSegmentationNode", name, _setUpSegments)
        node.SetAndObserveTransformNodeID(None)
        return node

    def _writeSegments(self, shown: Shown) -> Iterator[None]:
        """Those that a click has left as they were stay in the node."""
        node = self._segmentation("segments", f"{shown.volumeName} nested regions")
        regions, present = shown.regions, segmentIds(node)
        pairs = list(takewhile(partial(_looksAlike, node), zip(regions, present, strict=False)))
        for segmentId in present[len(pairs) :]:
            node.GetSegmentation().RemoveSegment(segmentId)
        setReferenceGrid(node, shown.grid)
        self._written = {key: region for region, key in pairs if self._written.get(key) is region}
        stale = [(region, key) for region, key in pairs if key not in self._written]
        for batch in batched(stale, SEGMENTS_AT_ONCE):
            yield
            # Slicer's lists follow one modification only if IDs, names and colours stay the same.
            with slicer.util.NodeModify(node):
                for region, segmentId in batch:
                    self._writeRegion(node, region, segmentId)
        for region in regions[len(pairs) :]:
            yield
            self._writeRegion(node, region)
        yield

    def _writeRegion(self, node: Node, region: Region, replacing: str = "") -> None:
        tags = {ACCEPT_TAG: region.acceptAs} if region.acceptAs else {}
        segmentId = addSegment(node, region.mask, region.name, region.colour, tags, replacing)
        self._written[segmentId] = region


def _looksAlike(node: Node, pair: tuple[Region, str]) -> bool:
    region, segment = pair[0], node.GetSegmentation().GetSegment(pair[1])
    # Slicer's list of segments writes its own rounding of a colour back.
    isOfColour = np.allclose(segment.GetColor(), region.colour[:3], atol=1 / 255)
    return segment.GetName() == region.name and isOfColour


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


def _setUpSurface(node: Node) -> None:
    display = node.GetDisplayNode()
    display.SetActiveScalar(DOUBT, vtk.vtkAssignAttribute.POINT_DATA)
    display.SetScalarRangeFlag(display.UseManualScalarRange)
    display.SetScalarVisibility(True)
    setHeatColours(display)
    setLegend(node, _("Uncertainty (mm)"))
    legend = slicer.vtkSlicerColorLogic.GetColorLegendDisplayNode(node)
    legend.SetVisibility2D(False)
    legend.SetVisibility3D(True)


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
