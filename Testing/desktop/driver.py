"""Working a panel as a user does, from inside desktop Slicer."""

import os
import tempfile
import time
import unittest
from pathlib import Path

import ctk
import numpy as np
import qt
import slicer

FLIP = np.array([-1, -1, 1])


def wait(until=None, seconds=0.1):
    """Let the real event loop run for a while, or until a condition holds."""
    loop, timer, end = qt.QEventLoop(), qt.QTimer(), time.monotonic() + (300 if until else seconds)
    reached = []

    def check():
        if until and until():
            reached.append(True)
        if reached or time.monotonic() > end:
            loop.quit()

    timer.timeout.connect(check)
    timer.start(5)
    loop.exec_()
    timer.stop()
    # The application's own loop does this all the time; one nested in a script never does.
    qt.QCoreApplication.sendPostedEvents(None, qt.QEvent.DeferredDelete)
    assert until is None or reached, "timed out"


def settle(panel):
    """Until the panel has nothing left to do."""
    wait()
    # Drawing in software can outlast a wait, and leave the panel's own update still to come.
    while not panel.runner.isIdle or panel._updateTimer.isActive():
        wait(lambda: panel.runner.isIdle)
        wait()


def open_panel(module):
    slicer.util.selectModule(module)
    wait()
    return slicer.util.getModuleWidget(module).panel


def click(button):
    assert button.enabled, f"{button.name} is disabled: {button.text}"
    button.click()
    wait(seconds=0.02)


def choose(box, text):
    index = box.findText(text)
    assert index >= 0, text
    box.setCurrentIndex(index)
    box.activated(index)
    wait(seconds=0.02)


def tick(button, text):
    """Toggle an entry of a button's menu."""
    button.menu().aboutToShow()
    next(action for action in button.menu().actions() if action.text == text).trigger()
    wait(seconds=0.02)


def click_row(table, row):
    index = table.model().index(row, 0)
    table.setCurrentIndex(index)
    table.clicked(index)
    wait(seconds=0.02)


def view(name="Red"):
    return slicer.app.layoutManager().sliceWidget(name)


def pixel(lps, name="Red"):
    to_ras = slicer.util.arrayFromVTKMatrix(view(name).mrmlSliceNode().GetXYToRAS())
    return np.rint(np.linalg.solve(to_ras, [*(lps * FLIP), 1])[:2]).astype(int).tolist()


def click_in_view(lps, button="Left", to=None, name="Red"):
    """Click at a point, or drag from it, through the view's own interactor."""
    interactor = view(name).sliceView().interactor()
    path = [lps] if to is None else np.linspace(lps, to, 5)
    for step, point in enumerate(path):
        interactor.SetEventPosition(*pixel(point, name))
        interactor.MouseMoveEvent()
        if step == 0:
            getattr(interactor, f"{button}ButtonPressEvent")()
    getattr(interactor, f"{button}ButtonReleaseEvent")()
    wait(seconds=0.02)


def layout(name):
    slicer.app.layoutManager().setLayout(
        getattr(slicer.vtkMRMLLayoutNode, f"SlicerLayout{name}View")
    )
    wait()


def zoom(centre, width, name="Red"):
    node = view(name).mrmlSliceNode()
    across, down, deep = node.GetFieldOfView()
    node.SetFieldOfView(width, width * down / across, deep)
    node.JumpSliceByCentering(*(np.asarray(centre) * FLIP))


def picture(name):
    """Save the window into the folder that PICTURES names, if it names one."""
    if folder := os.environ.get("PICTURES"):
        interactor = view().sliceView().interactor()
        interactor.SetEventPosition(1, 1)  # so that no point is shown as hovered
        interactor.MouseMoveEvent()
        wait(seconds=0.5)
        slicer.util.forceRenderAllViews()
        image = ctk.ctkWidgetsUtils.grabWidget(slicer.util.mainWindow())
        image.save(str(Path(folder) / f"{name}.png"))


def close_scene():
    # Slicer's markups logic keeps the observer tags of an active list that is deleted, by its
    # address. A later list at that address can then log "Observation ... already exists".
    slicer.modules.markups.logic().SetActiveList(None)
    slicer.mrmlScene.Clear()


def save_and_reload(panel):
    with tempfile.TemporaryDirectory(suffix="场景") as folder:
        assert slicer.util.saveScene(f"{folder}/scene.mrb")
        close_scene()
        wait()
        slicer.util.loadScene(f"{folder}/scene.mrb")
    settle(panel)


def node_ids():
    return {node.GetID() for node in slicer.util.getNodesByClass("vtkMRMLNode")}


def tidy_window():
    window = slicer.util.mainWindow()
    window.resize(1400, 860)
    slicer.util.setStatusBarVisible(False)
    slicer.util.setDataProbeVisible(False)
    slicer.util.setApplicationLogoVisible(False)
    slicer.util.setModuleHelpSectionVisible(False)
    slicer.util.setPythonConsoleVisible(False)
    slicer.util.setErrorLogVisible(False)
    window.resizeDocks([slicer.util.findChild(window, "PanelDockWidget")], [520], qt.Qt.Horizontal)


class Walk(unittest.TestCase):
    """Starts from an empty scene, and fails on any error or warning in the application's log."""

    def setUp(self):
        tidy_window()
        slicer.util.selectModule("Data")
        close_scene()
        layout("OneUpRedSlice")
        self.logged = slicer.app.errorLogModel().logEntryCount()

    def tearDown(self):
        wait()
        log = slicer.app.errorLogModel()
        rows = range(self.logged, log.logEntryCount())
        entries = [[log.data(log.index(row, column)) for column in (2, 3, 4)] for row in rows]
        # unittest itself reports on the error stream.
        serious = [e for e in entries if e[0] not in ("Info", "Debug") and e[1] != "Stream"]
        assert not serious, serious
