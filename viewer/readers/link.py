"""A reading process, seen from outside. Threads do the waiting and copying, which leave the GIL free."""

import contextlib
import queue
import subprocess
import threading
from collections.abc import Callable
from dataclasses import dataclass

from viewer.model.run import Run
from viewer.model.update import RunReplica, RunUpdate
from viewer.readers import children, messages

_PARTING_SECONDS = 3.0


@dataclass(frozen=True)
class Snapshot:
    """Every open run. One that has not changed is the same object as in the snapshot before."""

    runs: tuple[Run, ...]
    status: messages.Status


class Link:
    def __init__(
        self, deliver: Callable[["Link", Snapshot | messages.Answer | None], None], cache: bool = True
    ) -> None:
        """`deliver` is called in another thread, and last of all with None, when the worker has ended."""
        self._deliver = deliver
        self.latest: Snapshot | None = None
        # The file that the worker is busy with.
        self.reading: str | None = None
        self._outbox: queue.SimpleQueue[messages.Request | None] = queue.SimpleQueue()
        self._process = children.start("worker", *([] if cache else ["--no-cache"]))
        self._threads = [threading.Thread(target=job, daemon=True) for job in (self._write, self._read)]
        for thread in self._threads:
            thread.start()

    @property
    def worker_id(self) -> int:
        return self._process.pid

    def send(self, request: messages.Request) -> None:
        self._outbox.put(request)

    def close(self) -> None:
        """The worker gets a moment to clean up after itself."""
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
                messages.write(pipe, request)

    def _read(self) -> None:
        assert self._process.stdout
        replicas: dict[str, RunReplica] = {}
        try:
            with self._process.stdout as pipe:
                while report := messages.read(pipe):
                    if isinstance(report, messages.Reading):
                        self.reading = report.path
                    elif isinstance(report, RunUpdate):
                        replicas.setdefault(report.run.id, RunReplica()).apply(report)
                    elif isinstance(report, messages.Status):
                        replicas = {run_id: replicas[run_id] for run_id in report.run_ids}
                        self.reading = self.reading if report.progress.busy else None
                        self.latest = Snapshot(tuple(replica.run for replica in replicas.values()), report)
                        self._deliver(self, self.latest)
                    elif isinstance(report, messages.Answer):
                        self._deliver(self, report)
        finally:
            self._deliver(self, None)
