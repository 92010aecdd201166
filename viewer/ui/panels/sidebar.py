"""The left side: the runs, and below them the selected one's state, findings and details."""

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QWidget

from viewer.ui.appearance import Appearance
from viewer.ui.controls import STRETCH, column, row
from viewer.ui.panels.details import Details
from viewer.ui.panels.findings import FindingsList
from viewer.ui.panels.lineup_bar import LineupBar
from viewer.ui.panels.run_status import RunStatus
from viewer.ui.panels.runs import RunList
from viewer.ui.text import ElidedLabel, Label, one_line, tooltip
from viewer.ui.theme import SMALL_PIXELS
from viewer.ui.workspace import Workspace

_LIST_SHARE, _FINDINGS_SHARE = 0.42, 0.34
_INSET = (4, 0, 4, 0)


class Sidebar(QWidget):
    def __init__(self, workspace: Workspace, appearance: Appearance) -> None:
        super().__init__()
        self._workspace = workspace
        self.lineup, self.run_list = LineupBar(workspace, appearance), RunList(workspace, appearance)
        self.status, self.findings = RunStatus(workspace, appearance), FindingsList(workspace, appearance)
        self.details = Details(workspace, appearance)
        self._count, self._selected = Label(tone="muted"), ElidedLabel(bold=True)
        self.note = Label(pixels=SMALL_PIXELS, wrap=True)
        self.verdict = Label(tone="muted", pixels=SMALL_PIXELS)
        layout = column(
            row(Label("Runs", bold=True), self._count, STRETCH, margins=_INSET),
            self.lineup,
            self.run_list,
            6,
            row(self._selected, STRETCH, margins=_INSET),
            self.status,
            column(self.note, self.verdict, margins=_INSET),
            self.findings,
            margins=(8, 12, 6, 4),
        )
        layout.addWidget(self.details, 1)
        self.setLayout(layout)
        self.setMinimumWidth(200)
        for signal in (workspace.changed, workspace.selection_changed, workspace.findings_changed):
            signal.connect(self._refresh)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.run_list.setMaximumHeight(round(self.height() * _LIST_SHARE))
        self.findings.setMaximumHeight(round(self.height() * _FINDINGS_SHARE))

    def _refresh(self) -> None:
        entries, selected = self._workspace.entries.values(), self._workspace.selected
        matching = [entry for entry in entries if entry.matches]
        hidden = sum(not entry.is_ticked and bool(entry.run.series) for entry in matching)
        count = (
            f"{len(matching):,} of {len(entries):,}" if len(matching) < len(entries) else f"{len(entries):,}"
        )
        self._count.setText(count + (f", {hidden:,} hidden" if hidden else ""))
        self._selected.setText(selected.name if selected else "")
        self.note.setText(one_line(selected.note, 200) if selected else "")
        self.note.setToolTip(tooltip(selected.note if selected else ""))
        has_none = selected and selected.has_charts and selected.findings == ()
        self.verdict.setText("The checks found nothing." if has_none else "")
        for label in (self.note, self.verdict):
            label.setVisible(bool(label.text()))
