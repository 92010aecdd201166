"""Icons that take their colour from the current theme whenever they are painted."""

from functools import lru_cache

import qtawesome
from PySide6.QtCore import QPoint, QRect, QSize, Qt
from PySide6.QtGui import QColor, QGuiApplication, QIcon, QIconEngine, QPainter, QPalette, QPixmap

from viewer.locations import resource


class _ThemedEngine(QIconEngine):
    def __init__(self, name: str) -> None:
        super().__init__()
        self._name = name

    def clone(self) -> QIconEngine:
        return _ThemedEngine(self._name)

    def paint(self, painter: QPainter, rect: QRect, mode: QIcon.Mode, state: QIcon.State) -> None:
        palette = QGuiApplication.palette()
        if mode == QIcon.Mode.Disabled:
            colour = palette.color(QPalette.ColorGroup.Disabled, QPalette.ColorRole.Text)
        else:
            lit = state == QIcon.State.On and not self._name.startswith("chevron")
            colour = (palette.accent() if lit else palette.placeholderText()).color()
        paint_icon(painter, rect, self._name, colour)

    def pixmap(self, size: QSize, mode: QIcon.Mode, state: QIcon.State) -> QPixmap:
        pixmap = QPixmap(size)
        pixmap.fill(Qt.GlobalColor.transparent)
        with QPainter(pixmap) as painter:
            self.paint(painter, QRect(QPoint(), size), mode, state)
        return pixmap


_icons: dict[str, QIcon] = {}


def icon(name: str) -> QIcon:
    """`name` is one of the Material Design Icons."""
    if name not in _icons:
        _icons[name] = QIcon(_ThemedEngine(name))
    return _icons[name]


def paint_icon(painter: QPainter, rect: QRect, name: str, colour: QColor) -> None:
    qtawesome.icon(f"mdi6.{name}", color=colour).paint(painter, rect)


@lru_cache(maxsize=64)
def tinted_icon(name: str, colour: str) -> QIcon:
    tinted: QIcon = qtawesome.icon(f"mdi6.{name}", color=colour, color_selected=colour)
    return tinted


def swatch(colour: str) -> QIcon:
    pixmap = QPixmap(32, 32)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(colour))
        painter.drawRoundedRect(4, 4, 24, 24, 7, 7)
    return QIcon(pixmap)


def app_icon() -> QIcon:
    drawn = QIcon(str(resource("icon.svg")))
    # Window managers want ready sizes, which a scalable icon does not list.
    sized = QIcon()
    for size in (16, 32, 48, 64, 128, 256):
        sized.addPixmap(drawn.pixmap(size))
    return sized
