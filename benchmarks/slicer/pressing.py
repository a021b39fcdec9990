"""For busy.py, inside Slicer: presses Sample, or without the extension changes the layout."""

import json
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / "Testing" / "desktop"), str(ROOT)]

import driver  # noqa: E402

from benchmarks.slicer.measures import drawn, timed, until_shown  # noqa: E402


def sampling(files: list[str]) -> Callable:
    from benchmarks.slicer.scenes import segmented

    panel = segmented(*files)
    return partial(until_shown, panel, panel.ui.runButton.click)


def changing_layout() -> Callable:
    def change() -> None:
        for name in ("FourUp", "OneUpRedSlice"):
            driver.layout(name)
            drawn()

    driver.tidy_window()
    change()
    return partial(timed, change)


def main() -> None:
    folder, repeats, *files = sys.argv[1:]
    signals, times = Path(folder), []
    measure = sampling(files) if files else changing_layout()
    drawn()
    (signals / "ready").touch()
    driver.wait((signals / "go").exists)
    while len(times) < int(repeats) and not (signals / "done").exists():
        times.append(measure()[0])
        (signals / "ready").write_text(json.dumps(times))
    (signals / "done").touch()


if __name__ == "__main__":
    main()
