"""Set up a private environment in .venv, then run the demo, the tests or the linters.

python3 run.py demo | test | lint [further arguments]
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
# Each task's optional dependencies, and its commands.
TASKS = {
    "demo": ("", [["imageconfidence", "demo", "--output", "demo"]]),
    "test": ("[test]", [["pytest", "-n", "auto", "--dist", "loadfile"]]),
    "lint": ("[lint]", [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"]]),
}


def main() -> int:
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit(__doc__)
    extra, commands = TASKS[sys.argv[1]]
    if not PYTHON.exists():
        venv.create(ENVIRONMENT, with_pip=True)
    install = ["pip", "install", "--quiet", "--editable", f".{extra}"]
    for command in [install, *(command + sys.argv[2:] for command in commands)]:
        if code := subprocess.call([PYTHON, "-m", *command], cwd=ROOT):
            return code
    return 0


if __name__ == "__main__":
    sys.exit(main())
