"""The Results section: the summary, the tables, the map and the plot."""

from typing import TYPE_CHECKING

from slicer.i18n import tr as _

from imageconfidence.registration.verdicts import VERDICT_COLOURS
from ImageConfidenceLib import Node
from ImageConfidenceLib.Outputs.Tables import jumpToRow, readSummary
from ImageConfidenceLib.Widgets.Controls import askForNewFile, legend, showChart
from ImageConfidenceLib.Widgets.ResultTable import ResultTable

from ..Display import ARROW_COLOUR

if TYPE_CHECKING:
    from .Panel import RegistrationConfidencePanel

TABLES = ("points", "landmarks", "segments", "ranking", "findings")  # in the order of the table box


class ReviewSection:
    def __init__(self, panel: "RegistrationConfidencePanel") -> None:
        self.panel, self.ui = panel, panel.ui
        ui = self.ui
        self._rows, self._awaited = ResultTable(ui.table), ""
        self.corrected = ""  # the name of the transform last added
        ui.legendLabel.text = legend(
            [*VERDICT_COLOURS.items(), (_("predicted offset"), ARROW_COLOUR)]
        )
        panel.connect(ui.table.clicked, lambda: jumpToRow(self._table(), ui.table.currentRow()))
        panel.connect(ui.tableBox.activated, self.refresh)
        panel.connect(ui.segmentationSelector.nodeActivated, lambda: self.showTable("segments"))
        panel.connect(ui.showMapBox.clicked, self.show)
        panel.connect(
            ui.plotButton.clicked, lambda: showChart(panel.logic.outputs.get("agreement"))
        )
        panel.connect(ui.exportButton.clicked, self._askAndExport)

    def show(self) -> None:
        self.panel.logic.display.showMap(self.panel.parameters.showMap)

    def showTable(self, role: str) -> None:
        """As soon as it is there."""
        self._awaited = role
        self.panel.scheduleUpdate()

    def export(self, path: str) -> None:
        self.panel.logic.export(path, TABLES[self.ui.tableBox.currentIndex], overwrite=True)

    def refresh(self) -> None:
        ui, outputs = self.ui, self.panel.logic.outputs
        for place, role in enumerate(TABLES):
            ui.tableBox.model().item(place).setEnabled(place == 0 or outputs.get(role) is not None)
        if self._awaited and outputs.get(self._awaited):
            ui.tableBox.currentIndex, self._awaited = TABLES.index(self._awaited), ""
        if self._table() is None:
            ui.tableBox.currentIndex = 0
        self._rows.show(self._table())
        tables = filter(None, map(outputs.get, ("points", "findings")))
        sentences = [sentence for table in tables for sentence in readSummary(table)]
        if sentences and self.corrected:
            sentences.append(_("{name} was added to the scene.").format(name=self.corrected))
        ui.summaryLabel.text = "\n".join(sentences) or _("No result yet.")
        # A crowded panel would otherwise cut the last lines off.
        ui.summaryLabel.minimumHeight = 0
        ui.summaryLabel.minimumHeight = ui.summaryLabel.heightForWidth(ui.summaryLabel.width)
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
