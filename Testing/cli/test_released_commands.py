"""Scripts that follow the command line's manual of release 0.1.0."""

import re

import pytest

from imageconfidence.cli import main

from ..examples import RELEASED_EXAMPLES, STORED, run_commands
from .outputs import rows_of

WRITTEN = {
    "demo": "curves.png registration.png",
    "bands": "probability.nrrd bands.seg.nrrd accepted.seg.nrrd most-likely.mrk.json "
    "suggested-pins.mrk.json slices.csv overview.png run.json",
    "errors": "points.csv points.mrk.json overview.png run.json",
    "study": "summary.csv rough/run.json careful/run.json",
    ".": "my-curves.json my-curves-reliability.png trained/run.json my-site.json",
}
OPTIONS = {
    "demo": "seed output overwrite",
    "curves": "segment whole pins stretches roughness model axis samples seed cropped space",
    "registration": "points points-in level tolerance fixed-landmarks moving-landmarks mask "
    "structures maps different-subjects invert method model space",
    "batch": "workers scheduler overwrite samples tolerance",
    "train curves": "outlines segment kind",
    "train registration": "register simulations translation rotation warp knot-spacing noise "
    "measures regression covariance method workers scheduler",
}


def test_the_examples_write_their_files(command, tmp_path):
    run_commands(RELEASED_EXAMPLES / "command-line.txt", command)
    paths = [tmp_path / folder / name for folder in WRITTEN for name in WRITTEN[folder].split()]
    assert [path for path in paths if not path.is_file()] == []
    assert [row["case"] for row in rows_of(tmp_path / "study/summary.csv")] == ["rough", "careful"]


@pytest.mark.parametrize("name", OPTIONS)
def test_the_options_are_still_there(name, capsys):
    with pytest.raises(SystemExit):
        main([*name.split(), "--help"])
    assert set(re.findall(r"--([\w-]+)", capsys.readouterr().out)) >= set(OPTIONS[name].split())


def test_the_stored_models_run_and_the_optional_files_are_written(command, inputs, tmp_path):
    outlined = inputs / "image.nrrd", inputs / "outline.nrrd"
    command("curves", *outlined, "--model", STORED / "curves-model.json", "--output", "bands")
    assert len(rows_of(tmp_path / "bands/slices.csv")) == 1
    command(
        "registration",
        *(inputs / name for name in ("fixed.nrrd", "moving.nrrd", "transform.tfm")),
        *("--model", STORED / "registration-model.json", "--maps", "--level", "90%"),
        *("--fixed-landmarks", inputs / "fixed-points.mrk.json"),
        *("--moving-landmarks", inputs / "moving-points.csv"),
        *("--structures", inputs / "truth.nrrd", "--output", "errors"),
    )
    written = {path.name for path in (tmp_path / "errors").iterdir()}
    assert written >= {"landmarks.csv", "structures.csv", "error-map.nrrd", "bound-map.nrrd"}
