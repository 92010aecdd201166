"""The status bar's word on the servers that runs are open from."""

import math
import time
from collections.abc import Sequence

from PySide6.QtCore import QSize, Qt, QTimer
from PySide6.QtWidgets import QToolButton

from viewer.remote.address import host_of
from viewer.remote.state import Connection
from viewer.ui.icons import icon, tinted_icon
from viewer.ui.text import menu_text, one_line, tooltip
from viewer.ui.theme import SMALL_PIXELS, font

_WORST_FIRST = ("stopped", "retrying", "connecting", "fetching", "connected")


class ConnectionButton(QToolButton):
    def __init__(self) -> None:
        super().__init__()
        self.setProperty("quiet", True)
        self.setFont(font(SMALL_PIXELS))
        self.setIconSize(QSize(14, 14))
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.setAccessibleName("Connections")
        self._shown: tuple[Sequence[Connection], str] = (), ""
        self._countdown = QTimer(self, interval=1000)
        self._countdown.timeout.connect(self._refresh)

    def show_connections(self, connections: Sequence[Connection], warning: str) -> None:
        self.setVisible(bool(connections))
        if (connections, warning) != self._shown:
            self._shown = connections, warning
            self._refresh()

    def _refresh(self) -> None:
        connections, warning = self._shown
        self._countdown.stop()
        if not connections:
            return
        worst = min(connections, key=lambda each: _WORST_FIRST.index(each.phase))
        servers = {host_of(each.url) for each in connections if each.phase == worst.phase}
        name = one_line(host_of(worst.url), 40) if len(servers) == 1 else f"{len(servers)} servers"
        self.setText(" " + menu_text(state := _in_words(worst, name)))
        self.setAccessibleDescription(f"{state}: {worst.cause}" if worst.cause else state)
        self.setIcon(tinted_icon("lan-disconnect", warning) if worst.cause else icon("lan-connect"))
        self.setStyleSheet(f"color: {warning};" if worst.cause else "")
        lines = [f"{each.url}: {each.cause or each.phase}" for each in connections]
        self.setToolTip(
            tooltip("\n".join([*lines, "Click to try now" if worst.cause else "Click to open more"]))
        )
        if any(each.retry_at for each in connections):
            self._countdown.start()


def _in_words(connection: Connection, name: str) -> str:
    if connection.retry_at:
        seconds = math.ceil(connection.retry_at - time.time())
        state = f"Cannot read from {name}" if connection.is_reachable else f"No connection to {name}"
        if connection.is_missing:
            state = f"Waiting for “{one_line(connection.url.rstrip('/').rpartition('/')[2], 24)}” on {name}"
        return f"{state} · retrying" + (f" in {seconds} s" if seconds > 0 else "…")
    return {
        "stopped": f"Not connected to {name} · retry",
        "connecting": f"Connecting to {name}…",
        "fetching": f"Fetching from {name}…",
    }.get(connection.phase, f"Connected to {name}")
