"""`imageconfidence batch`: either job over a study, resumable."""

import json
import re
import sys
from argparse import Namespace
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..files.folders import require_free, shared_folder, staged_folder
from ..files.tables import write_csv
from ..parallel import run_each
from ..progress import silent
from . import curves, registration
from .cases import CaseTable
from .jobs import RECORD, Job, digest
from .options import (
    OUTPUT,
    SCHEDULER,
    WORKERS,
    Commands,
    Option,
    declare,
    flag,
    settled,
    workers_for,
)
from .terminal import bar

JOBS = (curves.JOB, registration.JOB)
SUMMARY, SUMMARY_DIGEST = "summary.csv", ".summary.sha256"
SOME_FAILED = 1
# What any system allows in a folder's name.
FOLDER_NAME = re.compile(r'[^.<>:"/\\|?*\x00-\x1f][^<>:"/\\|?*\x00-\x1f]{0,99}')


@dataclass(frozen=True)
class BatchCase:
    name: str
    job: Job
    output: Path
    overwrite: bool
    settings: Namespace | None = None
    fault: str = ""  # Why it cannot be run.


@dataclass(frozen=True)
class Ending:
    state: str  # "done", "done before" or "failed"
    message: str
    summary: list[dict[str, Any]]


def add_command(commands: Commands) -> None:
    options = (
        Option("cases", "a CSV file with one row per case", positional=True),
        OUTPUT,
        Option("overwrite", "redo the cases whose inputs or settings have changed", flag, False),
        WORKERS,
        SCHEDULER,
        *(replace(option, default=None) for option in _job_options()),
    )
    declare(commands, "batch", "Run either job over a table of cases.", options, run)


def run(settings: Namespace) -> int:
    output = settings.output.absolute()
    cases = _cases(settings, output)
    _require_summary_free(output, settings.overwrite)
    with shared_folder(output):
        rows, states = _run_all(cases, workers_for(settings), settings.scheduler)
    print(", ".join(f"{count} {state}" for state, count in states.items()) + ".")
    if output.exists():
        _require_summary_free(output, settings.overwrite)
        with staged_folder(output, [SUMMARY_DIGEST, SUMMARY], overwrite=True) as scratch:
            write_csv(scratch / SUMMARY, rows)
            (scratch / SUMMARY_DIGEST).write_text(digest(scratch / SUMMARY))
        print(f"The summary is {settings.output / SUMMARY}.")
    return SOME_FAILED if states["failed"] else 0


def _run_all(
    cases: list[BatchCase], workers: int, scheduler: str | None
) -> tuple[list[dict[str, Any]], Counter[str]]:
    """The summary's rows, and how many cases ended in each state."""
    rows, states = [], Counter[str]()
    print(f"{bar(0)} {len(cases)} cases. If stopped, the same command resumes.", file=sys.stderr)
    endings = run_each(run_case, cases, workers, scheduler, _crashed)
    for index, (case, ending) in enumerate(zip(cases, endings, strict=True), start=1):
        states[ending.state] += 1
        line = f"{bar(index / len(cases))} {case.name}: {ending.state}. {ending.message}"
        print(line.strip(), file=sys.stderr, flush=True)
        status = "failed" if ending.state == "failed" else "done"
        about = {"case": case.name, "status": status, "message": ending.message}
        rows += [about | row for row in ending.summary or [{}]]
    return rows, states


def run_case(case: BatchCase) -> Ending:
    """Safe to call twice, as a cluster does when it loses a worker."""
    if case.settings is None:
        return Ending("failed", case.fault, [])
    try:
        record, state = _finished(case, case.settings), "done before"
        if record is None:
            folder = case.output / case.name
            record, state = case.job.run(case.settings, folder, case.overwrite, silent), "done"
    except InputError as error:
        return Ending("failed", str(error), [])
    except Exception as error:  # Whatever is wrong with one case, the others go on.
        return Ending("failed", " ".join(f"{type(error).__name__}: {error}".split()), [])
    return Ending(state, " ".join(record["warnings"]), record["summary"])


def _finished(case: BatchCase, settings: Namespace) -> dict[str, Any] | None:
    path = case.output / case.name / RECORD
    if not path.exists():
        return None
    fingerprint = case.job.fingerprint(settings)
    with suppress(KeyError, TypeError, ValueError):  # A damaged record matches nothing.
        record = json.loads(path.read_bytes())
        if record["fingerprint"] == fingerprint:
            return record
    if case.overwrite:
        return None
    raise InputError("Its results are from other inputs or settings; add --overwrite to redo it.")


def _crashed(case: BatchCase) -> Ending:
    return Ending("failed", "Its process died, probably for lack of memory.", [])


def _cases(settings: Namespace, output: Path) -> list[BatchCase]:
    table = CaseTable.read(settings.cases, [job.options for job in JOBS])
    job, *others = (job for job in JOBS if table.fits(job.options))
    if others:
        raise InputError(f"{settings.cases.name} has the columns of both jobs; keep one set.")
    table.mention_unused(job.options)
    shared = _shared_options(settings, job)
    names = table.names()
    uses = Counter(name.casefold() for name in [*names, SUMMARY])
    cases = []
    for index, name in enumerate(names):
        case = BatchCase(name, job, output, settings.overwrite)
        try:
            if not FOLDER_NAME.fullmatch(name):
                raise InputError("Its name cannot be a folder's; use letters, digits and dashes.")
            if uses[name.casefold()] > 1:
                raise InputError("Its name is used more than once; make each one different.")
            given = shared | table.given(index, job.options)
            cases.append(replace(case, settings=settled(job.options, given)))
        except InputError as error:
            cases.append(replace(case, fault=str(error)))
    return cases


def _job_options() -> list[Option]:
    # Both jobs have a model, and the first job's way of reading it serves both.
    by_name = {o.name: o for job in reversed(JOBS) for o in job.options if not o.positional}
    return sorted(by_name.values(), key=lambda option: option.name)


def _shared_options(settings: Namespace, job: Job) -> dict[str, Any]:
    """Those given on the command line, for every row that leaves them blank."""
    shared = {}
    for option in _job_options():
        if (value := getattr(settings, option.key)) is None:
            continue
        if option.name not in (own.name for own in job.options):
            raise InputError(f"--{option.name} is not an option of the {job.name} job.")
        shared[option.key] = value.absolute() if isinstance(value, Path) else value
    return shared


def _require_summary_free(output: Path, overwrite: bool) -> None:
    """A summary that we wrote, and that nobody has edited, is brought up to date unasked."""
    summary, recorded = output / SUMMARY, output / SUMMARY_DIGEST
    ours = summary.is_file() and recorded.is_file() and recorded.read_text() == digest(summary)
    require_free(output, [SUMMARY], overwrite or ours)
