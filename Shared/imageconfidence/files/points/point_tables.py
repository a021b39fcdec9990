"""Points in a CSV table."""

import re
from itertools import chain
from pathlib import Path

import numpy as np

from ... import limits
from ...errors import InputError
from ..sheets import (
    Row,
    Sheet,
    find_sheet,
    is_number,
    is_remark,
    make_sheet,
    read_table_text,
    split_rows,
    title_of,
)
from .markup import Markup, to_lps

LABEL_TITLES = ("label", "name", "point", "landmark", "id")
AXES = {"lps": "LPS", "ras": "RAS", "xyz": None}
FILLER_WORDS = {"mm", "lps", "ras", "pos", "position", "coord", "coordinate", "in"}
OTHER_UNITS = {"cm", "m", "um", "μm", "px", "pixel", "pixels", "vox", "voxel", "voxels", "index"}
SUMMARY_LABELS = {"total", "totals", "sum", "mean", "average"}
NOT_PLACED = {"0", "false", "no"}


def read_point_table(path: Path, space: str | None, dimension: int) -> Markup:
    text = read_table_text(path)
    sheet = find_sheet(text, path.name, lambda header: _axes(header) is not None)
    sheet = sheet or _without_header(text, path.name, dimension)
    limits.require_at_most(len(sheet.rows), limits.POINTS, f"points in {path.name}")
    axes = _axes(sheet.header) or ""
    columns = _coordinate_columns(sheet, axes)
    rows = sheet.rows
    if other := _stated(sheet, "unit", "units") & OTHER_UNITS:
        raise InputError(f"{path.name} is in {min(other)}; save it in millimetres.")
    if rows and _is_units_row([rows[0][1][column] for column in columns]):
        rows = rows[1:]

    placed = _placed(sheet, rows, columns)
    positions = np.full((len(rows), len(columns)), np.nan)
    if placed:
        positions[placed] = sheet.numbers([rows[index] for index in placed], columns)
    labels = _labels(sheet, rows, columns)
    while _ends_with_summary(positions, labels):
        positions, labels = positions[:-1], labels[:-1]

    space = AXES[axes] or _stated_space(sheet) or space
    if space is None:
        raise InputError(
            f"{path.name} does not say whether its points are RAS or LPS; "
            "add --space RAS or --space LPS."
        )
    return Markup(to_lps(positions, space, path.name), labels)


def _axis_of(title: str) -> str:
    return " ".join(word for word in title.split() if word not in FILLER_WORDS | OTHER_UNITS)


def _axes(header: list[str]) -> str | None:
    """Which of the sets of axis titles the header has. The third axis is optional."""
    titles = set(map(_axis_of, header))
    return next(
        (axes for size in (3, 2) for axes in AXES if titles >= set(axes[:size])),
        None,
    )


def _coordinate_columns(sheet: Sheet, axes: str) -> list[int]:
    columns = []
    for axis in axes:
        found = [i for i, title in enumerate(sheet.header) if _axis_of(title) == axis]
        in_mm = [i for i in found if not OTHER_UNITS & set(sheet.header[i].split())]
        if found and not in_mm:
            title = sheet.header[found[0]]
            raise InputError(f"Column '{title}' of {sheet.name} must be in millimetres.")
        if len(in_mm) > 1:
            raise InputError(f"{sheet.name} has two columns for {axis}; keep one.")
        columns += in_mm
    return columns


def _without_header(text: str, name: str, dimension: int) -> Sheet:
    """Bare coordinates, perhaps after a label that cannot be mistaken for one."""
    for separator in "\t;| ,":
        rows = (row for row in split_rows(text, name, separator) if not is_remark(row[1]))
        first = next(rows, None)
        if first is None:
            raise InputError(f"{name} has no points.")
        numeric = [is_number(cell) for cell in first[1] if cell]
        if numeric in ([True] * dimension, [False] + [True] * dimension):
            header = ["label"] * (len(numeric) - dimension) + list("xyz"[:dimension])
            return make_sheet(name, separator, header, chain([first], rows))
    raise InputError(f"{name} needs a header row with the columns x, y, z (or l, p, s or r, a, s).")


def _is_units_row(cells: list[str]) -> bool:
    return any(cells) and all(title_of(cell) in ("", "mm") for cell in cells)


def _placed(sheet: Sheet, rows: list[Row], columns: list[int]) -> list[int]:
    defined = sheet.column("defined")
    for line, cells in rows:
        # A row with another separator arrives as one cell, and must not pass for an unset point.
        if not any(cells[1:]) and len(re.findall(r"[\s,;|][-+]?\d", cells[0])) >= len(columns):
            raise InputError(f"Line {line} of {sheet.name} has another separator than the header.")
    return [
        index
        for index, (_, cells) in enumerate(rows)
        if any(cells[column] for column in columns)
        and (defined is None or cells[defined].lower() not in NOT_PLACED)
    ]


def _labels(sheet: Sheet, rows: list[Row], columns: list[int]) -> list[str]:
    column = sheet.column(*LABEL_TITLES)
    if column is None and 0 not in columns:
        column = 0
    return ["" if column is None else cells[column] for _, cells in rows]


def _ends_with_summary(positions: np.ndarray, labels: list[str]) -> bool:
    if len(labels) < 2 or title_of(labels[-1]) not in SUMMARY_LABELS:
        return False
    points = positions[[title_of(label) not in SUMMARY_LABELS for label in labels]]
    total = np.nansum(points, axis=0)
    summaries = (total, total / max(len(points), 1))
    return any(np.allclose(positions[-1], value, rtol=1e-3, atol=0.1) for value in summaries)


def _stated(sheet: Sheet, *titles: str) -> set[str]:
    """The values of a setting, from its column or a line such as "CoordinateSystem = LPS" above."""
    words = set(re.findall(rf"\b(?:{'|'.join(titles)}) (?=(\w+))", title_of(sheet.above)))
    column = sheet.column(*titles)
    if column is not None:
        words.update(cells[column].casefold() for _, cells in sheet.rows)
    return words


def _stated_space(sheet: Sheet) -> str | None:
    titles = [title for title in sheet.header if _axis_of(title) in ("x", "y", "z")]
    words = set(" ".join(titles).split())
    words |= _stated(sheet, "space", "coordinate system", "coordinatesystem")
    spaces = words & {"lps", "ras"}
    if len(spaces) > 1:
        raise InputError(f"{sheet.name} says both RAS and LPS; keep to one.")
    return spaces.pop() if spaces else None
