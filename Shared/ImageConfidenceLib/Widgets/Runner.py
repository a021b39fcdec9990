"""Keeps the window alive: jobs run in the background, and their outcome is written in steps."""

import gc
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import ClassVar

import qt
import slicer

from ..Worker import Job, Preview, Worker, finish

# Qt's event loop keeps the interpreter lock, so a worker only runs while a timer gives it away.
TURN_SECONDS = 0.015
# The views are drawn after each turn of writing, so shorter turns would draw them over and over.
WRITING_SECONDS = 0.1


@dataclass(frozen=True)
class Task[Outcome]:
    job: Job[Outcome]
    publish: Callable[[Outcome], Iterator[None]]
    preview: Preview | None = None
    isAside: bool = False  # such as training, which an edit of the inputs must not replace


class Runner:
    """One task at a time. `onChange` follows its progress, and `onError` gets what it raises."""

    # Automatic garbage collection runs on whichever thread is busy, and a Qt object must not be
    # destroyed on a worker. So while any runner is active, its timer collects instead.
    _active: ClassVar[set["Runner"]] = set()

    def __init__(self, onChange: Callable[[], None], onError: Callable[[Exception], None]) -> None:
        self._onChange, self._onError = onChange, onError
        self._running: tuple[Task, Worker] | None = None
        self._steps: Iterator[None] | None = None
        self._redrawing: Iterator[None] | None = None
        self._stopping: list[Worker] = []
        self.hasPreviewed = False
        self._startedAt = 0.0
        self._timer = qt.QTimer()
        self._timer.timeout.connect(self._tick)

    @property
    def isBusy(self) -> bool:
        return self._running is not None or self._steps is not None

    @property
    def isWriting(self) -> bool:
        return self._steps is not None

    @property
    def isAside(self) -> bool:
        return self._running is not None and self._running[0].isAside

    @property
    def isIdle(self) -> bool:
        """Whether even the cancelled jobs have ended."""
        return not (self.isBusy or self._redrawing or self._stopping)

    @property
    def progress(self) -> tuple[float, str]:
        return self._running[1].progress if self._running else (1.0, "")

    @property
    def seconds(self) -> float:
        """Since the last task started."""
        return time.monotonic() - self._startedAt

    def start[Outcome](self, task: Task[Outcome]) -> None:
        """Replace the running task. Outputs that are half written are finished first."""
        self._stopWorker()
        self._active.add(self)
        gc.disable()
        self._running, self.hasPreviewed = (task, Worker(task.job)), False
        self._startedAt = time.monotonic()
        self._timer.start(0)
        self._onChange()

    def redraw(self, steps: Iterator[None]) -> None:
        """Take steps that only change how the result is shown, in place of any such before."""
        self._redrawing = steps
        self._timer.start(0)

    def cancel(self, finishWriting: bool = True) -> None:
        """Return at once; the worker ends by itself at its next progress report."""
        steps, self._steps, self._redrawing = self._steps, None, None
        if steps and finishWriting:
            finish(steps)
        self._stopWorker()
        self._onChange()

    def close(self) -> None:
        self.cancel()
        while self._stopping:
            self._stopping.pop().join()
        self._rest()
        self._timer.timeout.disconnect(self._tick)

    def _rest(self) -> None:
        self._timer.stop()
        self._active.discard(self)
        if not self._active:
            gc.enable()

    def _stopWorker(self) -> None:
        if self._running:
            self._running[1].cancel()
            self._stopping.append(self._running[1])
            self._running = None

    def _tick(self) -> None:
        self._stopping = [worker for worker in self._stopping if not worker.done]
        if gc.get_count()[0] > gc.get_threshold()[0]:
            gc.collect(1)
        try:
            if steps := self._steps or self._redrawing:
                self._takeTurn(steps)
            elif self._running:
                self._poll(*self._running)
            elif self._stopping:
                self._stopping[0].wait(TURN_SECONDS)
            else:
                self._rest()
        except Exception as error:
            self._steps = self._redrawing = None
            self._stopWorker()
            self._onError(error)
        self._onChange()

    def _poll(self, task: Task, worker: Worker) -> None:
        worker.wait(TURN_SECONDS)
        if worker.done:
            self._running = None
            self._steps = task.publish(worker.outcome())
        elif (preview := worker.takePreview()) is not None and task.preview:
            self.hasPreviewed = True
            task.preview(preview)

    def _takeTurn(self, steps: Iterator[None]) -> None:
        end = time.perf_counter() + WRITING_SECONDS
        with slicer.util.RenderBlocker():
            for _ in steps:
                if time.perf_counter() > end or steps not in (self._steps, self._redrawing):
                    return
        if steps is self._steps:
            self._steps = None
        elif steps is self._redrawing:
            self._redrawing = None
