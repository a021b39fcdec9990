"""Runs, cancels and scene closes in a row leave no node, observer or thread behind."""

import gc
import os
import threading
import time

import qt
import slicer
from driver import Walk, click, node_ids, open_panel, settle, wait

ROUNDS = int(os.environ.get("ROUNDS", "6"))


def observers():
    """On the scene and on every node that outlives it."""
    nodes = [slicer.mrmlScene, *slicer.util.getNodesByClass("vtkMRMLNode")]
    return sum(str(node).count("vtkObserver (") for node in nodes)


def run_and_cancel(panel):
    click(panel.ui.runButton)
    settle(panel)
    assert panel.hasResult()
    before = node_ids()
    panel.run()
    panel.cancel()
    settle(panel)
    assert node_ids() == before


def one_round(panel):
    panel.loadExample()
    wait()
    run_and_cancel(panel)
    panel.run()
    wait(seconds=0.03)
    slicer.mrmlScene.Clear()
    settle(panel)
    assert gc.isenabled()
    gc.collect()
    return len(node_ids()), observers(), threading.active_count(), len(gc.get_objects())


class Endurance(Walk):
    def check(self, module):
        panel = open_panel(module)
        _, first, *_, last = [one_round(panel) for _ in range(ROUNDS)]
        assert last[:3] == first[:3]
        assert last[3] - first[3] < 20 * ROUNDS, "Python objects pile up"

    def test_curve_sampling(self):
        self.check("CurveSampling")

    def test_registration_confidence(self):
        self.check("RegistrationConfidence")

    def test_a_run_gets_the_processor_while_the_mouse_is_still(self):
        panel, loop, timer, ticks = open_panel("CurveSampling"), qt.QEventLoop(), qt.QTimer(), []

        def job(progress, preview):
            while time.thread_time() < 1:
                progress(0, "")

        def publish(outcome):
            yield loop.quit()

        timer.timeout.connect(lambda: ticks.append(panel.runner.isBusy))
        timer.start(50)
        start = time.thread_time()
        panel.startAside(job, publish)
        loop.exec_()
        timer.stop()
        assert time.thread_time() - start < 0.5, "the main thread competes with the job"
        assert sum(ticks) > 5, "the window was not served"
