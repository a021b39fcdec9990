"""A panel's run button, progress bar and status line."""

import time
from typing import Any

import qt

PROGRESS_SECONDS = 0.25


class RunBar:
    def __init__(self, ui: Any) -> None:
        self._ui, self._runText, self._shownAt = ui, ui.runButton.text, 0.0
        warning = ui.statusIcon.style().standardIcon(qt.QStyle.SP_MessageBoxWarning)
        ui.statusIcon.setPixmap(warning.pixmap(16, 16))

    def showStatus(self, missing: str, message: str) -> None:
        """The button is disabled, and says so, while something is `missing`."""
        ui = self._ui
        ui.runButton.enabled, ui.runButton.text = not missing, missing or self._runText
        ui.statusLabel.text = message
        ui.statusLabel.visible = ui.statusIcon.visible = bool(message)

    def showProgress(self, progress: tuple[float, str] | None) -> None:
        """None when there is no task."""
        bar = self._ui.progressBar
        # Each change repaints the window, which would slow the job and flicker in a live run.
        if progress and bar.enabled and time.monotonic() < self._shownAt + PROGRESS_SECONDS:
            return
        self._shownAt, (fraction, message) = time.monotonic(), progress or (0, "")
        self._ui.cancelButton.enabled = bar.enabled = progress is not None
        bar.value, bar.format = round(100 * fraction), message
