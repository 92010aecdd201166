"""An axis that shows the ticks it is given."""

from collections.abc import Sequence

import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPen

from viewer.charts.ticks import Tick
from viewer.ui.theme import Theme, font

TICK_PIXELS = 11
TEXT_GAP = 6


class Axis(pg.AxisItem):
    """pyqtgraph's own ticks print 2.1, 2.2 and 2.4 as 2, 2, 2 on a log axis, and rescale small values."""

    def __init__(self, side: str, view_box: pg.ViewBox, parent: pg.GraphicsWidget) -> None:
        super().__init__(side, linkView=view_box, parent=parent, maxTickLength=0)
        self.enableAutoSIPrefix(False)
        self.setPen(QPen(Qt.PenStyle.NoPen))
        self.setStyle(
            tickAlpha=0,
            tickFont=font(TICK_PIXELS),
            tickTextOffset=TEXT_GAP,
            hideOverlappingLabels=False,
            autoExpandTextSpace=False,
            textFillLimits=[],
        )
        self._shown: tuple[object, ...] = ()

    def show_ticks(self, ticks: Sequence[Tick], theme: Theme) -> None:
        if (ticks, theme) != self._shown:
            self._shown = ticks, theme
            self.setTextPen(QColor(theme.muted))
            self.setTicks([list(ticks)])
