"""A real Dask scheduler on loopback, with two worker processes of which one is killed mid-run."""

import socket
import subprocess
import threading

import pytest

from imageconfidence import parallel

from .outputs import rows_of, snapshot

distributed = pytest.importorskip("distributed")


@pytest.fixture
def failing_cluster(python, tmp_path):
    """Its address, and an event that is set once a worker has died with work in hand."""
    killed, ended = threading.Event(), threading.Event()
    with distributed.LocalCluster(
        n_workers=0,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    ) as cluster:
        start = [*python, "distributed.cli.dask_worker", cluster.scheduler_address]
        start += ["--host=127.0.0.1", "--dashboard-address=127.0.0.1:0", "--no-dashboard"]
        start += ["--no-nanny", "--nthreads=1", f"--local-directory={tmp_path / 'dask'}"]
        workers = {name: subprocess.Popen([*start, f"--name={name}"]) for name in ("stays", "dies")}

        def kill_when_busy():
            has_finished_one = False
            while not ended.wait(0.002):
                for state in list(cluster.scheduler.workers.values()):
                    has_finished_one |= bool(state.has_what)
                    if state.name == "dies" and has_finished_one and state.processing:
                        workers["dies"].kill()
                        killed.set()
                        return

        watcher = threading.Thread(target=kill_when_busy)
        watcher.start()
        try:
            with distributed.Client(cluster, set_as_default=False) as client:
                client.wait_for_workers(2, timeout=120)
            yield cluster.scheduler_address, killed
        finally:
            ended.set()
            watcher.join()
            for worker in workers.values():
                worker.kill()
                worker.wait()


def test_a_batch_survives_and_matches_a_local_one(command, study, undisturbed, failing_cluster):
    address, killed = failing_cluster
    command("batch", study, "--output", "cluster", "--scheduler", address)
    assert killed.is_set()
    assert rows_of("cluster/summary.csv") == undisturbed


def test_training_survives_and_gives_the_same_model(command, tmp_path, inputs, failing_cluster):
    address, killed = failing_cluster
    image = inputs / "fixed.nrrd"
    (tmp_path / "pairs.csv").write_text(f"fixed,moving\n{image},{image}\n", encoding="utf-8")
    words = ("train", "registration", "pairs.csv", "--method", "paper", "--simulations", 8)
    command(*words, "--output", "cluster.json", "--scheduler", address)
    assert killed.is_set()
    command(*words, "--output", "local.json", "--workers", 1)
    assert (tmp_path / "cluster.json").read_text() == (tmp_path / "local.json").read_text()


def test_an_address_without_a_scheduler_is_reported(command, tmp_path, study, monkeypatch):
    monkeypatch.setattr(parallel, "CONNECT_SECONDS", 0.2)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        printed = command("batch", study, "--output", "out", "--scheduler", address, status=2)
    assert "No Dask scheduler answers" in printed
    assert snapshot(tmp_path) == {}
