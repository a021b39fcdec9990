"""Only what a command's own record lists is replaced, and all of it or none."""

import os
import shutil
from pathlib import Path

import pytest

from ..examples import STORED
from .outputs import rows_of, snapshot


@pytest.fixture
def curves(inputs):
    outlined = inputs / "image.nrrd", inputs / "outline.nrrd"
    return "curves", *outlined, "--samples", 20, "--output", "out"


@pytest.fixture
def registration(inputs):
    pair = (inputs / name for name in ("fixed.nrrd", "moving.nrrd", "transform.tfm"))
    return "registration", *pair, "--output", "out"


def mine(name):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("mine")
    return path


def batch(command, inputs, names, *more, status=0):
    rows = [f"{name},{inputs / 'image.nrrd'},{inputs / 'outline.nrrd'}" for name in names]
    Path("cases.csv").write_text("\n".join(["case,image,outline", *rows]), encoding="utf-8")
    words = "batch", "cases.csv", "--samples", 20, "--workers", 1, "--output", "out"
    return command(*words, *more, status=status)


def test_a_users_file_with_the_name_of_an_optional_result_is_kept(command, registration, inputs):
    own = mine("out/landmarks.csv")
    for _ in range(2):
        command(*registration, "--overwrite")
    before = snapshot("out")
    landmarks = "--fixed-landmarks", inputs / "fixed-points.mrk.json"
    landmarks += "--moving-landmarks", inputs / "moving-points.csv"
    assert "landmarks.csv" in command(*registration, *landmarks, "--overwrite", status=2)
    assert (snapshot("out"), own.read_text()) == (before, "mine")


@pytest.mark.parametrize("name", ["accepted.seg.nrrd", "run.json"])
@pytest.mark.parametrize("earlier_run", [False, True])
def test_a_foreign_or_edited_file_stops_the_run_until_it_is_moved(
    command, curves, name, earlier_run
):
    if earlier_run:
        command(*curves)
    own = mine(f"out/{name}")
    before = snapshot("out")
    assert "move it away" in command(*curves, "--overwrite", status=2)
    assert snapshot("out") == before
    if name != "run.json" or not earlier_run:  # without its record, no result is known as ours
        own.rename("kept")
        command(*curves, "--overwrite")


def test_one_job_does_not_replace_the_others_results(command, curves, registration):
    command(*curves)
    before = snapshot("out")
    command(*registration, "--overwrite", status=2)
    assert snapshot("out") == before


@pytest.mark.parametrize("fault", [PermissionError(13, "In use"), KeyboardInterrupt()])
@pytest.mark.parametrize("end", ["leaving", "arriving"])
def test_a_file_that_cannot_be_moved_leaves_the_earlier_results_whole(
    command, curves, monkeypatch, fault, end
):
    command(*curves)
    before, move, faults = snapshot("out"), os.replace, [fault]

    def stuck(source, target):
        if Path(source if end == "leaving" else target) == Path("out/slices.csv") and faults:
            raise faults.pop()
        move(source, target)

    monkeypatch.setattr(os, "replace", stuck)
    is_locked = isinstance(fault, OSError)
    said = command(*curves, "--seed", 1, "--overwrite", status=2 if is_locked else 130)
    assert ("slices.csv cannot be replaced" in said) == is_locked
    assert snapshot("out") == before


def test_a_second_table_keeps_the_first_ones_summary(command, inputs):
    batch(command, inputs, ["a", "-b"])
    before = snapshot("out")
    assert "--overwrite" in batch(command, inputs, ["c"], status=2)
    assert "was kept" in batch(command, inputs, ["a", "-b"], "--seed", 1, status=1)
    assert snapshot("out") == before
    assert "2 done before, 1 done" in batch(command, inputs, ["a", "-b", "c"])
    batch(command, inputs, ["c"], "--overwrite")
    assert [row["case"] for row in rows_of("out/summary.csv")] == ["c"]
    own = mine("out/summary.csv")
    batch(command, inputs, ["c"], "--overwrite", status=2)
    assert own.read_text() == "mine"


def test_a_case_whose_results_are_missing_is_redone(command, inputs):
    batch(command, inputs, ["a", "b"])
    Path("out/a/probability.nrrd").unlink()
    assert "1 done, 1 done before" in batch(command, inputs, ["a", "b"])
    assert Path("out/a/probability.nrrd").exists()


def test_the_demo_replaces_only_its_own_files(command, demo):
    shutil.copytree(demo, "out")
    command("demo", "--output", "out", status=2)
    command("demo", "--output", "out", "--overwrite")
    own = mine("out/inputs/image.nrrd")
    command("demo", "--output", "out", "--overwrite", status=2)
    assert own.read_text() == "mine"


def test_training_takes_only_the_plot_beside_a_model_for_its_own(command, inputs):
    Path("cases.csv").write_text(
        f"image,label\n{inputs / 'image.nrrd'},{inputs / 'truth.nrrd'}", encoding="utf-8"
    )
    words = "train", "curves", "cases.csv", "--kind", "paper", "--output", "site.json"
    plot = mine("site-reliability.png")
    command(*words, "--overwrite", status=2)
    assert plot.read_text() == "mine"
    shutil.copy(STORED / "curves-model.json", "site.json")
    assert "--overwrite" in command(*words, status=2)
    command(*words, "--overwrite")
    assert not plot.exists()  # It would pass for the new model's.


def test_a_folder_from_the_first_release_is_replaced_by_its_settings(command, registration):
    for name in ("points.csv", "points.mrk.json", "error-map.nrrd", "overview.png"):
        mine(f"out/{name}")
    shutil.copy(STORED / "registration-run.json", "out/run.json")  # of a run with --maps
    own = mine("out/landmarks.csv")
    assert "--overwrite" in command(*registration, status=2)
    command(*registration, "--overwrite")
    assert (own.read_text(), Path("out/error-map.nrrd").exists()) == ("mine", False)
