"""A run's record of the files that it wrote, which are the only ones that it may replace."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import __version__
from ..errors import InputError
from ..files.folders import require_free, staged_folder

RECORD = "run.json"
Record = dict[str, Any]  # as JSON holds it


@dataclass(frozen=True)
class ResultFolder:
    path: Path
    job: str
    names: Sequence[str]  # of all that the job may write, besides the record
    record_name: str = RECORD

    def record(self) -> Record | None:
        """The job's record of its last run here. A damaged one vouches for nothing."""
        with suppress(OSError, AttributeError, KeyError, TypeError, ValueError):
            record = json.loads((self.path / self.record_name).read_bytes())
            if record["job"] == self.job:
                files = record["files"] if "files" in record else _files_of_0_1(record)
                return record | {"files": {n: files[n] for n in self.names if n in files}}
        return None

    def replaceable(self, overwrite: bool) -> list[str]:
        """The recorded files that nobody has changed since."""
        if (record := self.record()) is None:
            return []
        if not overwrite:
            raise InputError(
                f"{self.path / self.record_name} already exists; "
                "choose another --output or add --overwrite."
            )
        present = {n: c for n, c in record["files"].items() if (self.path / n).is_file()}
        unchanged = [n for n, c in present.items() if c in (None, checksum(self.path / n))]
        return [self.record_name, *unchanged]

    def require_free(self, names: Sequence[str], overwrite: bool) -> None:
        """Before the work, for the files that are sure to be written."""
        require_free(self.path, [self.record_name, *names], self.replaceable(overwrite))

    @contextmanager
    def staged(self, record: Record, overwrite: bool) -> Iterator[Path]:
        """Yield a scratch folder, and publish what is written there with its record."""
        names = [self.record_name, *self.names]
        with staged_folder(self.path, names, self.replaceable(overwrite)) as scratch:
            yield scratch
            files = {n: checksum(scratch / n) for n in self.names if (scratch / n).exists()}
            content = {"job": self.job, "version": __version__, **record, "files": files}
            text = json.dumps(content, indent=2, default=lambda path: str(path.absolute()))
            (scratch / self.record_name).write_text(text + "\n", encoding="utf-8")


def checksum(path: Path) -> str:
    try:
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error


def _files_of_0_1(record: Record) -> dict[str, None]:
    """Release 0.1.0 listed no files and no checksums, but its settings say what it wrote."""
    given = record["settings"]
    wanted = {
        "landmarks.csv": given.get("fixed-landmarks"),
        "structures.csv": given.get("structures"),
        "error-map.nrrd": given.get("maps"),
        "bound-map.nrrd": given.get("maps"),
        "variance-map.nrrd": given.get("maps") and given.get("method") == "paper",
    }
    always = (
        *("probability.nrrd", "bands.seg.nrrd", "accepted.seg.nrrd", "slices.csv"),
        *("most-likely.mrk.json", "suggested-pins.mrk.json", "overview.png"),
        *("points.csv", "points.mrk.json"),
    )
    return dict.fromkeys([*always, *filter(wanted.get, wanted)])
