"""The scenes that release 0.1.0 saved, opened in the panels and carried on with."""

from pathlib import Path

import slicer
from driver import Walk, click, open_panel, settle

STORED = Path(__file__).resolve().parents[1] / "release" / "stored"


def opened(name, module):
    slicer.util.loadScene(str(STORED / name))
    panel = open_panel(module)
    settle(panel)
    return panel


class Released(Walk):
    def test_the_curve_scene(self):
        panel = opened("curve-sampling.mrb", "CurveSampling")
        ui, bands = panel.ui, panel.logic.outputs.get("bands")
        assert ui.volumeSelector.currentNode().GetName() == "Phantom"
        assert ui.summaryLabel.text.startswith("Outline: ")
        click(ui.acceptButton)
        assert slicer.util.getNode("Accepted").GetSegmentation().GetNumberOfSegments() == 2
        click(ui.runButton)
        settle(panel)
        assert not ui.statusLabel.visible, ui.statusLabel.text
        assert panel.logic.outputs.get("bands") is bands

    def test_the_registration_scene_keeps_its_own_tolerance(self):
        panel = opened("registration-confidence.mrb", "RegistrationConfidence")
        ui = panel.ui
        assert (ui.toleranceBox.value, ui.table.rowCount) == (5, 12)
        ui.toleranceBox.value = 50
        settle(panel)
        assert "12 pass" in ui.summaryLabel.text
        assert not ui.statusLabel.visible, ui.statusLabel.text
