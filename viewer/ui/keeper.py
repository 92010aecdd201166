"""Saving and restoring workspaces: the user's own files, and the one that the window reopens with."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer

from viewer.locations import cache_dir, config_dir, write_atomically
from viewer.model import workspace_file
from viewer.model.problem import Problem
from viewer.model.workspace_file import Document, Looks, WorkspaceError
from viewer.ui.dialogs.files import choose_to_save
from viewer.ui.saved_view import restore_view, view_of

if TYPE_CHECKING:
    from viewer.ui.window import MainWindow

_AUTOSAVE_MILLISECONDS = 5000
_MOST_REMEMBERED = 500


class Keeper(QObject):
    def __init__(self, window: "MainWindow") -> None:
        super().__init__(window)
        self._window, self._workspace, self._opener = window, window.workspace, window.opener
        # The file that Save writes to.
        self.path: str | None = None
        self._last_path: Path | None = config_dir() / f"last{workspace_file.SUFFIX}"
        self._last_saved: Document | None = None
        # A restored workspace's runs that have not turned up. They are kept for when they do.
        self._awaited: dict[str, Looks] = {}
        self._restoring: tuple[Document, str] | None = None
        self._autosave = QTimer(self, singleShot=True, interval=_AUTOSAVE_MILLISECONDS)
        self._autosave.timeout.connect(self.remember)
        state = window.state
        for signal in (self._workspace.dressed, self._opener.recent_changed, state.drawing_changed):
            signal.connect(self._plan_autosave)
        state.arrangement_changed.connect(self._plan_autosave)
        self._opener.progressed.connect(self._follow_loading)
        self._opener.workspace_found.connect(self._open)
        self._opener.cleared.connect(self._forget)

    def resume(self, whole: bool) -> None:
        """Come back as the window was left. If not `whole`, only recall the runs' names and notes."""
        if self._last_path is None or not self._last_path.exists():
            return
        try:
            last = workspace_file.load(self._last_path)
        except WorkspaceError as error:
            self._opener.report(
                Problem(str(self._last_path), "warning", f"not used, and left as it is: {error}")
            )
            self._last_path = None
            return
        self._workspace.absent |= last.remembered | {
            i: each for i, each in last.runs.items() if _is_personal(each)
        }
        if whole and last.sources:
            self._restore(last, str(self._last_path))

    def stop_remembering(self) -> None:
        """Another window writes the last workspace."""
        self._last_path = None

    def remember(self) -> None:
        self._autosave.stop()
        absent = [item for item in self._workspace.absent.items() if _is_personal(item[1])]
        document = replace(self.document(), remembered=dict(absent[-_MOST_REMEMBERED:]))
        if self._last_path and document != self._last_saved:
            self._last_saved = document
            self._window.background.write(None, partial(_write, document, self._last_path, private=True))

    def save(self) -> None:
        if self.path:
            self.save_to(self.path)
        else:
            self.save_as()

    def save_as(self) -> None:
        folder = self._window.settings.last_export_folder or os.path.expanduser("~")
        suggestion = self.path or os.path.join(folder, f"workspace{workspace_file.SUFFIX}")
        kinds = [("Runview workspace", workspace_file.SUFFIX)]
        choose_to_save(self._window, "Save the workspace", suggestion, kinds, self.save_to)

    def save_to(self, path: str) -> None:
        self.path = path
        self._window.background.write(path, partial(_write, self.document(), Path(path)), f"Saved {path}")
        self._opener.note_recent([path])

    def document(self) -> Document:
        window, workspace = self._window, self._workspace
        sources = self._opener.sources_of([entry.run for entry in workspace.entries.values()])
        # Pasted text lives only as long as the window.
        scratch = str(cache_dir() / "scratch") + os.sep
        runs = self._awaited | {run_id: entry.looks for run_id, entry in workspace.entries.items()}
        tab = next(name for name, page in window.tabs.pages.items() if page is window.tabs.current)
        return Document(
            {path: run_id for path, run_id in sources.items() if not path.startswith(scratch)},
            {run_id: looks for run_id, looks in runs.items() if scratch not in run_id},
            tuple(self._opener.closed),
            selected=workspace.selected.run.id if workspace.selected else None,
            view=view_of(workspace, window.state) | {"tab": tab, "compare": window.compare.saved_state()},
        )

    def _open(self, path: str, document: Document) -> None:
        self._opener.close_all()
        self._restore(document, path)
        self.path = path

    def _restore(self, document: Document, path: str) -> None:
        self._awaited, self._restoring = dict(document.runs), (document, path)
        self._workspace.recall(document.runs)
        restore_view(document.view, self._workspace, self._window.state)
        self._window.compare.restore_state(document.view.get("compare"))
        self._opener.reopen(document.sources, document.closed)

    def _follow_loading(self) -> None:
        workspace, tabs = self._workspace, self._window.tabs
        for run_id in self._awaited.keys() & workspace.entries.keys():
            del self._awaited[run_id]
        if self._restoring is None or self._opener.loader.is_busy:
            return
        (document, path), self._restoring = self._restoring, None
        if document.selected in workspace.entries:
            workspace.select(document.selected)
        tabs.show_page(tabs.pages.get(str(document.view.get("tab")), tabs.current))
        self._opener.report(*document.missing(path, workspace.entries))

    def _forget(self) -> None:
        self._awaited, self._restoring, self.path = {}, None, None
        self._plan_autosave()

    def _plan_autosave(self) -> None:
        if not self._autosave.isActive():
            self._autosave.start()


def _is_personal(looks: Looks) -> bool:
    return bool(looks.given_name or looks.note or isinstance(looks.colour, str))


def _write(document: Document, path: Path, private: bool = False) -> None:
    if private:
        path.parent.mkdir(parents=True, exist_ok=True)
    workspace_file.check_replaceable(path)
    write_atomically(path, workspace_file.dump(document, path))
