"""The tutorials' console examples run."""

import pytest
import slicer

from ..examples import ROOT, run_python


@pytest.mark.parametrize("name", ["tutorial-curves.md", "tutorial-registration.md"])
def test_tutorial(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_python(ROOT / "docs" / name)
    assert slicer.util.getNodesByClass("vtkMRMLTableNode")[0].GetNumberOfRows() > 0
