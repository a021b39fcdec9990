import os
import sys
from pathlib import Path

import pytest

import imageconfidence
from imageconfidence.cli import main

from .outputs import rows_of


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("Studie ü") / "demo"
    assert main(["demo", "--output", str(folder)]) == 0
    return folder


@pytest.fixture(scope="session")
def inputs(demo):
    return demo / "inputs"


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs in an empty folder, checks the exit status, and returns what was printed."""
    monkeypatch.chdir(tmp_path)

    def run(*words, status=0):
        found = main([str(word) for word in words])
        printed = capsys.readouterr()
        assert found == status, printed.err
        return printed.out + printed.err

    return run


@pytest.fixture
def python(monkeypatch):
    """The start of a command line for a child process that imports this copy of the package."""
    source = Path(imageconfidence.__file__).parents[1]
    monkeypatch.setenv("PYTHONPATH", str(source), prepend=os.pathsep)
    return [sys.executable, "-m"]


@pytest.fixture(scope="session")
def study(tmp_path_factory, inputs):
    """Five quick cases that differ in their seed."""
    rows = [f"p{n},{inputs / 'image.nrrd'},{inputs / 'outline.nrrd'},{n},100" for n in range(5)]
    path = tmp_path_factory.mktemp("study") / "cases.csv"
    path.write_text("\n".join(["case,image,outline,seed,samples", *rows]), encoding="utf-8")
    return path


@pytest.fixture(scope="session")
def undisturbed(study):
    """The study's summary from one process and one run."""
    output = study.parent / "undisturbed"
    assert main(["batch", str(study), "--workers", "1", "--output", str(output)]) == 0
    rows = rows_of(output / "summary.csv")
    assert len({row["area_mm2"] for row in rows}) == 5
    return rows
