"""A local copy of the logs at one URL, and keeping it true to the server."""

import asyncio
import contextlib
import os
import posixpath
import re
import shutil
import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from viewer.model.problem import Problem, Severity
from viewer.model.units import format_bytes
from viewer.remote import places
from viewer.remote.address import Address
from viewer.remote.rota import Rota
from viewer.remote.store import Entry, Read, Store, describe, together
from viewer.remote.transfer import Mark, Transfer, leave_stand_in, mark_of

# A file up to this size costs no more to fetch than to judge.
HEAD_BYTES = 64 * 1024
_LONG_HEAD_BYTES = 2**20
_AT_ONCE = 64
_LARGE_AT_ONCE = 4
_TRIES_PER_CROWD = 12
_MOST_STAND_INS = 200
_FRESH_SECONDS = 3
# A folder of samples that never rests must not keep the line busy.
_REST_PER_ENTRY, _MOST_REST_SECONDS = 0.002, 60.0
# Looks in each poll: at what changed lately, and at the rest in turn.
_FILE_LOOKS, _FOLDER_LOOKS, _LISTINGS = (48, 200), (16, 50), (6, 4)
_DATABASE_LOGS = ("-wal", "-journal")
_UNSAFE_NAME = re.compile(r"^\.{0,2}$|[/\0]" + (r'|[\\:*?"<>|]|[. ]$' if os.name == "nt" else ""))


@dataclass
class Sorting:
    """The names in a folder. A file in none of these is no log."""

    folders: Collection[str] = ()
    # Fetched whatever they hold.
    certain: Collection[str] = ()
    # Fetched if they are small, or start as a log does.
    possible: Collection[str] = ()
    # So many of a kind that a few are tried, and decide for the rest.
    crowds: Sequence[Sequence[str]] = ()


class Judge(Protocol):
    """The readers' knowledge of which files are logs."""

    def sort(self, local: Path, folders: list[str], files: list[str], is_root: bool) -> Sorting: ...

    def is_log(self, local: Path, head: bytes, chosen: bool) -> bool | None:
        """None if it takes a longer head to tell."""


@dataclass
class Tally:
    files_found: int = 0
    files_done: int = 0
    bytes_found: int = 0
    bytes_done: int = 0
    folders_waiting: int = 0


@dataclass
class _Folder:
    # With its links resolved.
    real: str
    modified: float | None = None
    resting_until: float = 0.0
    crowd_verdicts: dict[str, bool] = field(default_factory=dict)


@dataclass
class _File:
    is_certain: bool
    holes: list[int] = field(default_factory=list)


