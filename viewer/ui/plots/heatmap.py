"""The per-core heatmap with its colour scale."""

import math
from functools import cache

import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QHelpEvent, QLinearGradient, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QToolTip, QWidget

from viewer.charts.heatmap import HeatmapSpec, grid_columns
from viewer.ui.text import tooltip
from viewer.ui.theme import Theme, font

_TALLEST_CELL = 34
_SCALE_HEIGHT = 32
_SMALLEST_NUMBERED_CELL = 25


@cache
def _colours() -> list[QColor]:
    """Viridis, less its darkest end, which would vanish on a dark panel."""
    return [QColor(*colour) for colour in pg.colormap.get("viridis").getLookupTable(0.1, 1, 256).tolist()]


class Heatmap(QWidget):
    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self.spec: HeatmapSpec | None = None
        self._theme = theme
        policy = QSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)
        self.setAccessibleName("CPU heatmap")

    def show_spec(self, spec: HeatmapSpec) -> None:
        self.spec = spec
        self.setAccessibleDescription(f"{spec.title}. {spec.remark}")
        self.updateGeometry()
        self.update()

    def sizeHint(self) -> QSize:
        return QSize(240, self.heightForWidth(self.width()))

    def heightForWidth(self, width: int) -> int:
        if self.spec is None:
            return 0
        columns, _, height = self._grid(width)
        return math.ceil(math.ceil(len(self.spec.shades) / columns) * height) + _SCALE_HEIGHT * bool(
            self.spec.scale
        )

    def cell(self, index: int) -> QRectF:
        columns, width, height = self._grid(self.width())
        row, column = divmod(index, columns)
        gap = 2 if width > 11 else 1
        # Whole pixels, or the gaps would blur unevenly.
        left, right, top, bottom = (
            round(edge) for edge in (column * width, (column + 1) * width, row * height, (row + 1) * height)
        )
        return QRectF(left, top, right - left - gap, bottom - top - gap)

    def tip_at(self, position: QPointF) -> str:
        columns, width, height = self._grid(self.width())
        column, row = int(position.x() // width), int(position.y() // height)
        index = row * columns + column
        return (
            self.spec.tips[index]
            if self.spec and column < columns and 0 <= index < len(self.spec.tips)
            else ""
        )

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            QToolTip.showText(event.globalPos(), tooltip(self.tip_at(QPointF(event.pos()))), self)
            return True
        return super().event(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.spec is None:
            return
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setFont(font(10))
            for index, shade in enumerate(self.spec.shades):
                self._paint_cell(painter, self.cell(index), shade, self.spec.numbers[index])
            if self.spec.scale:
                self._paint_scale(
                    painter, self.cell(len(self.spec.shades) - 1).bottom() + 8, *self.spec.scale
                )

    def _grid(self, width: int) -> tuple[int, float, float]:
        columns = grid_columns(len(self.spec.shades) if self.spec else 1)
        cell_width = (max(width, 40) + 1) / columns
        return columns, cell_width, min(cell_width, _TALLEST_CELL)

    def _paint_cell(self, painter: QPainter, cell: QRectF, shade: float | None, number: int) -> None:
        colour = QColor(self._theme.grid) if shade is None else _colours()[round(min(max(shade, 0), 1) * 255)]
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(colour)
        radius = min(3.0, cell.height() / 6)
        painter.drawRoundedRect(cell, radius, radius)
        if cell.height() >= _SMALLEST_NUMBERED_CELL:
            ink = self._theme.muted if shade is None else "#b0000000" if shade > 0.55 else "#d0ffffff"
            painter.setPen(QColor(ink))
            painter.drawText(cell, Qt.AlignmentFlag.AlignCenter, str(number))

    def _paint_scale(self, painter: QPainter, top: float, low: str, high: str) -> None:
        bar = QRectF(0, top, self.width(), 7)
        gradient = QLinearGradient(bar.topLeft(), bar.topRight())
        for step in range(0, 256, 15):
            gradient.setColorAt(step / 255, _colours()[step])
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(gradient)
        painter.drawRoundedRect(bar, 3, 3)
        painter.setPen(QColor(self._theme.muted))
        painter.setFont(font(11))
        labels = QRectF(0, bar.bottom() + 2, bar.width(), 15)
        painter.drawText(labels, Qt.AlignmentFlag.AlignLeft, low)
        painter.drawText(labels, Qt.AlignmentFlag.AlignRight, high)
