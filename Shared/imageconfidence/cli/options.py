"""Options, declared once for the command line and for the columns of a table of cases."""

import argparse
import math
import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..files.points.spaces import SPACES
from ..files.transforms import FIELD_UNITS, IDENTITY, TOOLS, Inverted, Listed
from ..registration.defaults import METHODS

type Commands = argparse._SubParsersAction[Any]


def file(text: str) -> Path:
    """a file or folder"""
    if "\0" in text:
        raise ValueError
    # Path.expanduser would fail on a name such as "~scan.nii".
    return Path(os.path.expanduser(text))  # noqa: PTH111


def listed_transform(text: str) -> Listed:
    """a file, or [FILE,1] for its inverse"""
    if parts := re.fullmatch(r"\[\s*(.+?)\s*(?:,\s*([01])\s*)?\]", text):
        return Inverted(file(parts[1])) if parts[2] == "1" else file(parts[1])
    return IDENTITY if text.lower() == IDENTITY else file(text)


def count(text: str) -> int:
    """a plain whole number, 0 or more"""
    # A spreadsheet may add ".0". With three zeros, the mark could be thousands.
    value = int(re.sub(r"\s|[.,]00?$", "", text))
    if value < 0:
        raise ValueError
    return value


def positive_count(text: str) -> int:
    """a plain whole number, 1 or more"""
    if count(text) < 1:
        raise ValueError
    return count(text)


def amount(text: str) -> float:
    """a number, 0 or more"""
    value = float(text.replace(",", ".").removesuffix("mm"))
    if not 0 <= value < math.inf:
        raise ValueError
    return value


def level(text: str) -> float:
    """a confidence level such as 0.95 or 95%"""
    value = amount(text.removesuffix("%"))
    value = value / 100 if value > 1 or text.endswith("%") else value
    if not 0 < value < 1:
        raise ValueError
    return value


def flag(text: str) -> bool:
    """yes or no"""
    return {"yes": True, "true": True, "1": True, "no": False, "false": False, "0": False}[
        text.lower()
    ]


@dataclass(frozen=True)
class Option:
    name: str
    help: str
    kind: Callable[[str], Any] = file  # Its docstring says what it takes.
    default: Any = None
    choices: tuple[str, ...] = ()
    positional: bool = False
    required: bool = False
    repeats: bool = False

    @property
    def key(self) -> str:
        return self.name.replace("-", "_")

    def parse(self, text: str) -> Any:
        try:
            if self.choices:
                return {choice.lower(): choice for choice in self.choices}[text.lower()]
            return self.kind(text)
        except (KeyError, ValueError) as error:
            wanted = " or ".join(self.choices) or self.kind.__doc__
            raise InputError(f"'{self.name}' must be {wanted}, not {text!r}.") from error

    def add_to(self, parser: argparse.ArgumentParser) -> None:
        """An option that is not given is left out of the result; `settled` fills it in."""

        def parse(text: str) -> Any:
            try:
                return self.parse(text)
            except InputError as error:
                raise argparse.ArgumentTypeError(error) from error

        note = "" if self.default is None or self.kind is flag else f" (default: {self.default})"
        how: dict[str, Any] = {"help": (self.help + note).replace("%", "%%")}
        if self.positional:
            parser.add_argument(self.key, type=parse, nargs="+" if self.repeats else None, **how)
            return
        if self.kind is flag:
            how["action"] = "store_true"
        else:
            how["action"] = "append" if self.repeats else "store"
            how["type"] = parse
            how["metavar"] = "|".join(self.choices) or self.name.split("-")[-1].upper()
        parser.add_argument(
            f"--{self.name}", default=argparse.SUPPRESS, required=self.required, **how
        )


OUTPUT = Option("output", "the folder for the results", required=True)
OVERWRITE = Option("overwrite", "replace earlier results", flag, False)
SEED = Option("seed", "the same seed gives the same result", count, 0)
SPACE = Option("space", "of the points in a table that does not say", choices=SPACES)
CONVENTIONS = (
    Option("transform-from", "the tool that wrote a file that does not say", choices=TOOLS),
    Option("field-units", "the field is a network's, in voxels", choices=FIELD_UNITS),
)
SEGMENT = Option("segment", "a segment's name or a label value; may be repeated", str, repeats=True)
AXIS = Option("axis", "the index axis that slices are stacked along", choices=("0", "1", "2"))
METHOD = Option("method", "how errors are predicted", choices=METHODS)
WORKERS = Option("workers", "processes to use (default: one per core, up to 4)", positive_count)
SCHEDULER = Option("scheduler", "the address of a Dask scheduler to run on instead", str)


def declare(
    commands: Commands,
    name: str,
    summary: str,
    options: Iterable[Option],
    run: Callable[[argparse.Namespace], int | None],
) -> None:
    parser = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
    options = list(options)
    for option in options:
        option.add_to(parser)
    parser.set_defaults(command=lambda given: run(settled(options, vars(given))))


def settled(options: Iterable[Option], given: Mapping[str, Any]) -> argparse.Namespace:
    return argparse.Namespace(**{o.key: given.get(o.key, o.default) for o in options})


def workers_for(settings: argparse.Namespace) -> int:
    """Few by default, because each worker may hold a pair of volumes on a laptop."""
    if settings.workers:
        return int(settings.workers)
    try:
        from joblib import cpu_count
    except ImportError:  # Slicer does not bundle it, and one worker needs none.
        return 1
    return min(int(cpu_count()), 4)
