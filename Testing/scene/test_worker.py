"""The background thread."""

import threading

import pytest

from imageconfidence import Cancelled, InputError
from ImageConfidenceLib.Worker import Worker


def test_only_the_newest_preview_is_handed_over():
    worker = Worker(lambda progress, preview: [preview(n) for n in range(3)] and "done")
    assert worker.outcome() == "done"
    assert [worker.takePreview(), worker.takePreview()] == [2, None]


def test_cancel_stops_the_job_at_its_next_report():
    def forever(progress, preview):
        while True:
            progress(0.5, "Working")

    threads, worker = threading.active_count(), Worker(forever)
    worker.cancel()
    with pytest.raises(Cancelled):
        worker.outcome()
    assert threading.active_count() == threads


def test_an_error_reaches_the_main_thread():
    def fail(progress, preview):
        raise InputError("No.")

    with pytest.raises(InputError, match="No"):
        Worker(fail).outcome()
