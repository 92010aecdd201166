"""A reading process, seen from outside."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import IO

from viewer.model.run import Run
from viewer.model.update import RunReplica, RunUpdate
from viewer.readers import children, messages
from viewer.readers.channel import Channel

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
        process = children.start("worker", *([] if cache else ["--no-cache"]))
        self._channel: Channel[messages.Request] = Channel(process, messages.write, self._listen)

    @property
    def worker_id(self) -> int:
        return self._channel.process_id

    def send(self, request: messages.Request) -> None:
        self._channel.send(request)

    def close(self) -> None:
        self._channel.close(_PARTING_SECONDS)

    def _listen(self, pipe: IO[bytes]) -> None:
        replicas: dict[str, RunReplica] = {}
        try:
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
