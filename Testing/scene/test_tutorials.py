"""The tutorials' console examples run, and their pictures exist."""

import re
from pathlib import Path

import pytest
import slicer

DOCS = Path(__file__).resolve().parents[2] / "docs"


@pytest.mark.parametrize("name", ["tutorial-curves.md", "tutorial-registration.md"])
def test_tutorial(name, tmp_path, monkeypatch):
    text = (DOCS / name).read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    (example,) = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    exec(example, {})
    assert slicer.util.getNodesByClass("vtkMRMLTableNode")[0].GetNumberOfRows() > 0
    assert all((DOCS / path).is_file() for path in re.findall(r"\]\((.*?)\)", text))
