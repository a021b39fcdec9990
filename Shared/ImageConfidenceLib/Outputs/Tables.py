"""Table nodes."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import slicer
import vtk
from vtkmodules.util import numpy_support

from imageconfidence import InputError
from imageconfidence.files.tables import write_csv
from imageconfidence.words import rounded, title_of

from .. import Node
from ..Messages import tr as _
from ..Nodes.Coordinates import toLps
from ..Nodes.Views import jumpTo

type Column = Sequence[object] | np.ndarray
type Columns = Mapping[str, Column]

POSITION = ("R (mm)", "A (mm)", "S (mm)")  # the columns that a click on a row jumps to
SUMMARY_ATTRIBUTE = "ImageConfidence.Summary"


def writeTable(node: Node, columns: Columns) -> None:
    """Replace a table's content. A column with any text in it is stored as text."""
    table = vtk.vtkTable()
    for title, values in columns.items():
        column = _column(values)
        column.SetName(title)
        table.AddColumn(column)
    with slicer.util.NodeModify(node):
        node.SetAndObserveTable(table)
        node.SetUseColumnTitleAsColumnHeader(True)
        node.SetLocked(True)


def readTable(node: Node) -> dict[str, list[Any]]:
    table = node.GetTable()
    rows = range(table.GetNumberOfRows())
    columns = map(table.GetColumn, range(table.GetNumberOfColumns()))
    return {column.GetName(): [column.GetValue(row) for row in rows] for column in columns}


def exportTable(node: Node, path: str | Path, overwrite: bool) -> None:
    if node is None:
        raise InputError(_("There is no such table to export."))
    columns = readTable(node)
    rows = zip(*columns.values(), strict=True)
    write_csv(path, (dict(zip(columns, row, strict=True)) for row in rows), overwrite)


def rowPosition(node: Node, row: int) -> np.ndarray:
    """In LPS; NaN if the row has none."""
    columns = map(node.GetTable().GetColumnByName, POSITION)
    return toLps([column.GetValue(row) if column else np.nan for column in columns])


def jumpToRow(node: Node, row: int) -> None:
    if np.isfinite(position := rowPosition(node, row)).all():
        jumpTo(position)


def writeSummary(node: Node, sentences: Sequence[str]) -> None:
    """Keep the sentences that go with a table on its node, so that they are saved with it."""
    node.SetAttribute(SUMMARY_ATTRIBUTE, json.dumps(list(dict.fromkeys(sentences))))


def readSummary(node: Node) -> list[str]:
    return json.loads(node.GetAttribute(SUMMARY_ATTRIBUTE) or "[]")


def columnsOf(rows: Sequence[Mapping[str, object]]) -> dict[str, list[object]]:
    return {title: [row[title] for row in rows] for title in rows[0]} if rows else {}


def titled(rows: Sequence[Mapping[str, object]]) -> dict[str, Column]:
    """Rows of the logic layer as columns with readable titles: "mean_mm" becomes "Mean (mm)"."""
    table: dict[str, Column] = {}
    for key, values in columnsOf(rows).items():
        table[title_of(key)] = [rounded(v) if isinstance(v, float) else v for v in values]
    return table


def _column(values: Column) -> vtk.vtkAbstractArray:
    if not any(isinstance(value, str | bool | np.bool_) for value in values):
        numbers = np.array([np.nan if value is None else value for value in values])
        kind = np.int32 if numbers.dtype.kind in "iu" else float
        return numpy_support.numpy_to_vtk(numbers.astype(kind), deep=True)
    column = vtk.vtkStringArray()
    for value in values:
        if isinstance(value, bool | np.bool_):
            value = "yes" if value else "no"
        column.InsertNextValue("" if value is None else str(value))
    return column
