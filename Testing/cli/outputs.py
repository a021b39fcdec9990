"""Reading back what a command wrote."""

import csv
from pathlib import Path


def rows_of(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def snapshot(folder):
    """Every file and folder below, with each file's time of writing."""
    return {path: path.is_file() and path.stat().st_mtime_ns for path in Path(folder).rglob("*")}
