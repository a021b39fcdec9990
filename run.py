"""Set up a private environment in .venv, then run the demo, the tests or the linters.

python3 run.py demo | test | slicer | lint [further arguments]

`test` uses the newest packages. `slicer` and `lint` need Python 3.12, and use the package versions
that Slicer bundles, so that nothing newer slips into code that runs there.
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VERSION = "{}.{}".format(*sys.version_info)
SLICERS_VERSION = "3.12"
PYTEST = ["pytest", "-n", "auto", "--dist", "loadfile"]
# The scene, every file format, and both jobs from end to end.
AS_IN_SLICER = [
    "Testing/scene",
    "Testing/files",
    "Testing/cli/test_curves_command.py",
    "Testing/cli/test_registration_command.py",
    "Testing/test_threads.py",
]
# Each task's optional dependencies, and its commands.
TASKS = {
    "demo": ("", [["imageconfidence", "demo", "--output", "demo"]]),
    "test": ("[test]", [PYTEST]),
    "slicer": ("[test,slicer]", [[*PYTEST, *AS_IN_SLICER]]),
    "lint": ("[lint,slicer]", [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"]]),
}


def main() -> int:
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit(__doc__)
    task, arguments = sys.argv[1], sys.argv[2:]
    extra, commands = TASKS[task]
    if "slicer" in extra and VERSION != SLICERS_VERSION:
        sys.exit(f"Use Slicer's version of Python: python{SLICERS_VERSION} run.py {task}")
    folder = ROOT / ".venv" / ("slicer" if "slicer" in extra else VERSION)
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        venv.create(folder, with_pip=True)
    install = ["pip", "install", "--quiet", "--no-compile", "--editable", f".{extra}"]
    for command in (install, *(each + arguments for each in commands)):
        if code := subprocess.call([python, "-m", *command], cwd=ROOT):
            return code
    return 0


if __name__ == "__main__":
    sys.exit(main())
