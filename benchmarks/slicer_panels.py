"""Start-up, latency and run times of both modules in desktop Slicer.

    Slicer --testing --python-script benchmarks/slicer_panels.py DATA [live runs endurance files]

Start Slicer without the modules: loading them is one of the things measured.
"""

# Imported by name: loading a module deletes `sys` from the namespace that this script runs in.
from os import getloadavg
from pathlib import Path
from sys import argv, modules, path
from time import perf_counter

import qt
import slicer

ROOT = Path(__file__).resolve().parents[1]
MODULES = ("CurveSampling", "RegistrationConfidence")
PARTS = ("live", "runs", "endurance", "files")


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

    path[:0] = [str(ROOT / "Testing" / "desktop"), str(ROOT / "benchmarks")]
    import slicer_timings

    for part in parts or PARTS:
        if part in PARTS:
            print(f"\n{part}, at a load average of {getloadavg()[0]:.1f}")
            getattr(slicer_timings, part)(Path(data))


if __name__ == "__main__":
    main()
