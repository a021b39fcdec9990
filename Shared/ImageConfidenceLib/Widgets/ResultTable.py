"""Shows a table node in a panel."""

import math

import qt
import vtk

from .. import Node

ROWS_AT_ONCE = 16  # more than the widget's height shows


class ResultTable:
    """Fills only the rows in sight. Slicer's own table view takes seconds for thousands of rows."""

    def __init__(self, widget: qt.QTableWidget) -> None:
        self._widget = widget
        self._table: vtk.vtkTable = None
        self._modified = 0
        widget.verticalHeader().hide()
        widget.verticalHeader().setDefaultSectionSize(widget.fontMetrics().height() + 6)
        widget.horizontalHeader().highlightSections = False
        widget.verticalScrollBar().valueChanged.connect(self._fill)

    def show(self, node: Node) -> None:
        table, widget = node.GetTable() if node else None, self._widget
        modified = table.GetMTime() if table else 0
        if table is self._table and modified == self._modified:
            return
        self._table, self._modified = table, modified
        titles = (
            [table.GetColumnName(c) for c in range(table.GetNumberOfColumns())] if table else []
        )
        widget.clearContents()
        widget.columnCount = len(titles)
        widget.rowCount = table.GetNumberOfRows() if table else 0
        widget.setHorizontalHeaderLabels(titles)
        self._fill()
        widget.resizeColumnsToContents()

    def _fill(self, *_scrolled: object) -> None:
        widget = self._widget
        first = max(widget.rowAt(0), 0)
        for row in range(first, min(first + ROWS_AT_ONCE, widget.rowCount)):
            for column in range(0 if widget.item(row, 0) else widget.columnCount):
                widget.setItem(row, column, _item(self._table.GetColumn(column).GetValue(row)))


def _item(value: str | float) -> qt.QTableWidgetItem:
    if isinstance(value, str):
        return qt.QTableWidgetItem(value)
    item = qt.QTableWidgetItem("" if math.isnan(value) else f"{value:g}")
    item.setData(qt.Qt.TextAlignmentRole, int(qt.Qt.AlignRight) | int(qt.Qt.AlignVCenter))
    return item
