"""What the panels and the scene logic tell the user can be translated."""

import ast
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SOURCES = [path for path in ROOT.glob("*/*Lib/**/*.py") if path.name != "SelfTest.py"]


def test_every_sentence_goes_through_the_translator_whole():
    marked, missed = 0, []
    for path in SOURCES:
        for parent in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(parent, ast.Call) and ast.unparse(parent.func) == "_":
                assert isinstance(parent.args[0], ast.Constant), path
                marked += 1
            elif not isinstance(parent, ast.Expr):  # a docstring
                values = (getattr(child, "value", None) for child in ast.iter_child_nodes(parent))
                missed += [v for v in values if isinstance(v, str) and " " in v and v.endswith(".")]
    assert marked > 100
    assert missed == []
