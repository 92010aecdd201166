"""What is drawn inside a chart's axes: the curves, and above them whatever follows the pointer."""

import time
from collections.abc import Sequence

import pyqtgraph as pg
from PySide6.QtCore import QLineF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPixmap

from viewer.charts.cursor import Reading
from viewer.charts.spec import Line
from viewer.charts.ticks import Tick
from viewer.ui.plots.curves import CurvePainter, Viewport
from viewer.ui.theme import LIGHT, Theme

_DIMMED = 0.25


class _Layer(pg.GraphicsObject):
    """Works in the view box's pixels. A transform from data to pixels would not survive values like 1e38."""

    def __init__(self, box: pg.ViewBox) -> None:
        super().__init__()
        self.setParentItem(box)
        self.view = Viewport((0, 1), (0, 1), 1, 1)
        self.theme: Theme = LIGHT

    def boundingRect(self) -> QRectF:
        return QRectF(0, 0, self.view.width, self.view.height)

    def place(self, view: Viewport, theme: Theme) -> None:
        self.prepareGeometryChange()
        self.view, self.theme = view, theme
        self.update()


class CurvesLayer(_Layer):
    """All of a chart's lines in one item. The picture is kept, so the cursor costs only a copy."""

    def __init__(self, box: pg.ViewBox) -> None:
        super().__init__(box)
        self._lines: Sequence[Line] = ()
        self._grid: Sequence[Tick] = ()
        self._pictures: dict[str | None, QPixmap] = {}
        self._highlight: str | None = None
        self.draft = False
        # Set for a figure: device pixels per logical pixel. Figures are painted directly, to stay vectors.
        self.figure_density: float | None = None
        self.last_exact_seconds = 0.0

    def show_lines(self, lines: Sequence[Line], grid: Sequence[Tick]) -> None:
        self._lines, self._grid = lines, grid
        self._pictures.clear()
        self.update()

    def highlight(self, run_id: str | None) -> None:
        if run_id != self._highlight:
            self._pictures = {key: picture for key, picture in self._pictures.items() if key is None}
            self._highlight = run_id
            self.update()

    def paint(self, painter: QPainter, *_: object) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, self.figure_density is not None)
        painter.setPen(QPen(QColor(self.theme.grid), 1))
        for tick in self._grid:
            y = round(self.view.point(0, tick.position).y()) + 0.5
            painter.drawLine(QLineF(0, y, self.view.width, y))
        if self.figure_density is not None:
            painter.setClipRect(self.boundingRect(), Qt.ClipOperation.IntersectClip)
            CurvePainter(painter, self.view, self.theme, self.figure_density, figure=True).paint(self._lines)
            return
        density = painter.device().devicePixelRatioF()
        dimming = self._highlight is not None and any(line.run_id != self._highlight for line in self._lines)
        painter.setOpacity(_DIMMED if dimming else 1)
        painter.drawPixmap(0, 0, self._picture(None, density))
        if dimming:
            painter.setOpacity(1)
            painter.drawPixmap(0, 0, self._picture(self._highlight, density))

    def _picture(self, run_id: str | None, density: float) -> QPixmap:
        picture = self._pictures.get(run_id)
        if picture is None or picture.devicePixelRatio() != density:
            started = time.perf_counter()
            picture = QPixmap(QSize(round(self.view.width * density), round(self.view.height * density)))
            picture.setDevicePixelRatio(density)
            picture.fill(Qt.GlobalColor.transparent)
            lines = [line for line in self._lines if run_id in (None, line.run_id)]
            with QPainter(picture) as painter:
                CurvePainter(painter, self.view, self.theme, density, self.draft).paint(lines)
            self._pictures[run_id] = picture
            if run_id is None and not self.draft:
                self.last_exact_seconds = time.perf_counter() - started
        return picture


class PointerLayer(_Layer):
    def __init__(self, box: pg.ViewBox) -> None:
        super().__init__(box)
        self._x: float | None = None
        self._readings: Sequence[Reading] = ()
        self._box: QRectF | None = None

    def show_cursor(self, x: float | None, readings: Sequence[Reading]) -> None:
        self._x, self._readings = x, readings
        self.update()

    def show_box(self, box: QRectF | None) -> None:
        self._box = box
        self.update()

    def paint(self, painter: QPainter, *_: object) -> None:
        if self._box is not None:
            fill = QColor(self.theme.accent)
            painter.setPen(QPen(fill, 1))
            fill.setAlpha(36)
            painter.setBrush(fill)
            painter.drawRect(self._box)
        if self._x is None:
            return
        x = self.view.point(self._x, 0).x()
        painter.setPen(QPen(QColor(self.theme.muted), 1, Qt.PenStyle.DashLine))
        painter.drawLine(QLineF(x, 0, x, self.view.height))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(QColor(self.theme.surface), 1.5))
        for reading in self._readings:
            if reading.y is not None:
                painter.setBrush(QColor(reading.line.colour))
                painter.drawEllipse(self.view.point(reading.x, reading.y), 4, 4)
