"""The Results section: the summary, the tables, the map and the plot."""

from typing import Any

import numpy as np
from slicer.i18n import tr as _

from ImageConfidenceLib import Node
from ImageConfidenceLib.Tables import readSummary, rowPosition
from ImageConfidenceLib.Views import jumpTo
from ImageConfidenceLib.Widgets.Controls import askForNewFile, legend, showChart
from ImageConfidenceLib.Widgets.ResultTable import ResultTable

from ..Display import ARROW_COLOUR
from ..Glyphs import VERDICT_COLOURS

TABLES = ("points", "landmarks", "segments", "ranking")  # in the order of the table box


class ReviewSection:
    def __init__(self, panel: Any) -> None:
        self.panel, self.ui = panel, panel.ui
        ui = self.ui
        self._rows = ResultTable(ui.table)
        names = _("pass"), _("doubtful"), _("fail"), _("predicted offset")
        ui.legendLabel.text = legend(
            zip(names, [*VERDICT_COLOURS.values(), ARROW_COLOUR], strict=True)
        )
        panel.connect(ui.table.clicked, lambda: self.visit(ui.table.currentIndex().row()))
        panel.connect(ui.tableBox.activated, self.refresh)
        panel.connect(ui.showMapBox.clicked, self.show)
        panel.connect(
            ui.plotButton.clicked, lambda: showChart(panel.logic.outputs.get("agreement"))
        )
        panel.connect(ui.exportButton.clicked, self._askAndExport)

    def show(self) -> None:
        self.panel.logic.display.showMap(self.panel.parameters.showMap)

    def showTable(self, role: str) -> None:
        self.ui.tableBox.currentIndex = TABLES.index(role)
        self.panel.scheduleUpdate()

    def visit(self, row: int) -> None:
        position = rowPosition(self._table(), row)
        if np.isfinite(position).all():
            jumpTo(position)

    def export(self, path: str) -> None:
        self.panel.logic.export(path, TABLES[self.ui.tableBox.currentIndex], overwrite=True)

    def refresh(self) -> None:
        ui, outputs = self.ui, self.panel.logic.outputs
        for place, role in enumerate(TABLES):
            ui.tableBox.model().item(place).setEnabled(place == 0 or outputs.get(role) is not None)
        if self._table() is None:
            ui.tableBox.currentIndex = 0
        self._rows.show(self._table())
        points = outputs.get("points")
        ui.summaryLabel.text = "\n".join(readSummary(points)) if points else _("No result yet.")
        ui.exportButton.enabled = self._table() is not None
        ui.showMapBox.enabled = outputs.get("map") is not None
        ui.plotButton.enabled = outputs.get("agreement") is not None
        ui.plotButton.text = _("Plot") if ui.plotButton.enabled else _("Plot needs landmarks")

    def _table(self) -> Node:
        return self.panel.logic.outputs.get(TABLES[self.ui.tableBox.currentIndex])

    def _askAndExport(self) -> None:
        name = f"{TABLES[self.ui.tableBox.currentIndex]}.csv"
        if path := askForNewFile(_("Export the table"), name, _("Table (*.csv)")):
            self.export(path)
