"""One job on a background thread. The job must not touch the scene."""

import threading
from collections import deque
from collections.abc import Callable, Iterator

import SimpleITK as sitk

from imageconfidence import Cancelled
from imageconfidence.progress import Progress
from imageconfidence.threads import one_blas_thread

type Preview = Callable[[sitk.Image], None]  # takes a provisional picture of the outcome
type Job[Outcome] = Callable[[Progress, Preview | None], Outcome]


def runNow[Outcome](job: Job[Outcome], progress: Progress) -> Outcome:
    """Run a job on this thread, without previews."""
    return job(progress, None)


def finish(steps: Iterator[None]) -> None:
    """Take all the steps of a piece of scene work at once."""
    deque(steps, maxlen=0)


class Worker[Outcome]:
    """Starts the job at once. The main thread polls it, and nothing is called back."""

    def __init__(self, job: Job[Outcome]) -> None:
        self.progress = (0.0, "")
        self._previews: list[sitk.Image] = []
        self._outcome: Outcome
        self._error: Exception | None = None
        self._cancelled = threading.Event()
        self._news = threading.Event()
        self._thread = threading.Thread(
            target=self._run, args=(job,), name="ImageConfidence", daemon=True
        )
        self._done = False
        self._thread.start()

    @property
    def done(self) -> bool:
        return self._done

    def cancel(self) -> None:
        """The job stops at its next progress report."""
        self._cancelled.set()

    def wait(self, seconds: float) -> None:
        """Let the job run for this long, or until it has a preview or an outcome."""
        if not self._done and self._news.wait(seconds):
            self._news.clear()

    def join(self) -> None:
        self._thread.join()

    def takePreview(self) -> sitk.Image | None:
        """The newest preview not yet taken, or None."""
        return self._previews.pop() if self._previews else None

    def outcome(self) -> Outcome:
        """Wait for what the job returns, or raise what it raised."""
        self.join()
        error, self._error = self._error, None
        if error:
            raise error
        return self._outcome

    def _run(self, job: Job[Outcome]) -> None:
        try:
            with one_blas_thread():
                self._outcome = job(self._report, self._offer)
        except Cancelled:
            self._error = Cancelled()  # without the traceback, which holds the job's arrays
        except Exception as error:
            self._error = error
        finally:
            self._done = True
            self._news.set()

    def _report(self, fraction: float, message: str) -> None:
        if self._cancelled.is_set():
            raise Cancelled
        self.progress = (fraction, message)

    def _offer(self, preview: sitk.Image) -> None:
        self._report(*self.progress)
        self._previews[:] = [preview]
        self._news.set()
