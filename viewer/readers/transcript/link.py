"""The transcript's process, seen from outside. Threads do the waiting."""

import contextlib
import queue
import subprocess
import threading
from collections.abc import Callable

from viewer.readers import children
from viewer.readers.transcript import messages
from viewer.readers.transcript.urls import with_paths, with_urls

_PARTING_SECONDS = 0.5


class Link:
    def __init__(self, deliver: Callable[["Link", messages.Report | None], None]) -> None:
        """`deliver` is called in another thread, and last of all with None. May raise OSError."""
        self._deliver = deliver
        self._outbox: queue.SimpleQueue[messages.Request | None] = queue.SimpleQueue()
        self._process = children.start("transcript")
        self._threads = [threading.Thread(target=job, daemon=True) for job in (self._write, self._read)]
        for thread in self._threads:
            thread.start()

    @property
    def process_id(self) -> int:
        return self._process.pid

    def send(self, request: messages.Request) -> None:
        self._outbox.put(request)

    def close(self) -> None:
        """The process gets a moment to remove what it has unpacked."""
        self._outbox.put(None)
        try:
            self._process.wait(_PARTING_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            with contextlib.suppress(subprocess.TimeoutExpired):  # Stuck on a dead mount.
                self._process.wait(_PARTING_SECONDS)
        for thread in self._threads:
            thread.join(_PARTING_SECONDS)

    def _write(self) -> None:
        assert self._process.stdin
        with contextlib.suppress(OSError), self._process.stdin as pipe:
            while request := self._outbox.get():
                messages.write(pipe, with_paths(request))

    def _read(self) -> None:
        assert self._process.stdout
        try:
            with self._process.stdout as pipe:
                while isinstance(report := messages.read(pipe), messages.Report):
                    self._deliver(self, with_urls(report))
        finally:
            self._deliver(self, None)
