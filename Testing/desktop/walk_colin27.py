"""Both panels on a real brain: Colin27, from Debian's mricron-data. Takes the README's pictures."""

import unittest
from pathlib import Path

import numpy as np
import SimpleITK as sitk
import slicer
from driver import Walk, click, click_in_view, open_panel, picture, settle, wait, zoom
from walk_curves import column, draw

from imageconfidence.registration.simulation import random_warp
from ImageConfidenceLib.Nodes.Markups import addMarkups, writePoints
from ImageConfidenceLib.Nodes.Views import showLayer
from ImageConfidenceLib.Nodes.Voxels import addVolume
from RegistrationConfidenceLib.Display import ARROW_COLOUR, styleTargets

COLIN = Path("/usr/share/mricron/templates/ch2.nii.gz")
HEIGHT = 8
# Rough clicks around the left thalamus, in LPS; the right one is their mirror image.
THALAMUS = np.array([(7, 5), (15, 11), (21, 21), (21, 30), (13, 33), (6, 26), (3, 15)])


def on_slice(points):
    return np.column_stack([points, np.full(len(points), HEIGHT)]).astype(float)


@unittest.skipUnless(COLIN.exists(), "mricron-data is not installed")
class Colin27(Walk):
    def test_both_thalami_with_pins(self):
        display = slicer.util.loadVolume(str(COLIN), {"name": "Colin27"}).GetDisplayNode()
        display.AutoWindowLevelOff()
        display.SetWindowLevelMinMax(40, 170)
        zoom((0, 17, HEIGHT), 70)
        panel = open_panel("CurveSampling")
        for name, side in (("Left thalamus", 1), ("Right thalamus", -1)):
            draw(panel, on_slice(THALAMUS * (side, 1)))
            panel.parameters.outline.SetName(name)
            settle(panel)
        before = column(panel, "Uncertainty (mm)")
        for pin in on_slice([(21.5, 25), (-21.5, 25)]):
            click(panel.ui.pinButton)
            click_in_view(pin)
            settle(panel)
        assert sorted(column(panel, "Structure")) == ["Left thalamus", "Right thalamus"]
        assert (np.array(column(panel, "Uncertainty (mm)")) < before).all()
        picture("curve-sampling")

    def test_a_known_warp_is_found(self):
        image = sitk.ReadImage(str(COLIN), sitk.sitkFloat32)
        warp = random_warp(image, 6.0, 45.0, np.random.default_rng(4))
        fixed, moving = addVolume(image, "Colin27"), addVolume(sitk.Resample(image, warp), "Warped")
        grid = np.array([(x, y) for y in range(-42, 80, 30) for x in range(-45, 46, 30)])
        places = on_slice(grid[np.hypot(grid[:, 0] / 62, (grid[:, 1] - 18) / 78) < 1])
        points = addMarkups("vtkMRMLMarkupsFiducialNode", "Targets", ARROW_COLOUR)
        styleTargets(points)
        writePoints(points, places)
        showLayer("Background", fixed)
        zoom((0, 18, HEIGHT), 215)
        panel = open_panel("RegistrationConfidence")
        panel.ui.fixedSelector.setCurrentNode(fixed)
        panel.ui.movingSelector.setCurrentNode(moving)
        panel.ui.pointsSelector.setCurrentNode(points)
        wait()
        click(panel.ui.runButton)
        settle(panel)
        report = panel.logic.matched.match.report(places)
        assert report.contains([warp.TransformPoint(p) for p in places.tolist()]).mean() >= 0.9
        picture("registration-confidence")
