import csv

import numpy as np
import pytest

from imageconfidence import InputError
from imageconfidence.files.tables import write_csv


def cells(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_rows_with_different_keys_share_one_header(tmp_path):
    write_csv(tmp_path / "t.csv", [{"a": np.float32(-1.5)}, {"b": 2, "a": float("nan")}])
    assert cells(tmp_path / "t.csv") == [["a", "b"], ["-1.5", ""], ["", "2"]]


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1+1"])
def test_text_is_not_written_as_a_formula(tmp_path, text):
    write_csv(tmp_path / "t.csv", [{text: text}])
    assert cells(tmp_path / "t.csv") == [["'" + text], ["'" + text]]


def test_quotes_separators_and_accents_survive(tmp_path):
    text = 'Côte "gauche", 肝;\nsecond line'
    write_csv(tmp_path / "t.csv", [{"label": text}])
    assert cells(tmp_path / "t.csv")[1] == [text]


def test_an_existing_file_is_replaced_only_when_asked(tmp_path):
    write_csv(tmp_path / "t.csv", [{"a": 1}])
    with pytest.raises(InputError, match="already exists"):
        write_csv(tmp_path / "t.csv", [{"a": 2}])
    assert cells(tmp_path / "t.csv")[1] == ["1"]
    write_csv(tmp_path / "t.csv", [{"a": 3}], overwrite=True)
    assert cells(tmp_path / "t.csv")[1] == ["3"]
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv"]
