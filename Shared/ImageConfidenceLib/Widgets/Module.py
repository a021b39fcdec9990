"""Wiring for a module file. Slicer imports this at start-up, so it imports nothing heavy."""

import sys
from importlib import import_module

import slicer
from slicer.ScriptedLoadableModule import ScriptedLoadableModule, ScriptedLoadableModuleWidget


class PanelHost(ScriptedLoadableModuleWidget):
    """Builds `<Module>Lib.Widgets.Panel.<Module>Panel` when the module is first opened."""

    def setup(self) -> None:
        super().setup()
        panels = import_module(f"{self.moduleName}Lib.Widgets.Panel")
        self.panel = getattr(panels, f"{self.moduleName}Panel")(self)
        if getattr(self.parent, "isEntered", False):  # as it is after Reload
            self.enter()

    @property
    def logic(self) -> object:
        return self.panel.logic

    def enter(self) -> None:
        self.panel.enter()

    def exit(self) -> None:
        self.panel.exit()

    def cleanup(self) -> None:
        self.panel.cleanup()


def offerExample(module: ScriptedLoadableModule) -> None:
    """List the module's generated example in Sample Data."""

    def load(source: object) -> None:
        slicer.util.selectModule(module.moduleName)
        slicer.util.getModuleWidget(module.moduleName).panel.loadExample()

    def register() -> None:
        if sampleData := sys.modules.get("SampleData"):
            sampleData.SampleDataLogic.registerCustomSampleDataSource(
                category="ImageConfidence",
                sampleName=module.moduleName,
                thumbnailFileName=module.resourcePath(f"Icons/{module.moduleName}.png"),
                uris=[],
                fileNames=[],
                nodeNames=[],
                customDownloader=load,
            )

    register()  # for a module that is added to a running application
    slicer.app.connect("startupCompleted()", register)
