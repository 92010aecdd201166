"""The transcript's process, seen from outside."""

from collections.abc import Callable
from typing import IO

from viewer.readers import children
from viewer.readers.channel import Channel
from viewer.readers.transcript import messages
from viewer.readers.transcript.urls import with_paths, with_urls

_PARTING_SECONDS = 0.5


class Link:
    def __init__(self, deliver: Callable[["Link", messages.Report | None], None]) -> None:
        """`deliver` is called in another thread, and last of all with None. May raise OSError."""
        self._deliver = deliver
        self._channel: Channel[messages.Request] = Channel(children.start("transcript"), _write, self._listen)

    @property
    def process_id(self) -> int:
        return self._channel.process_id

    def send(self, request: messages.Request) -> None:
        self._channel.send(request)

    def close(self) -> None:
        self._channel.close(_PARTING_SECONDS)

    def _listen(self, pipe: IO[bytes]) -> None:
        try:
            while isinstance(report := messages.read(pipe), messages.Report):
                self._deliver(self, with_urls(report))
        finally:
            self._deliver(self, None)


def _write(pipe: IO[bytes], request: messages.Request) -> None:
    messages.write(pipe, with_paths(request))
