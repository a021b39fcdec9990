"""Wiring for a module file. Slicer imports this at start-up, so it imports nothing heavy."""

from importlib import import_module
from typing import Any

import slicer
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleWidget


class PanelHost(ScriptedLoadableModuleWidget):
    """Builds `<Module>Lib.Widgets.Panel.<Module>Panel` when the module is first opened."""

    def setup(self) -> None:
        super().setup()
        panels = import_module(f"{self.moduleName}Lib.Widgets.Panel")
        self.panel = getattr(panels, f"{self.moduleName}Panel")(self)

    @property
    def logic(self) -> Any:
        return self.panel.logic

    def enter(self) -> None:
        self.panel.enter()

    def exit(self) -> None:
        self.panel.exit()

    def cleanup(self) -> None:
        self.panel.cleanup()


def offerExample(module: Any) -> None:
    """List the module's generated example in Sample Data."""

    def load(source: Any) -> None:
        slicer.util.selectModule(module.moduleName)
        slicer.util.getModuleWidget(module.moduleName).panel.loadExample()

    def register() -> None:
        if "SampleData" in slicer.util.moduleNames():
            import_module("SampleData").SampleDataLogic.registerCustomSampleDataSource(
                category="ImageConfidence",
                sampleName=module.moduleName,
                thumbnailFileName=module.resourcePath(f"Icons/{module.moduleName}.png"),
                customDownloader=load,
            )

    slicer.app.connect("startupCompleted()", register)
