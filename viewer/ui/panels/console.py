"""The Console tab: the selected run's output."""

from PySide6.QtWidgets import QWidget

from viewer.charts.x_axis import XAxis
from viewer.ui.appearance import Appearance
from viewer.ui.workspace import Workspace


class ConsolePage(QWidget):
    def __init__(self, workspace: Workspace, appearance: Appearance) -> None:
        super().__init__()

    def show_point(self, key: str, axis: XAxis, x: float) -> bool:
        """Go to the line that printed the selected run's point at `x` on chart `key`, if that is known."""
        return False

    def focus_search(self) -> None:
        pass

    def stop(self) -> None:
        pass
