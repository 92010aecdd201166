"""What a hardware chart's colours stand for, in its heading. The run list does that for other charts."""

from PySide6.QtCore import QRect, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPalette
from PySide6.QtWidgets import QSizePolicy, QWidget

from viewer.charts.spec import ChartSpec
from viewer.ui.plots.shades import paint_scale
from viewer.ui.text import one_line
from viewer.ui.theme import font

_BAR, _DOT, _GAP = 70, 7, 5


class ChartKey(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setFont(font(11))
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        # A label, and before it a colour's dot, the whole scale ("scale"), or nothing.
        self.entries: list[tuple[str, str]] = []

    def show_spec(self, spec: ChartSpec) -> None:
        entries = []
        if spec.history:
            low, high = spec.history.scale_labels
            entries = [("", low), ("scale", high)]
        elif spec.unit is not None and len(spec.lines) > 1:
            entries = [(line.colour, one_line(line.label, 20).removeprefix("GPU ")) for line in spec.lines]
        self.setVisible(bool(entries))
        if entries != self.entries:
            self.entries = entries
            self.setAccessibleName(", ".join(label for _, label in entries))
            self.updateGeometry()
            self.update()

    def sizeHint(self) -> QSize:
        return QSize(sum(map(self._width, self.entries)), self.fontMetrics().height())

    def minimumSizeHint(self) -> QSize:
        return QSize(0, self.fontMetrics().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        if (
            self.width() < self.sizeHint().width()
        ):  # Half a key would mislead, and the cursor names each line.
            return
        left, middle = 0, self.height() / 2
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for mark, label in self.entries:
                if mark == "scale":
                    paint_scale(painter, QRectF(left, middle - 3, _BAR, 7))
                elif mark:
                    painter.setPen(Qt.PenStyle.NoPen)
                    painter.setBrush(QColor(mark))
                    painter.drawRoundedRect(QRectF(left, middle - _DOT / 2, _DOT, _DOT), 2, 2)
                left += self._width((mark, label))
                painter.setPen(self.palette().color(QPalette.ColorRole.PlaceholderText))
                right_aligned = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
                painter.drawText(QRect(0, 0, left - _GAP, self.height()), right_aligned, label)

    def _width(self, entry: tuple[str, str]) -> int:
        mark, label = entry
        before = _BAR + _GAP if mark == "scale" else _DOT + 2 if mark else 0
        return before + self.fontMetrics().horizontalAdvance(label) + _GAP
