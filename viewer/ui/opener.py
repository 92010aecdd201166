"""Getting runs into the workspace and out again, and keeping track of what went wrong."""

import os
import sys
import threading
from collections.abc import Sequence

from PySide6.QtCore import QMimeData, QObject, QTimer, Signal

from viewer.locations import resource
from viewer.model.memory import trim_heap
from viewer.model.problem import Problem, printable
from viewer.readers import messages
from viewer.readers.link import Snapshot
from viewer.ui.drops import local_paths
from viewer.ui.loader import Loader
from viewer.ui.settings import Settings
from viewer.ui.workspace import Workspace


class Opener(QObject):
    progressed = Signal()
    # True if one of the problems is new and worth the user's attention.
    problems_changed = Signal(bool)
    recent_changed = Signal()

    def __init__(self, workspace: Workspace, settings: Settings, parent: QObject, cache: bool = True) -> None:
        super().__init__(parent)
        self._workspace, self._settings = workspace, settings
        self.loader = Loader(self, cache)
        self.problems: list[Problem] = []
        self._progress = messages.Progress()
        self._from_files: Sequence[Problem] = ()
        self._own: list[Problem] = []
        self._user_is_waiting = False
        # Once the charts have let go of closed runs.
        self._tidying = QTimer(self, singleShot=True, interval=1000)
        self._tidying.timeout.connect(lambda: threading.Thread(target=trim_heap, daemon=True).start())
        self.loader.changed.connect(self._take)
        self.loader.failed.connect(self.report)

    @property
    def progress(self) -> messages.Progress | None:
        """None unless something that the user opened is still loading."""
        return self._progress if self._user_is_waiting and self.loader.is_busy else None

    def open(self, paths: Sequence[str], attach_to: str | None = None) -> None:
        absolute = [os.path.abspath(os.path.expanduser(path)) for path in paths]
        if not absolute:
            return
        if attach_to:
            self._workspace.select(attach_to)
        self._request(messages.Open(tuple(absolute), attach_to))
        self._settings.remember(absolute)
        self._settings.last_folder = os.path.dirname(absolute[0])
        self.recent_changed.emit()

    def open_demo(self) -> None:
        self._request(messages.Open((str(resource("demo")),)))

    def open_data(self, data: QMimeData, attach_to: str | None = None) -> bool:
        """Open what was dropped or pasted. False if it holds neither files nor text."""
        if paths := local_paths(data):
            self.open(paths, attach_to)
        elif data.urls():
            self.report(
                Problem(data.urls()[0].toString(), "error", "only files on this computer can be opened")
            )
        elif data.text().strip():
            self._request(messages.Paste(data.text()))
        else:
            return False
        return True

    def close(self, run_ids: Sequence[str]) -> None:
        if run_ids:
            self._workspace.forget(run_ids)
            self.loader.send(messages.Close(tuple(run_ids)))

    def close_all(self) -> None:
        self._own.clear()
        self._workspace.forget(self._workspace.entries)
        self.loader.send(messages.CloseAll())

    def follow(self, on: bool) -> None:
        self.loader.send(messages.Follow(on))

    def cancel(self) -> None:
        self.loader.send(messages.Cancel())

    def clear_recent(self) -> None:
        self._settings.recent = []
        self.recent_changed.emit()

    def dismiss_problems(self) -> None:
        self._own.clear()
        self.loader.send(messages.DismissProblems())
        self._gather_problems()

    def report(self, problem: Problem) -> None:
        self._own.append(problem)
        self._gather_problems(alert=True)
        self.progressed.emit()

    def _request(self, request: messages.Request) -> None:
        self._workspace.expect_arrivals()
        self._user_is_waiting, self._progress = True, messages.Progress(searching=True)
        self.loader.send(request)
        self.progressed.emit()

    def _take(self, snapshot: Snapshot) -> None:
        self._progress, self._from_files = snapshot.status.progress, snapshot.status.problems
        if len(snapshot.runs) < len(self._workspace.entries):
            self._tidying.start()
        self._workspace.apply(snapshot.runs)
        # A followed file that is caught in mid-write should not make the problems jump up.
        self._gather_problems(alert=self._user_is_waiting)
        self._user_is_waiting &= self.loader.is_busy
        self.progressed.emit()

    def _gather_problems(self, alert: bool = False) -> None:
        problems = list(dict.fromkeys([*self._own, *self._from_files]))
        if problems == self.problems:
            return
        known = set(self.problems)
        fresh = [problem for problem in problems if problem not in known]
        self.problems = problems
        for problem in fresh if sys.stderr else ():
            print(printable(f"runview: {problem}"), file=sys.stderr)
        self.problems_changed.emit(alert and any(problem.severity != "info" for problem in fresh))
