"""The left side: the runs, and below them the details of the selected one."""

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QWidget

from viewer.ui.appearance import Appearance
from viewer.ui.controls import STRETCH, column, row, search_field
from viewer.ui.panels.details import Details
from viewer.ui.panels.run_status import RunStatus
from viewer.ui.panels.runs import RunList
from viewer.ui.text import ElidedLabel, Label
from viewer.ui.workspace import Workspace

_RUNS_THAT_NEED_A_FILTER = 8
_LIST_SHARE = 0.55


class Sidebar(QWidget):
    def __init__(self, workspace: Workspace, appearance: Appearance) -> None:
        super().__init__()
        self._workspace = workspace
        self.run_list = RunList(workspace, appearance)
        self.details = Details(workspace, appearance)
        self.status = RunStatus(workspace, appearance)
        self.filter = search_field("Filter runs", "Filter runs")
        self._count, self._selected = Label(tone="muted"), ElidedLabel(tone="muted")
        layout = column(
            row(Label("Runs", bold=True), self._count, STRETCH, margins=(4, 0, 0, 0)),
            self.filter,
            self.run_list,
            6,
            row(Label("Details", bold=True), self._selected, STRETCH, margins=(4, 0, 0, 0)),
            self.status,
            margins=(8, 12, 6, 4),
        )
        layout.addWidget(self.details, 1)
        self.setLayout(layout)
        self.setMinimumWidth(200)
        self.filter.textChanged.connect(self._filter_runs)
        workspace.changed.connect(self._refresh)
        workspace.selection_changed.connect(self._refresh)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.run_list.setMaximumHeight(round(self.height() * _LIST_SHARE))

    def _filter_runs(self, text: str) -> None:
        self.run_list.runs.set_filter(text)
        self.run_list.updateGeometry()

    def _refresh(self) -> None:
        entries, selected = self._workspace.entries.values(), self._workspace.selected
        hidden = sum(not entry.visible and bool(entry.run.series) for entry in entries)
        self._count.setText(f"{len(entries):,}" + (f", {hidden:,} hidden" if hidden else ""))
        self._selected.setText(selected.short_name if selected else "")
        self.filter.setVisible(len(entries) >= _RUNS_THAT_NEED_A_FILTER or bool(self.filter.text()))
