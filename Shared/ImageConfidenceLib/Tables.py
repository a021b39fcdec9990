"""Table nodes, and the plots drawn from them."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import slicer
import vtk
from vtkmodules.util import numpy_support

from imageconfidence.errors import InputError
from imageconfidence.files.tables import write_csv

from . import Node
from .Coordinates import toLps
from .Outputs import Outputs

Columns = Mapping[str, Sequence[Any] | np.ndarray]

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
        raise InputError("There is no such table to export.")
    columns = readTable(node)
    rows = zip(*columns.values(), strict=True)
    write_csv(path, (dict(zip(columns, row, strict=True)) for row in rows), overwrite)


def rowPosition(node: Node, row: int) -> np.ndarray:
    """In LPS; NaN if the row has none."""
    columns = map(node.GetTable().GetColumnByName, POSITION)
    return toLps([column.GetValue(row) if column else np.nan for column in columns])


def writeSummary(node: Node, sentences: Sequence[str]) -> None:
    """Keep the sentences that go with a table on its node, so that they are saved with it."""
    node.SetAttribute(SUMMARY_ATTRIBUTE, json.dumps(list(dict.fromkeys(sentences))))


def readSummary(node: Node) -> list[str]:
    return json.loads(node.GetAttribute(SUMMARY_ATTRIBUTE) or "[]")


def columnsOf(rows: Sequence[Mapping[str, Any]]) -> dict[str, list[Any]]:
    return {title: [row[title] for row in rows] for title in rows[0]} if rows else {}


def _column(values: Sequence[Any] | np.ndarray) -> Any:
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


@dataclass(frozen=True)
class Series:
    name: str
    x: Sequence[float] | np.ndarray
    y: Sequence[float] | np.ndarray
    colour: Sequence[float]
    line: bool = True
    markers: bool = False


@dataclass(frozen=True)
class Plot:
    title: str
    xTitle: str
    yTitle: str
    series: Sequence[Series]
    legend: bool = True


def equalityLine(name: str, top: float) -> Series:
    return Series(name, (0, top), (0, top), (0.6, 0.6, 0.6))


def reliabilityPlot(levels: np.ndarray, observed: np.ndarray) -> Plot:
    measured = Series("Measured", levels, observed, (0.1, 0.5, 0.9), markers=True)
    series = [equalityLine("Ideal", 1), measured]
    return Plot(
        "Reliability", "Nominal coverage", "Coverage of what was left out", series, legend=False
    )


def writePlot(outputs: Outputs, role: str, plot: Plot) -> Iterator[None]:
    """In steps, write a chart node, with one series node and one table for each line."""
    chart = outputs.ensure(role, "vtkMRMLPlotChartNode", plot.title)
    seriesIds, roles = [], []
    for number, series in enumerate(plot.series):
        yield
        tableRole, seriesRole = f"{role}.table{number}", f"{role}.series{number}"
        roles += [tableRole, seriesRole]
        name = f"{plot.title} - {series.name}"
        table = outputs.ensure(tableRole, "vtkMRMLTableNode", name)
        writeTable(table, {plot.xTitle: series.x, plot.yTitle: series.y})
        node = outputs.ensure(seriesRole, "vtkMRMLPlotSeriesNode", series.name)
        with slicer.util.NodeModify(node):
            node.SetAndObserveTableNodeID(table.GetID())
            node.SetPlotType(node.PlotTypeScatter)
            node.SetXColumnName(plot.xTitle)
            node.SetYColumnName(plot.yTitle)
            node.SetColor(*series.colour[:3])
            node.SetLineStyle(node.LineStyleSolid if series.line else node.LineStyleNone)
            node.SetMarkerStyle(node.MarkerStyleCircle if series.markers else node.MarkerStyleNone)
        seriesIds.append(node.GetID())
    with slicer.util.NodeModify(chart):
        chart.RemoveAllPlotSeriesNodeIDs()
        for seriesId in seriesIds:
            chart.AddAndObservePlotSeriesNodeID(seriesId)
        chart.SetLegendVisibility(plot.legend)
        chart.SetTitle(plot.title)
        chart.SetXAxisTitle(plot.xTitle)
        chart.SetYAxisTitle(plot.yTitle)
    outputs.remove(*(r for r in outputs.roles() if r.startswith(role + ".") and r not in roles))


def removePlot(outputs: Outputs, role: str) -> None:
    outputs.remove(*(r for r in outputs.roles() if r == role or r.startswith(role + ".")))
