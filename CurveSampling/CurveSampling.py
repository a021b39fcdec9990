"""The module's metadata and wiring. The rest is in CurveSamplingLib."""

import sys
from pathlib import Path

import slicer
from slicer.i18n import tr as _
from slicer.i18n import translate
from slicer.ScriptedLoadableModule import ScriptedLoadableModule, ScriptedLoadableModuleTest

# In a clone the shared packages have a folder of their own; installed, they sit beside this file.
SHARED = Path(__file__).resolve().parents[1] / "Shared"
if SHARED.is_dir() and str(SHARED) not in sys.path:
    sys.path.insert(0, str(SHARED))

from ImageConfidenceLib.Outputs.Fills import restoreFills  # noqa: E402
from ImageConfidenceLib.Widgets import Module  # noqa: E402


class CurveSampling(ScriptedLoadableModule):
    def __init__(self, parent: "slicer.qSlicerScriptedLoadableModule") -> None:
        super().__init__(parent)
        parent.title = _("Curve Sampling")
        parent.categories = [translate("qSlicerAbstractCoreModule", "Segmentation")]
        parent.contributors = ["ImageConfidence contributors"]
        parent.helpText = _(
            "Shows how far to trust a contour. Draw a rough curve or choose a segment, and get "
            "confidence bands, a size with its interval, and a segment to accept. Sample Data has "
            "an example. For research; not a medical device."
        )
        parent.acknowledgementText = _(
            "After Fan, Fisher, Wells, Levitt and Willsky, MCMC Curve Sampling for Image "
            "Segmentation."
        )
        Module.offerExample(self)
        slicer.mrmlScene.AddObserver(slicer.mrmlScene.EndImportEvent, restoreFills)


class CurveSamplingWidget(Module.PanelHost):
    pass


class CurveSamplingTest(ScriptedLoadableModuleTest):
    def setUp(self) -> None:
        slicer.mrmlScene.Clear()

    def test_phantom(self) -> None:
        from CurveSamplingLib.SelfTest import check

        check()
        self.delayDisplay("Test passed")
