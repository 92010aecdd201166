"""The status bar: what is open, what is loading, and what went wrong."""

from collections.abc import Sequence

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QProgressBar, QStatusBar

from viewer.model.problem import Problem
from viewer.model.units import count_of, format_share
from viewer.readers.messages import Progress
from viewer.ui.controls import quiet_button
from viewer.ui.remote_status import ConnectionButton
from viewer.ui.text import ElidedLabel
from viewer.ui.theme import SMALL_PIXELS

_NOTICE_MILLISECONDS = 6000
_WORTH_COUNTING_BYTES = 2**24
_GESTURES = "Wheel zooms · drag pans · Shift+drag zooms to a box · double-click resets"


class StatusBar(QStatusBar):
    def __init__(self) -> None:
        super().__init__()
        self.setSizeGripEnabled(False)
        self.setContentsMargins(8, 0, 8, 0)
        self.summary = ElidedLabel(tone="muted", pixels=SMALL_PIXELS)
        self.notice = ElidedLabel(pixels=SMALL_PIXELS)
        self._hint = ElidedLabel(tone="muted", pixels=SMALL_PIXELS)
        self.progress = QProgressBar(textVisible=False)
        self.progress.setFixedWidth(140)
        self.progress.setAccessibleName("Loading")
        self.cancel_button = quiet_button("Cancel loading", text="Cancel")
        self.problems_button = quiet_button("Show or hide the problems", text="No problems")
        self.follow_button = quiet_button("Pause or resume following the files")
        self.show_following(True, "")
        self.connections = ConnectionButton()
        buttons = (self.cancel_button, self.connections, self.follow_button, self.problems_button)
        for widget in (self.summary, self.progress, *buttons):
            self.addWidget(widget)
        self.connections.hide()
        self.addWidget(self.notice, 1)
        self.addPermanentWidget(self._hint)
        self._notice_timer = QTimer(self, singleShot=True, interval=_NOTICE_MILLISECONDS)
        self._notice_timer.timeout.connect(self.notice.clear)

    def show_state(self, runs: int, has_charts: bool, progress: Progress | None) -> None:
        """`progress` is None when nothing is loading."""
        text = count_of(runs, "run") if runs else "No runs open"
        if progress:
            if progress.files_found or not progress.fetching:
                verb = "fetched" if progress.fetching else "read"
                text += f" · {verb} {progress.files_done:,} of {count_of(progress.files_found, 'file')}"
                text += ", still searching" if progress.searching else ""
            if progress.bytes_found > _WORTH_COUNTING_BYTES:
                text += f", {format_share(progress.bytes_done, progress.bytes_found)}"
            self.progress.setRange(0, 0 if progress.searching or not progress.bytes_found else 1000)
            self.progress.setValue(1000 * progress.bytes_done // max(progress.bytes_found, 1))
        self.summary.setText(text)
        self.progress.setVisible(progress is not None)
        self.cancel_button.setVisible(progress is not None)
        self.follow_button.setVisible(runs > 0)
        self._hint.setText(_GESTURES if has_charts else "")

    def show_problems(self, problems: Sequence[Problem], colour: str) -> None:
        serious = sum(problem.severity != "info" for problem in problems)
        notes = len(problems) - serious
        counts = [count_of(count, noun) for count, noun in ((serious, "problem"), (notes, "note")) if count]
        self.problems_button.setText(", ".join(counts) or "No problems")
        self.problems_button.setStyleSheet(f"color: {colour};" if serious else "")

    def show_following(self, on: bool, colour: str) -> None:
        self.follow_button.setText("Following files" if on else "Following paused")
        self.follow_button.setStyleSheet("" if on else f"color: {colour};")

    def tell(self, text: str) -> None:
        if text:
            self.notice.setText(text)
            self._notice_timer.start()
