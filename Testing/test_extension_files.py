"""The extension's layout: what CMake ships, and what Slicer will take for a module."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PROJECT = (ROOT / "CMakeLists.txt").read_text(encoding="utf-8")
MODULES = ("CurveSampling", "RegistrationConfidence")


def sources(folder):
    """Relative to their folder, without what Python and pip leave behind."""
    paths = (
        path.relative_to(ROOT / folder) for path in (ROOT / folder).rglob("*") if path.is_file()
    )
    generated = re.compile(r"__pycache__|\.egg-info|CMakeLists\.txt|(^|/)\.")
    return {path for path in paths if not generated.search(path.as_posix())}


@pytest.mark.parametrize("folder", ["Shared", *MODULES])
def test_cmake_ships_every_file(folder):
    assert f"add_subdirectory({folder})" in PROJECT
    assert "add_scripted_folder(" in (ROOT / folder / "CMakeLists.txt").read_text(encoding="utf-8")
    patterns = " ".join(re.findall(r"GLOB_RECURSE .* CONFIGURE_DEPENDS (.*)\)", PROJECT)).split()
    assert {path for path in sources(folder) if not any(map(path.match, patterns))} == set()


def test_no_two_files_are_installed_to_the_same_place():
    installed = [path.as_posix().lower() for name in ("Shared", *MODULES) for path in sources(name)]
    assert len(installed) == len(set(installed))


def test_only_module_files_lie_where_slicer_looks_for_modules():
    found = {path.name for folder in ("Shared", *MODULES) for path in (ROOT / folder).glob("*.py")}
    assert found == {f"{module}.py" for module in MODULES}
