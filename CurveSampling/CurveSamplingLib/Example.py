"""Example data, generated so that it needs no download."""

import numpy as np
import SimpleITK as sitk

from imageconfidence.curves.phantoms import blob_volume
from imageconfidence.grids import VoxelGrid
from ImageConfidenceLib import Node
from ImageConfidenceLib.Nodes.Markups import addMarkups, writePoints
from ImageConfidenceLib.Nodes.Views import showBackground
from ImageConfidenceLib.Nodes.Voxels import addVolume

OUTLINE_COLOUR = (0.3, 0.9, 0.4)


def loadExample() -> tuple[Node, Node]:
    """Add a phantom and a rough closed curve on its widest outlined slice. Returns both."""
    phantom = blob_volume()
    volume = addVolume(phantom.image, "Phantom")
    outline = addMarkups("vtkMRMLMarkupsClosedCurveNode", "Outline", OUTLINE_COLOUR)
    points = clicksAround(phantom.outline)
    writePoints(outline, points)
    showBackground(volume, points.mean(axis=0))
    return volume, outline


def clicksAround(label: sitk.Image, count: int = 10, index: int | None = None) -> np.ndarray:
    """Where a user would click around a roundish mask, by default on its largest slice."""
    masks = sitk.GetArrayViewFromImage(label) > 0
    index = int(masks.sum(axis=(1, 2)).argmax()) if index is None else index
    rows, columns = np.nonzero(masks[index])
    spokes = columns - columns.mean() + 1j * (rows - rows.mean())
    rays = np.exp(2j * np.pi * np.arange(count) / count)
    along = spokes[None] / rays[:, None]
    ends = rays * (np.where(np.abs(along.imag) < 0.75, along.real, 0).max(axis=1) + 0.25)
    indices = [ends.real + columns.mean(), ends.imag + rows.mean(), np.full(count, index)]
    return VoxelGrid.of(label).points(np.column_stack(indices))
