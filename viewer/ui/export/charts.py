"""Charts as a figure, with title, axis labels and a legend below them that covers no data."""

import math

from PySide6.QtCore import QLineF, QRect, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QPainter

from viewer.charts.figure import Figure, Panel
from viewer.ui.export.output import Canvas
from viewer.ui.plots.chart import Chart
from viewer.ui.plots.curves import line_pen
from viewer.ui.plots.shades import paint_scale
from viewer.ui.text import one_line
from viewer.ui.theme import SMALL_PIXELS, Theme, font

_MARGIN, _GAP = 16, 14
_TITLE_HEIGHT, _LINE_HEIGHT = 30, 19
_SAMPLE_WIDTH, _SCALE_WIDTH = 26, 70
_SMALLEST_PANEL = QSize(250, 170)
_LEAD_SHARE = 1.35
_LEFT, _CENTRE, _RIGHT = (
    Qt.AlignmentFlag.AlignLeft,
    Qt.AlignmentFlag.AlignHCenter,
    Qt.AlignmentFlag.AlignRight,
)


class ChartsDrawing:
    def __init__(self, figure: Figure) -> None:
        self.figure = figure
        # Filled by `paint`, in logical pixels.
        self.plot_areas: list[QRectF] = []
        self.legend_area = QRect()

    def scale_for(self, canvas: Canvas, wanted: float) -> float:
        for _ in range(100):
            size = QSize(int(canvas.width / wanted), int(canvas.height / wanted))
            if size.width() > 2 * _MARGIN + 100 and all(
                cell.width() >= _SMALLEST_PANEL.width() and cell.height() >= _SMALLEST_PANEL.height()
                for cell in self._cells(size)
            ):
                break
            wanted *= 0.95
        return wanted

    def paint(self, painter: QPainter, size: QSize, theme: Theme, density: float) -> None:
        width = size.width() - 2 * _MARGIN
        _write(
            painter,
            QRect(_MARGIN, _MARGIN - 4, width, 22),
            _LEFT,
            self.figure.title,
            theme.text,
            font(16, bold=True),
        )
        chart = Chart()
        chart.setAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen)
        chart.curves.figure_density = chart.history.figure_density = density
        chart.show()
        try:
            self.plot_areas = [
                self._paint_panel(painter, chart, panel, cell, theme)
                for panel, cell in zip(self.figure.panels, self._cells(size), strict=True)
            ]
        finally:
            chart.dispose()
        top = size.height() - _MARGIN - self._foot_height(width) + _GAP
        self._paint_legend(painter, QRect(_MARGIN, top, width, 0), theme)

    def _cells(self, size: QSize) -> list[QRect]:
        """The loss gets a row to itself where the others then fill theirs."""
        width = size.width() - 2 * _MARGIN
        height = size.height() - 2 * _MARGIN - _TITLE_HEIGHT - self._foot_height(width)
        count = len(self.figure.panels)

        def misfit(rows: list[int]) -> float:
            aspect = (width / max(rows)) / (max(height, 1) / len(rows))
            return abs(math.log(aspect / 1.6)) + 0.15 * (
                len(rows) * max(rows) - count - (max(rows) - rows[0])
            )

        options = [[min(n, count - start) for start in range(0, count, n)] for n in range(1, count + 1)]
        led = [[1, *[n] * ((count - 1) // n)] for n in range(2, 5) if count > 2 and (count - 1) % n == 0]
        rows = min(led + options, key=misfit)
        shares = [_LEAD_SHARE if rows in led and number == 0 else 1.0 for number in range(len(rows))]
        cells, top = [], float(_MARGIN + _TITLE_HEIGHT)
        for number, (in_row, share) in enumerate(zip(rows, shares, strict=True)):
            tall = (height + _GAP) * share / sum(shares)
            wide = (width + _GAP) / (max(rows) if number else in_row)
            cells += [
                QRect(round(_MARGIN + n * wide), round(top), int(wide - _GAP), int(tall - _GAP))
                for n in range(in_row)
            ]
            top += tall
        return cells

    def _paint_panel(
        self, painter: QPainter, chart: Chart, panel: Panel, cell: QRect, theme: Theme
    ) -> QRectF:
        spec, small = panel.spec, font(SMALL_PIXELS)
        heading = _LINE_HEIGHT if len(self.figure.panels) > 1 or spec.notes or spec.history else 0
        inner = cell.adjusted(_LINE_HEIGHT - 4, heading, 0, -_LINE_HEIGHT + 3)
        chart.resize(inner.size())
        chart.show_spec(spec, panel.x_range, panel.y_range, theme)
        chart.scene().render(painter, QRectF(inner), QRectF(0, 0, inner.width(), inner.height()))
        area = chart.plot_area.translated(inner.topLeft())
        painter.setPen(line_pen(theme.muted, 0, 0.8))
        painter.drawLines(
            [QLineF(area.topLeft(), area.bottomLeft()), QLineF(area.bottomLeft(), area.bottomRight())]
        )

        above = QRect(round(area.left()), cell.top(), round(area.width()), _LINE_HEIGHT)
        used = _write(painter, above, _RIGHT, " · ".join(spec.notes), theme.warning, small)
        if spec.history:
            low, high = spec.history.scale_labels
            used = _write(painter, above, _RIGHT, high, theme.muted, small) + 6 + _SCALE_WIDTH
            paint_scale(painter, QRectF(above.right() - used, above.center().y() - 3, _SCALE_WIDTH, 7))
            used += _write(painter, above.adjusted(0, 0, -used - 6, 0), _RIGHT, low, theme.muted, small) + 6
        if len(self.figure.panels) > 1:
            _write(painter, above.adjusted(0, 0, -used, 0), _LEFT, spec.title, theme.text, font(bold=True))
        _write(
            painter,
            above.translated(0, cell.height() - _LINE_HEIGHT),
            _CENTRE,
            spec.x_label,
            theme.text,
            small,
        )
        painter.save()
        painter.translate(cell.left(), area.bottom())
        painter.rotate(-90)
        y_label = "thread" if spec.history else f"{spec.title} (log scale)" if spec.log else spec.title
        _write(painter, QRect(0, -2, round(area.height()), _LINE_HEIGHT), _CENTRE, y_label, theme.text, small)
        painter.restore()
        return area

    def _legend_grid(self, width: int) -> tuple[list[int], int]:
        """The columns' left edges and their count: one flowing row if that fits, else even columns."""
        metrics = QFontMetrics(font(SMALL_PIXELS))
        widths = [
            metrics.horizontalAdvance(one_line(e.label)) + _SAMPLE_WIDTH + 24 for e in self.figure.legend
        ]
        if sum(widths) <= width or not widths:
            return [sum(widths[:n]) for n in range(len(widths) + 1)], 1
        rows = math.ceil(len(widths) / max(width // max(widths), 1))
        columns = math.ceil(len(widths) / rows)
        return [n * min(max(widths), width) for n in range(columns + 1)], rows

    def _footnote_height(self, width: int) -> int:
        area = QFontMetrics(font(11)).boundingRect(
            0, 0, width, 0, Qt.TextFlag.TextWordWrap, self.figure.footnote
        )
        return area.height() + 4 if self.figure.footnote else 0

    def _foot_height(self, width: int) -> int:
        return _GAP + self._legend_grid(width)[1] * _LINE_HEIGHT + self._footnote_height(width) - 4

    def _paint_legend(self, painter: QPainter, area: QRect, theme: Theme) -> None:
        edges, rows = self._legend_grid(area.width())
        self.legend_area = QRect(area.left(), area.top() - 4, area.width(), rows * _LINE_HEIGHT)
        for number, entry in enumerate(self.figure.legend):
            column, row = divmod(number, rows)
            left, top = area.left() + edges[column], self.legend_area.top() + row * _LINE_HEIGHT
            painter.setPen(line_pen(entry.colour or theme.muted, entry.variant, 2.2))
            painter.drawLine(
                QLineF(left + 1, top + _LINE_HEIGHT / 2, left + _SAMPLE_WIDTH - 2, top + _LINE_HEIGHT / 2)
            )
            label = QRect(
                left + _SAMPLE_WIDTH + 5,
                top,
                edges[column + 1] - edges[column] - _SAMPLE_WIDTH - 5,
                _LINE_HEIGHT,
            )
            _write(painter, label, _LEFT, entry.label, theme.text, font(SMALL_PIXELS))
        painter.setFont(font(11))
        painter.setPen(QColor(theme.muted))
        footnote = QRect(
            area.left(), self.legend_area.bottom() + 5, area.width(), self._footnote_height(area.width())
        )
        painter.drawText(footnote, Qt.TextFlag.TextWordWrap, self.figure.footnote)


def _write(
    painter: QPainter, area: QRect, side: Qt.AlignmentFlag, text: str, colour: str, face: QFont
) -> int:
    """Returns the width used."""
    metrics = QFontMetrics(face)
    shown = metrics.elidedText(one_line(text), Qt.TextElideMode.ElideMiddle, area.width())
    painter.setFont(face)
    painter.setPen(QColor(colour))
    painter.drawText(area, side | Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextDontClip, shown)
    return metrics.horizontalAdvance(shown)
