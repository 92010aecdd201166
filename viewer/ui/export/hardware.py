"""A machine as a figure."""

from PySide6.QtCore import QPoint, QSize, Qt
from PySide6.QtGui import QPainter, QRegion
from PySide6.QtWidgets import QWidget

from viewer.model.machine import Machine
from viewer.ui.appearance import dress
from viewer.ui.controls import STRETCH, column
from viewer.ui.export.output import Canvas
from viewer.ui.panels.machine_view import MachineView
from viewer.ui.text import ElidedLabel, Label
from viewer.ui.theme import SMALL_PIXELS, Theme

_NARROWEST_COLUMN = 300
_MARGIN = 20


class HardwareDrawing:
    def __init__(
        self, machine: Machine, subject: str, identifying: bool = False, prefer_frequency: bool = False
    ) -> None:
        """Unless `identifying`, the host and the command line stay out: figures get shared."""
        self._machine, self._subject = machine, subject
        self._identifying, self._prefer_frequency = identifying, prefer_frequency
        self._columns = 1

    def scale_for(self, canvas: Canvas, wanted: float) -> float:
        """As large as fits, in whichever number of columns allows that."""
        page, view = self._page(canvas.theme)
        scales = {}
        for columns in (1, 2, 3):
            view.set_columns(columns)
            scale = canvas.width / (columns * _NARROWEST_COLUMN + (columns - 1) * 36 + 2 * _MARGIN)
            for _ in range(40):
                if page.heightForWidth(int(canvas.width / scale)) <= canvas.height / scale:
                    scales[columns] = scale
                    break
                scale *= 0.96
        page.deleteLater()
        self._columns = max(scales, key=scales.__getitem__, default=3)
        return scales.get(self._columns, scale)

    def paint(self, painter: QPainter, size: QSize, theme: Theme, density: float) -> None:
        page, view = self._page(theme)
        view.set_columns(self._columns)
        page.setFixedSize(size)
        page.render(painter, QPoint(), QRegion(), QWidget.RenderFlag.DrawChildren)
        page.deleteLater()

    def _page(self, theme: Theme) -> tuple[QWidget, MachineView]:
        page, view = QWidget(), MachineView(theme)
        page.setAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen)
        dress(page, theme)
        note = self._machine.details.get("Note")
        notes = [Label(note, "warning", SMALL_PIXELS, wrap=True)] if note else []
        title = ElidedLabel(f"Hardware of {self._subject}", pixels=16, bold=True)
        page.setLayout(column(title, *notes, view, STRETCH, spacing=10, margins=(_MARGIN, 16, _MARGIN, 16)))
        view.show_machine(self._machine, self._identifying, self._prefer_frequency)
        page.ensurePolished()
        return page, view
