"""The Compare tab."""

from PySide6.QtWidgets import QWidget

from viewer.ui.appearance import Appearance
from viewer.ui.background import Background
from viewer.ui.chart_state import ChartState
from viewer.ui.workspace import Workspace


class ComparePage(QWidget):
    def __init__(
        self, workspace: Workspace, state: ChartState, appearance: Appearance, background: Background
    ) -> None:
        super().__init__()
