"""The last commit, installed into a new environment and run far from the checkout."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

pytestmark = pytest.mark.skipif(
    not os.environ.get("INSTALL_CHECKS"), reason="downloads packages; set INSTALL_CHECKS=1"
)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_runs_the_demo(tmp_path, monkeypatch, source):
    def run(*words):
        subprocess.run([str(word) for word in words], cwd=tmp_path, check=True)

    monkeypatch.delenv("PYTHONPATH", raising=False)
    run(sys.executable, "-m", "venv", "fresh")
    programs = tmp_path / "fresh" / ("Scripts" if os.name == "nt" else "bin")
    pip = programs / "python", "-m", "pip", "--quiet"
    package = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run("git", "clone", "--quiet", ROOT, "clone")
        run(*pip, "wheel", "--no-deps", "./clone")
        (package,) = tmp_path.glob("imageconfidence-*-py3-none-any.whl")
    run(*pip, "install", "--no-compile", package)
    run(programs / "imageconfidence", "demo", "--output", "demo")
    for name in ("curves.png", "registration.png"):
        assert (tmp_path / "demo" / name).read_bytes().startswith(b"\x89PNG")
