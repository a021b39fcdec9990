"""Start-up, latency and run times of both modules in desktop Slicer.

    Slicer --testing --python-script benchmarks/slicer/panels.py DATA [PART ...]

The parts are live, runs, clicks, files and endurance.
Start Slicer without the modules: loading them is one of the things measured.
"""

# Imported by name: loading a module deletes `sys` from the namespace that this script runs in.
from importlib import import_module
from os import getloadavg
from pathlib import Path
from sys import argv, modules, path
from time import perf_counter

import qt
import slicer

ROOT = Path(__file__).resolve().parents[2]
MODULES = ("CurveSampling", "RegistrationConfidence")
PARTS = {
    "live": "benchmarks.slicer.timings",
    "runs": "benchmarks.slicer.timings",
    "clicks": "benchmarks.slicer.clicks",
    "files": "benchmarks.slicer.reading",
    "endurance": "benchmarks.slicer.memory",  # last, because it leaves the panels disconnected
}


def load_modules() -> float:
    factory, start = slicer.app.moduleManager().factoryManager(), perf_counter()
    for module in MODULES:
        factory.registerModule(qt.QFileInfo(str(ROOT / module / f"{module}.py")))
    assert factory.loadModules(MODULES)
    globals()["sys"] = modules["sys"]  # which Slicer needs again when the script ends
    return perf_counter() - start


def main() -> None:
    data, *parts = argv[1:]
    before = set(modules)
    seconds = load_modules()
    added = {name.split(".")[0] for name in set(modules) - before}
    print(f"Loading both modules: {seconds:.3f} s, importing {', '.join(sorted(added))}")

    path[:0] = [str(ROOT / "Testing" / "desktop"), str(ROOT)]
    for part, module in PARTS.items():
        if part in (parts or PARTS):
            print(f"\n{part}, at a load average of {getloadavg()[0]:.1f}")
            getattr(import_module(module), part)(Path(data))


if __name__ == "__main__":
    main()
