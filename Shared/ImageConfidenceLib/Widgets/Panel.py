"""What both panels do alike: follow the scene and the parameter node, and run tasks."""

import logging
from collections.abc import Callable, Iterator
from typing import Any, ClassVar

import qt
import slicer
import vtk
from slicer.i18n import tr as _

from imageconfidence import InputError

from .. import Node
from ..Outputs.OutputNodes import isOutput, removeNode
from ..Outputs.ParameterSets import ParameterSets
from ..Worker import Job
from .Module import PanelHost
from .RunBar import RunBar
from .Runner import Runner, Task

OUTDATED_ATTRIBUTE = "ImageConfidence.Outdated"
BACKGROUND_UPDATE_MS = 1000  # while another module is in use, which must not be slowed


class Panel:
    """Subclasses declare `parameters` and `logic`, and fill in what raises NotImplementedError."""

    parametersType: ClassVar[Any]
    logicType: ClassVar[Any]

    def __init__(self, host: PanelHost) -> None:
        self.widget = slicer.util.loadUI(host.resourcePath(f"UI/{host.moduleName}.ui"))
        host.layout.addWidget(self.widget)
        self.ui = slicer.util.childWidgetVariables(self.widget)
        self.ui.parameterSetSelector.addAttribute(
            "vtkMRMLScriptedModuleNode", "ModuleName", host.moduleName
        )
        self.ui.parameterSetSelector.baseName = host.moduleName
        self.widget.setMRMLScene(slicer.mrmlScene)
        self.parameters: Any = None
        self.logic: Any = None
        self.runner = Runner(self._showProgress, self._fail)
        self.isEntered = False
        self.problem = ""
        # What the inputs looked like when the result shown was made, and when last looked at.
        self.shownState: Any = None
        self.seenState: Any = None
        self._sets = ParameterSets(host.moduleName)
        self._bar = RunBar(self.ui)
        self._stage = (False, False)
        self._guiTag = None
        self._hasNewNodes = False
        self._signals: list[tuple[Any, Callable]] = []
        self._filters: set[Any] = set()
        self._watched: dict[Node, int] = {}
        self._updateTimer = qt.QTimer()
        self._updateTimer.setSingleShot(True)
        self._updateTimer.timeout.connect(self.update)
        self._sceneObservers = self._observeScene()
        self.connect(self.ui.runButton.clicked, self.run)
        self.connect(self.ui.cancelButton.clicked, self.cancel)
        self.connect(self.ui.parameterSetSelector.currentNodeChanged, self._onParameterSetChosen)

    def parametersChanged(self) -> None:
        """Start afresh, because another parameter node has come into use."""
        raise NotImplementedError

    def inputNodes(self) -> list[Node]:
        raise NotImplementedError

    def state(self) -> object:
        """A value that changes whenever a run would give another result."""
        raise NotImplementedError

    def missing(self) -> str:
        """What stands in the way of a run, as the text of the disabled button."""
        raise NotImplementedError

    def hasResult(self) -> bool:
        raise NotImplementedError

    def fillDefaults(self) -> None:
        raise NotImplementedError

    def run(self) -> None:
        raise NotImplementedError

    def refresh(self) -> None:
        """Bring the module's own widgets up to date."""
        raise NotImplementedError

    def inputsChanged(self) -> bool:
        """React to an edit. Return False to be asked again at the next update."""
        raise NotImplementedError

    def runAbandoned(self) -> None:
        """Take back anything provisional."""

    def watchedNodes(self) -> list[Node]:
        return self.inputNodes()

    def connect(self, signal: Any, action: Callable[[], object]) -> None:
        """Call `action` on a signal, and show bad input as a sentence in the panel."""

        def slot(*_arguments: object) -> None:
            if self.parameters:
                self.attempt(action)

        signal.connect(slot)
        self._signals.append((signal, slot))

    def attempt(self, action: Callable[[], object]) -> None:
        self.problem = ""
        try:
            action()
        except InputError as error:
            self.problem = str(error)
        self.scheduleUpdate()

    def startAside[Outcome](
        self, job: Job[Outcome], publish: Callable[[Outcome], Iterator[None]]
    ) -> None:
        """Start a task that edits of the inputs wait for."""
        self.cancel()
        self.runner.start(Task(job, publish, isAside=True))

    def cancel(self) -> None:
        self.runner.cancel()
        self.runAbandoned()

    def enter(self) -> None:
        self.isEntered = True
        self._updateTimer.stop()
        if self.parameters is None:
            self.setParameterNode(self._sets.preferred())
        self.fillDefaults()
        if not self.hasResult():
            self.seenState = self.state()  # opening the module starts nothing
        self.update()

    def exit(self) -> None:
        self.isEntered = False

    def cleanup(self) -> None:
        self.setParameterNode(None)
        self.runner.close()
        self._updateTimer.stop()
        self._updateTimer.timeout.disconnect(self.update)
        while self._sceneObservers:
            slicer.mrmlScene.RemoveObserver(self._sceneObservers.pop())
        while self._signals:
            signal, slot = self._signals.pop()
            signal.disconnect(slot)

    def setParameterNode(self, node: Node) -> None:
        if self.parameters:
            if self.parameters.parameterNode is node:
                return
            self.cancel()
            self.parameters.disconnectGui(self._guiTag)
        self.parameters, self.logic, self.problem = None, None, ""
        self._watch([])
        while self._filters:  # in the next scene, those IDs may be the user's nodes'
            self._filters.pop().hiddenNodeIDs = ()
        if node is None:
            return
        self.ui.parameterSetSelector.setCurrentNode(node)
        self._sets.activate(node)
        parameters = self.parametersType(node)
        self._guiTag = parameters.connectGui(self.ui)
        self.parameters, self.logic = parameters, self.logicType(node)
        self.seenState = self.state()
        self.shownState = None if node.GetAttribute(OUTDATED_ATTRIBUTE) else self.seenState
        self.parametersChanged()
        self.update()

    def scheduleUpdate(self, *_event: object) -> None:
        if not self._updateTimer.isActive():
            self._updateTimer.start(0 if self.isEntered else BACKGROUND_UPDATE_MS)

    def update(self) -> None:
        if self.parameters is None:
            if self.isEntered and not slicer.mrmlScene.IsBatchProcessing():
                self.enter()
            return
        if self.isEntered and self._hasNewNodes:
            self._hasNewNodes = False
            self.fillDefaults()
        node = self.parameters.parameterNode
        interaction = slicer.app.applicationLogic().GetInteractionNode()
        self._watch([node, interaction, *filter(None, self.watchedNodes())])
        if not self.isEntered and not self.hasResult():
            return
        state, missing = self.state(), self.missing()
        if self.isEntered and state != self.seenState and not self.runner.isAside:
            self.problem = ""
            try:
                if self.inputsChanged():
                    self.seenState = state
            except InputError as error:
                self.cancel()
                self.problem, self.seenState = str(error), state
        isOutdated = self.hasResult() and state != self.shownState
        node.SetAttribute(OUTDATED_ATTRIBUTE, "true" if isOutdated else None)
        if self.isEntered:
            stale = _("The inputs have changed since this result was made.")
            message = self.problem or (stale if isOutdated and not self.runner.isBusy else "")
            self._bar.showStatus(missing, message)
            self._showProgress()
            self.refresh()

    def hideOutputs(self, *selectors: slicer.qMRMLNodeComboBox) -> None:
        """Keep the module's results out of selectors for its inputs."""
        ids = tuple(node.GetID() for node in self.logic.outputs.nodes() if isOutput(node))
        for model in (selector.sortFilterProxyModel() for selector in selectors):
            if tuple(model.hiddenNodeIDs) != ids:
                model.hiddenNodeIDs = ids
                self._filters.add(model)

    def _showProgress(self) -> None:
        isBusy = self.runner.isBusy
        self._bar.showProgress(self.runner.progress if isBusy else None, self.runner.seconds)
        if (isBusy, self.runner.hasPreviewed) != self._stage:
            self._stage = (isBusy, self.runner.hasPreviewed)
            self.scheduleUpdate()

    def _fail(self, error: Exception) -> None:
        self.runAbandoned()
        self.problem = str(error)
        if isinstance(error, MemoryError):
            self.problem = _("There is not enough memory for this run.")
        elif not isinstance(error, InputError):
            logging.error("The run failed", exc_info=error)
            self.problem = _("The run failed; the error log has the details.")
        self.scheduleUpdate()

    def _watch(self, nodes: list[Node]) -> None:
        for node in set(self._watched) - set(nodes):
            node.RemoveObserver(self._watched.pop(node))
        for node in set(nodes) - set(self._watched):
            self._watched[node] = node.AddObserver(vtk.vtkCommand.AnyEvent, self.scheduleUpdate)

    def _observeScene(self) -> list[int]:
        scene = slicer.mrmlScene
        handlers = {
            scene.StartCloseEvent: self._onSceneClosing,
            scene.StartImportEvent: self._onSceneLeaving,
            scene.EndBatchProcessEvent: self.scheduleUpdate,
            scene.NodeAddedEvent: self._onNodeAdded,
            scene.NodeAboutToBeRemovedEvent: self._onNodeLeaving,
        }
        # Ahead of the selectors, which would otherwise move on to a neighbour of a removed node.
        return [scene.AddObserver(event, handler, 100) for event, handler in handlers.items()]

    def _onNodeAdded(self, *_event: object) -> None:
        self._hasNewNodes = True
        self.scheduleUpdate()

    def _onSceneClosing(self, *_event: object) -> None:
        self.runner.cancel(finishWriting=False)
        self.setParameterNode(None)
        # Slicer logs errors for every segmentation but the first that it finds in a closing scene.
        for node in slicer.util.getNodesByClass("vtkMRMLSegmentationNode"):
            if isOutput(node):
                removeNode(node)

    def _onSceneLeaving(self, *_event: object) -> None:
        self.setParameterNode(None)

    @vtk.calldata_type(vtk.VTK_OBJECT)
    def _onNodeLeaving(self, _scene: object, _event: str, node: Node) -> None:
        self.scheduleUpdate()
        if self.parameters is None:
            return
        if node is self.parameters.parameterNode:
            self.runner.cancel(finishWriting=False)
            self.setParameterNode(None)
        elif node in self.inputNodes():
            self.cancel()
            self._hasNewNodes = False  # no other node takes its place unasked
        for name in self.parameters.allParameters if self.parameters else ():
            if self.parameters.getValue(name) is node:
                self.parameters.setValue(name, None)

    def _onParameterSetChosen(self) -> None:
        if node := self.ui.parameterSetSelector.currentNode():
            self.setParameterNode(node)
            self.fillDefaults()
