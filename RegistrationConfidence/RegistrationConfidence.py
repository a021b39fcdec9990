"""The module's metadata and wiring. The rest is in RegistrationConfidenceLib."""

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

from ImageConfidenceLib.Outputs.Fades import restoreFades  # noqa: E402
from ImageConfidenceLib.Widgets import Module  # noqa: E402


class RegistrationConfidence(ScriptedLoadableModule):
    def __init__(self, parent: "slicer.qSlicerScriptedLoadableModule") -> None:
        super().__init__(parent)
        parent.title = _("Registration Confidence")
        parent.categories = [translate("qSlicerAbstractCoreModule", "Registration")]
        parent.contributors = ["ImageConfidence contributors"]
        parent.helpText = _(
            "Shows how far to trust a registration. Choose a transform and its two volumes, and "
            "get the error at each point in millimetres, with a confidence region. Sample Data has "
            "an example. For research; not a medical device."
        )
        parent.acknowledgementText = _(
            "After Allison, Watanabe and Avasarala, Confidence Region Estimation for Medical "
            "Image Registration."
        )
        Module.offerExample(self)
        slicer.mrmlScene.AddObserver(slicer.mrmlScene.EndImportEvent, restoreFades)


class RegistrationConfidenceWidget(Module.PanelHost):
    pass


class RegistrationConfidenceTest(ScriptedLoadableModuleTest):
    def setUp(self) -> None:
        slicer.mrmlScene.Clear()

    def test_phantom(self) -> None:
        from RegistrationConfidenceLib.SelfTest import check

        check()
        self.delayDisplay("Test passed")