class Mirror:
    """Other threads may read `tally`, copy `problems` and `unfetched`, and pop from `changed`."""

    def __init__(self, address: Address, store: Store, judge: Judge) -> None:
        self.address, self._store, self._judge = address, store, judge
        self.tally = Tally()
        self.problems: dict[str, Problem] = {}
        # Local stand-ins for files that start as no log does, and what to say of each.
        self.unfetched: dict[str, str] = {}
        self.changed: set[Path] = set()
        self._base = places.local_path(address.at(""))
        self._files, self._folders = Rota[_File](), Rota[_Folder]()
        self._slots, self._lane = asyncio.Semaphore(_AT_ONCE), asyncio.Semaphore(_LARGE_AT_ONCE)
        self._real_root = ""
        self._linked: dict[str, str] = {}
        self._is_polling = False

    async def refresh(self) -> None:
        """Look at everything. An OSError is about the opened path itself."""
        self.tally, self._is_polling, root = Tally(), False, self.address.path
        self._files.clear()
        self._folders.clear()
        entry = await self._store.stat(root)
        places.make_private(self.address)
        if not entry.is_folder:
            await self._take_named_file(entry)
            return
        self._real_root = await self._store.real_path(root)
        self._folders.add(root, _Folder(self._real_root, None if _is_fresh(entry) else entry.modified), 0)
        await self._list(root)

    async def poll(self) -> None:
        self._is_polling, root = True, self.address.path
        if root not in self._folders:
            await self._take_named_file(await self._store.stat(root))
        elif self._store.has_folder_times:
            folders = dict.fromkeys([root, *self._folders.due(*_FOLDER_LOOKS)])
            await together(map(self._check_file, self._files.due(*_FILE_LOOKS)))
            await together(map(self._check_folder, folders))
        else:
            await together(map(self._list_again, dict.fromkeys([root, *self._folders.due(*_LISTINGS)])))

    def _local(self, path: str) -> Path:
        return self._base.joinpath(*path.split("/"))

    async def _take_named_file(self, entry: Entry) -> None:
        path = self.address.path
        places.make_folder(self._local(path).parent)
        await self._update(path, entry, self._files.add(path, _File(False), 0))
        is_database = not self.address.is_web and path.endswith((".db", ".sqlite", ".sqlite3"))
        for log in (path + suffix for suffix in _DATABASE_LOGS if is_database):
            try:
                await self._update(log, await self._store.stat(log), _File(True))
            except FileNotFoundError:
                self._local(log).unlink(missing_ok=True)

    async def _check_file(self, path: str) -> None:
        with self._reporting(path):
            async with self._slots:
                entry = await self._store.stat(path)
            if not entry.is_folder and (file := self._files.get(path)):
                await self._update(path, entry, file)

    async def _check_folder(self, path: str) -> None:
        with self._reporting(path):
            async with self._slots:
                entry = await self._store.stat(path)
            folder = self._folders.get(path)
            if folder and entry.is_folder and entry.modified != folder.modified:
                # Listed once more at the next look, for whatever came within the same second.
                was_doubted, folder.modified = folder.modified is None, None
                self._folders.expect(path)
                if await self._list_again(path) and was_doubted and not _is_fresh(entry):
                    folder.modified = entry.modified

    async def _list_again(self, path: str) -> bool:
        folder = self._folders.get(path)
        if not folder or time.monotonic() < folder.resting_until:
            return False
        await self._list(path)
        return True

    async def _list(self, path: str) -> None:
        folder, local = self._folders.get(path), self._local(path)
        if folder is None:
            return
        with self._reporting(path):
            self.tally.folders_waiting += 1
            try:
                async with self._slots:
                    found = await self._store.entries(path)
            finally:
                self.tally.folders_waiting -= 1
            folder.resting_until = time.monotonic() + min(len(found) * _REST_PER_ENTRY, _MOST_REST_SECONDS)
            entries = {entry.name: entry for entry in found if self._is_usable(path, entry)}
            places.make_folder(local)
            self._remove_others(path, entries)
            names = [[e.name for e in entries.values() if e.is_folder == kind] for kind in (True, False)]
            sorting = self._judge.sort(local, names[0], names[1], path == self.address.path)
            subfolders = [posixpath.join(path, name) for name in sorting.folders]
            new = [each for each in subfolders if each not in self._folders]
            for each in new:
                entry = entries[posixpath.basename(each)]
                real = entry.target or posixpath.join(folder.real, entry.name)
                is_sure = not (self._is_polling or _is_fresh(entry))
                known = _Folder(real, entry.modified if is_sure else None)
                self._folders.add(each, known, time.time() if self._is_polling else entry.modified)
            # What is in a subfolder may be told by the names of the files here, so those get a start.
            files = self._take_files(path, folder, entries, sorting)
            await together([files, *map(self._list, new)])

    async def _take_files(
        self, path: str, folder: _Folder, entries: dict[str, Entry], sorting: Sorting
    ) -> None:
        wanted = dict.fromkeys(sorting.possible, False) | dict.fromkeys(sorting.certain, True)
        for crowd in sorting.crowds:
            if await self._holds_logs(path, folder, crowd):
                wanted |= dict.fromkeys(crowd, False)
        crowded = {name for crowd in sorting.crowds for name in crowd}
        others = [e for e in entries.values() if not (e.is_folder or e.name in wanted or e.name in crowded)]
        for entry in sorted(others, key=lambda entry: -entry.size)[:_MOST_STAND_INS]:
            with contextlib.suppress(OSError):
                if not (local := self._local(path) / entry.name).exists():
                    leave_stand_in(local, entry)

        async def take(name: str) -> None:
            child, entry = posixpath.join(path, name), entries[name]
            file = self._files.get(child) or self._files.add(child, _File(wanted[name]), entry.modified)
            self._folders.expect(path, entry.modified or 0)
            with self._reporting(child):
                await self._update(child, entry, file)

        # A large file may be judged by the small ones beside it.
        is_small = {name: wanted[name] or entries[name].size <= HEAD_BYTES for name in wanted}
        await together(take(name) for name in wanted if is_small[name])
        await together(take(name) for name in wanted if not is_small[name])

    async def _holds_logs(self, path: str, folder: _Folder, crowd: Sequence[str]) -> bool:
        async def is_log(name: str) -> bool:
            with contextlib.suppress(OSError):
                async with self._slots, self._store.reading(posixpath.join(path, name)) as read:
                    head = await read(0, HEAD_BYTES)
                return bool(self._judge.is_log(self._local(path) / name, head, False))
            return False

        kind = posixpath.splitext(crowd[0])[1]
        if kind not in folder.crowd_verdicts:
            tried = crowd[:: len(crowd) // _TRIES_PER_CROWD]
            folder.crowd_verdicts[kind] = any(await together(map(is_log, tried)))
        if not folder.crowd_verdicts[kind]:
            message = f"{len(crowd):,} files like {crowd[0]} look like a data set, and were not fetched"
            self._report(path, "info", message, key=f"{path}\0{kind}")
        return folder.crowd_verdicts[kind]

    async def _update(self, path: str, entry: Entry, file: _File) -> None:
        local, is_chosen = self._local(path), path == self.address.path
        if local.is_dir():
            shutil.rmtree(local)
        status = local.stat() if local.exists() else None
        before, size = mark_of(status, entry), status.st_size if status else 0
        if before is Mark.WHOLE:
            return
        if before is Mark.STAND_IN and not (file.is_certain or (is_chosen and not self.unfetched)):
            self._note_unfetched(local, entry)
            return
        is_unsure = _is_fresh(entry) or (self._is_polling and before is None)
        mark = Mark.FRESH if is_unsure and not entry.tag else Mark.WHOLE
        tally, due = self.tally, entry.size - (size if size <= entry.size else 0)

        def count(arrived: int) -> None:
            nonlocal due
            arrived = min(arrived, due)
            tally.bytes_done, due = tally.bytes_done + arrived, due - arrived

        tally.files_found, tally.bytes_found = tally.files_found + 1, tally.bytes_found + due
        try:
            async with self._slots, self._store.reading(path) as read:
                head: bytes | None = b""
                if entry.size > HEAD_BYTES >= size and not file.is_certain:
                    head = await self._head_of_log(read, local, is_chosen)
                if head is None:
                    leave_stand_in(local, entry)
                    self._note_unfetched(local, entry)
                    return
                self.unfetched.pop(str(local), None)
                transfer = Transfer(read, entry, file.holes, count, self._lane)
                if not (size and await transfer.extend(local, mark, before is Mark.FRESH)):
                    if self._is_polling:  # The mirrors may have been cleared.
                        places.make_private(self.address)
                    places.make_folder(local.parent)
                    await transfer.replace(local, places.partial_path(self.address.at(path)), mark, head)
        finally:
            tally.files_done, tally.bytes_found = tally.files_done + 1, tally.bytes_found - due
        if self._is_polling:
            self.changed.add(local)
            self._files.expect(path)
            self._folders.expect(posixpath.dirname(path))

    async def _head_of_log(self, read: Read, local: Path, is_chosen: bool) -> bytes | None:
        head = await read(0, HEAD_BYTES)
        if (verdict := self._judge.is_log(local, head, is_chosen)) is None:
            head += await read(len(head), _LONG_HEAD_BYTES - len(head))
            verdict = self._judge.is_log(local, head, is_chosen)
        return head if verdict else None

    def _note_unfetched(self, local: Path, entry: Entry) -> None:
        size = format_bytes(entry.size)
        self.unfetched[str(local)] = f"it starts as no log that Runview reads, so its {size} were not fetched"

    def _is_usable(self, folder: str, entry: Entry) -> bool:
        if _UNSAFE_NAME.search(entry.name):
            message = f"“{entry.name}” cannot be the name of a file here, and was left out"
            self._report(folder, "warning", message, key=f"{folder}\0{entry.name}")
            return False
        if entry.target is None:
            return True
        # A link into the opened folder would double a run, and one above it would bring in everything.
        path, real = posixpath.join(folder, entry.name), self._folders[folder].real
        if _lies_in(entry.target, self._real_root) or _lies_in(self._real_root, entry.target):
            return False
        return not _lies_in(real, entry.target) and self._linked.setdefault(entry.target, path) == path

    def _remove_others(self, path: str, entries: dict[str, Entry]) -> None:
        with os.scandir(self._local(path)) as found:
            local = [(each.name, each.is_dir(follow_symlinks=False)) for each in found]
        for name, is_folder in local:
            if name not in entries or entries[name].is_folder != is_folder:
                child = posixpath.join(path, name)
                shutil.rmtree(self._local(child)) if is_folder else self._local(child).unlink(missing_ok=True)
                self._forget(child)

    def _forget(self, path: str) -> None:
        self._files.forget(path)
        self._folders.forget(path)
        for key in [key for key in self.problems if _lies_in(key.partition("\0")[0], path)]:
            del self.problems[key]

    @contextlib.contextmanager
    def _reporting(self, path: str) -> Iterator[None]:
        """One path that cannot be had must not keep the others from opening."""
        try:
            yield
        except OSError as error:
            if path == self.address.path:
                raise
            if not isinstance(error, FileNotFoundError):  # Old checkpoints do get deleted.
                self._report(path, "warning", f"cannot be fetched: {describe(error)}")
        else:
            self.problems.pop(path, None)

    def _report(self, path: str, severity: Severity, message: str, key: str = "") -> None:
        self.problems[key or path] = Problem(str(self.address.at(path)), severity, message)


def _is_fresh(entry: Entry) -> bool:
    return entry.modified is not None and abs(time.time() - entry.modified) < _FRESH_SECONDS


def _lies_in(path: str, folder: str) -> bool:
    return (path + "/").startswith(folder.rstrip("/") + "/")
