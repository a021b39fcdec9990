import pytest
import SimpleITK as sitk

from imageconfidence.registration.models import load_model

from .outputs import snapshot

OWN_REGISTRATION = """
import os
import tempfile
import SimpleITK as sitk

def leave_in_place(fixed, moving):
    here = os.path.dirname(__file__)
    tempfile.NamedTemporaryFile(dir=here, prefix="called-", delete=False).close()
    return sitk.Euler2DTransform()
"""


def test_any_registration_function_runs_once_per_simulation(command, tmp_path, inputs):
    image = inputs / "fixed.nrrd"
    (tmp_path / "pairs.csv").write_text(f"fixed,moving\n{image},{image}\n", encoding="utf-8")
    (tmp_path / "mine.py").write_text(OWN_REGISTRATION)
    command(
        *("train", "registration", "pairs.csv", "--output", "models/site.json", "--workers", 2),
        *("--register", "mine.py:leave_in_place", "--simulations", 4, "--rotation", 1),
        *("--method", "paper", "--measures", "harris", "--covariance", "full"),
    )
    assert len(list(tmp_path.glob("called-*"))) == 4
    settings = load_model("models/site.json").settings
    assert (tuple(settings.measures), settings.covariance) == (("harris",), "full")
    assert sitk.ReadImage("models/site-reliability.png").GetNumberOfComponentsPerPixel() == 4


def test_pairs_with_landmarks_need_no_simulation(command, tmp_path, inputs):
    names = [
        "fixed.nrrd",
        "moving.nrrd",
        "transform.tfm",
        "fixed-points.mrk.json",
        "moving-points.csv",
    ]
    row = ",".join(str(inputs / name) for name in names)
    header = "fixed,moving,transform,Fixed landmarks,moving_landmarks"
    (tmp_path / "pairs.csv").write_text("\n".join([header, row, row]), encoding="utf-8")
    command("train", "registration", "pairs.csv", "--output", "site.json", "--workers", 1)
    assert "2 landmark pairs" in load_model("site.json").summary


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--register", "elastix"], "FILE.py:FUNCTION"),
        (["--register", "absent.py:run"], "cannot be loaded"),
        (["--register", "json:run"], "no function named run"),
        (["--regression", "kernel"], "needs --method paper"),
        (["--output", "pairs.csv"], "already exists"),
    ],
)
def test_a_bad_request_changes_nothing(command, tmp_path, inputs, words, cause):
    image = inputs / "fixed.nrrd"
    (tmp_path / "pairs.csv").write_text(f"fixed,moving\n{image},{image}\n", encoding="utf-8")
    before = snapshot(tmp_path)
    start = ("train", "registration", "pairs.csv", "--output", "site.json")
    assert cause in command(*start, *words, status=2)
    assert snapshot(tmp_path) == before
