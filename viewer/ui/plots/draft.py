"""A chart in a few milliseconds, for a view in motion. The exact picture follows once it rests."""

import math
from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPen

from viewer.charts.sketch import Sketch, Sketcher
from viewer.charts.spec import Line
from viewer.ui.plots.curves import CROWD, CurvePainter, Segments, faint
from viewer.ui.plots.viewport import Viewport
from viewer.ui.theme import Theme

# The more lines, the wider the columns, so that a frame costs about the same.
_LINES_PER_PIXEL_OF_COLUMN, _WIDEST_COLUMN = 3, 13
_MOST_UNSKETCHED_LINES = 24
_MOST_BOLD_LINES = 24


def paint_draft(
    painter: QPainter, lines: Sequence[Line], view: Viewport, theme: Theme, density: float
) -> None:
    lines = _spread_out(lines, _MOST_UNSKETCHED_LINES) if len(lines) > CROWD else lines
    columns = max(round(view.width / min(1 + len(lines) // _LINES_PER_PIXEL_OF_COLUMN, _WIDEST_COLUMN)), 8)
    sketcher = Sketcher(view.x, columns)
    sketched: list[tuple[Line, Sketch]] = []
    others = []
    with np.errstate(over="ignore", invalid="ignore"):
        for line in lines:
            sketch = (
                sketcher.sketch(line.trace, line.smoothing)
                if line.connected and not (line.seams or line.band)
                else None
            )
            if sketch is None:
                others.append(line)
            else:
                sketched.append((line, sketch))
    if sketched:
        painter.drawImage(QRectF(0, 0, view.width, view.height), _spans(sketched, columns, view, theme))
        _trends(painter, sketched, columns, view)
    CurvePainter(painter, view, theme, density, draft=True).paint(_spread_out(others, _MOST_UNSKETCHED_LINES))


def _spread_out(lines: Sequence[Line], most: int) -> Sequence[Line]:
    return lines[:: math.ceil(len(lines) / most) or 1]


def _spans(sketched: Sequence[tuple[Line, Sketch]], columns: int, view: Viewport, theme: Theme) -> QImage:
    """One pixel a column. Stretched, it costs far less than wide lines would."""
    image = QImage(columns, round(view.height), QImage.Format.Format_ARGB32_Premultiplied)
    image.fill(Qt.GlobalColor.transparent)
    centres, segments = np.arange(0.5, columns, dtype=np.float64), Segments()
    with QPainter(image) as painter:
        for line, sketch in sorted(sketched, key=lambda each: each[1].trend is None):
            top, bottom = view.down(sketch.high), view.down(sketch.low)
            # Each span reaches its neighbour, or a steep line would fall apart.
            np.minimum(top[1:], bottom[:-1], out=top[1:])
            np.maximum(bottom[1:], top[:-1], out=bottom[1:])
            x = centres[sketch.first_column : sketch.first_column + len(top)]
            painter.setPen(
                QPen(QColor(line.colour) if sketch.trend is None else faint(line.colour, theme), 0)
            )
            segments.draw(painter, x, top - 0.5, x, bottom + 0.5)
    return image


def _trends(painter: QPainter, sketched: Sequence[tuple[Line, Sketch]], columns: int, view: Viewport) -> None:
    centres, segments = np.arange(0.5, columns, dtype=np.float64) * (view.width / columns), Segments()
    for line, sketch in sketched:
        if sketch.trend is not None and math.isfinite(sketch.trend.sum()):
            # A smooth line loses nothing with every other point.
            kept = np.append(np.arange(0, len(sketch.trend) - 1, 2), len(sketch.trend) - 1)
            x, y = centres[sketch.first_column + kept], view.down(sketch.trend[kept])
            painter.setPen(QPen(QColor(line.colour), 0))
            for offset in (-0.5, 0.5) if len(sketched) <= _MOST_BOLD_LINES else (0.0,):
                segments.draw(painter, x[:-1], y[:-1] + offset, x[1:], y[1:] + offset)
