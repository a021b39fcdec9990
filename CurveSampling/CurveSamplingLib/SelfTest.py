"""The module's self-test: sample the example, pin it, and compare with the phantom's truth."""

from dataclasses import replace

import numpy as np

from imageconfidence.curves.phantoms import blob_volume
from ImageConfidenceLib.Nodes.Markups import addMarkups, readPoints, writePoints
from ImageConfidenceLib.Nodes.Segments import readSegment
from ImageConfidenceLib.Nodes.Voxels import Voxels, volumeVoxels

from .Example import clicksAround, loadExample
from .Logic import CurveSamplingLogic


def check() -> None:
    phantom = blob_volume()
    volume, outline = loadExample()
    grid = volumeVoxels(volume).worldGrid()
    index = round(grid.indices(readPoints(outline).positions[0])[2])
    truth, rough = (
        replace(Voxels.fromImage(mask), label=1).on(grid)[index] > 0
        for mask in (phantom.truth, phantom.outline)
    )
    logic = CurveSamplingLogic()

    before = logic.run(volume, [outline])
    assert before.converged
    accepted = logic.accept()
    kept = readSegment(accepted.segmentation, accepted.segments[0]).on(grid) > 0
    assert kept.sum() == kept[index].sum(), "Only the outlined slice is filled"
    assert (kept[index] ^ truth).sum() < (rough ^ truth).sum(), "It beats the outline"

    pins = addMarkups("vtkMRMLMarkupsFiducialNode", "Pins", (1, 1, 0))
    places = clicksAround(phantom.truth, 4, index)
    writePoints(pins, places)
    after = logic.run(volume, [outline], [pins])
    for place in places:
        misses = np.linalg.norm(after.contours[0].curves - place, axis=-1).min(axis=1)
        assert misses.max() < 0.01, "Every sample passes through every pin"
    assert after.slices[0].uncertainty < before.slices[0].uncertainty, "Pins narrow the bands"
