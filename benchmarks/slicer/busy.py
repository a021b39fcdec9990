"""A liver in the panel and on the command line, while two other programs keep the cores busy.

    python -m benchmarks.slicer.busy DATA SLICER [WORD ...]

With words, only the rows that contain one are run. Needs Linux, two cores and a display.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median

from benchmarks.slicer.abdomen import write_abdomen

ROOT = Path(__file__).resolve().parents[2]
REPEATS = 3
PATIENCE = 100  # seconds for each Slicer, after which it and its loops are ended
# The number of loops, whether they have sessions of their own, and Slicer's environment.
CASES = {
    "Idle": (0, False, {}),
    "Loops in their own sessions": (2, True, {}),
    "Loops in a shared session": (2, False, {}),
    "The same, at priority 0": (2, False, {"SLICER_BACKGROUND_THREAD_PRIORITY": "0"}),
}


@contextmanager
def loops(count: int, apart: bool) -> Iterator[None]:
    """Each ends by itself too, in case this process is killed."""
    code = f"import signal\nsignal.alarm({PATIENCE})\nwhile True: pass"
    started = [
        subprocess.Popen([sys.executable, "-c", code], start_new_session=apart)
        for _ in range(count)
    ]
    try:
        yield
    finally:
        for process in started:
            process.kill()
            process.wait()


def command_line(files: Sequence[str], folder: str) -> float:
    words = [sys.executable, "-m", "imageconfidence", "curves", *files, "--whole", "--output"]
    start = time.perf_counter()
    subprocess.run([*words, tempfile.mkdtemp(dir=folder)], check=True, capture_output=True)
    return time.perf_counter() - start


def in_slicer(launcher: str, files: Sequence[str], case: str, folder: str) -> list[float]:
    """The times that it managed in time. Loops that Slicer started would inherit its priority."""
    count, apart, variables = CASES[case]
    signals = Path(tempfile.mkdtemp(dir=folder))
    modules = ["--additional-module-paths", ROOT / "CurveSampling"] if files else []
    script = ["--python-script", ROOT / "benchmarks/slicer/pressing.py", signals, str(REPEATS)]
    words = [launcher, "--testing", "--no-splash", *modules, *script, *files]
    with (signals / "log").open("w") as log:
        process = subprocess.Popen(words, env=os.environ | variables, stdout=log, stderr=log)
    try:
        end = time.monotonic() + PATIENCE
        while not (signals / "ready").exists():
            if process.poll() is not None or time.monotonic() > end:
                sys.exit(f"Slicer did not get ready:\n{(signals / 'log').read_text()}")
            time.sleep(0.1)
        with loops(count, apart):
            (signals / "go").touch()
            while not (signals / "done").exists() and time.monotonic() < end:
                if process.poll():
                    sys.exit(f"Slicer failed:\n{(signals / 'log').read_text()}")
                time.sleep(0.1)
        (signals / "done").touch()
        times = json.loads((signals / "ready").read_text() or "[]")
        with suppress(subprocess.TimeoutExpired):
            process.wait(30)
        return times
    finally:
        process.kill()


def spread(times: Sequence[float]) -> str:
    if not times:
        return "Not done in time"
    return f"{median(times):.2f} ({min(times):.2f}-{max(times):.2f}, n={len(times)})"


def main() -> None:
    data, launcher, *wanted = sys.argv[1:]
    print("| Seconds, median (range) | Command line | Panel | Ratio | Bare Slicer | Load before |")
    print("|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as folder:
        files = write_abdomen(Path(data), Path(folder), liver=True)
        command_line(files, folder)  # Python compiles the package once
        for case, (count, apart, _) in CASES.items():
            if not any(word in case for word in wanted or [""]):
                continue
            load = os.getloadavg()[0]
            with loops(count, apart):
                commands = [command_line(files, folder) for _ in range(REPEATS)]
            panel, bare = (in_slicer(launcher, each, case, folder) for each in (files, []))
            ratio = f"{median(panel) / median(commands):.2f}" if panel else ""
            cells = case, spread(commands), spread(panel), ratio, spread(bare), f"{load:.1f}"
            print("| " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
