"""The process that reads for the window. A parsing thread would hold the GIL and stall the event loop."""

import contextlib
import os
import queue
import signal
import sys
import threading
import time
from pathlib import Path
from typing import BinaryIO

from viewer.model.run import Run
from viewer.model.update import RunUpdate
from viewer.readers import messages
from viewer.readers.library import Library
from viewer.readers.paste import PasteBox

_REPORT_SECONDS = 0.1
_POLL_SECONDS = 0.5
# Reporting and polling each wait this many times their own cost, so that neither crowds out the reading.
_REST_PER_REPORT = 4
_REST_PER_POLL = 100


class Worker:
    def __init__(
        self, requests: "queue.Queue[messages.Request | None]", output: BinaryIO, cache: bool
    ) -> None:
        self._requests, self._output, self._cache = requests, output, cache
        self._replays_left = 0
        self._is_following = True
        self._avoid: set[Path] = set()
        self._library = self._empty_library()
        self._pastes = PasteBox()
        self._sent: dict[str, Run] = {}
        self._requests_taken = 0
        self._next_report = self._next_poll = 0.0
        self._announced: Path | None = None

    def serve(self) -> None:
        """Until the window closes its end."""
        busy = False
        try:
            while self._take_requests(wait=0 if busy else max(self._next_poll - time.monotonic(), 0.001)):
                changed = busy or self._next_report == 0
                if time.monotonic() >= self._next_poll:
                    self._poll()
                busy = self._library.work()
                if (busy and time.monotonic() >= self._next_report) or (changed and not busy):
                    self._report()
        finally:
            self._library.discard()
            self._pastes.discard()

    def _empty_library(self) -> Library:
        return Library(following=True, announce=self._announce, avoid=self._avoid, cache=self._cache)

    def _take_requests(self, wait: float) -> bool:
        try:
            while request := self._requests.get(block=wait > 0, timeout=wait or None):
                if self._replays_left:  # A run can only be closed again once it has been read again.
                    self._replays_left -= 1
                    while isinstance(request, messages.Close) and self._library.work():
                        pass
                    self._library.runs()
                self._obey(request)
                self._requests_taken += 1
                self._next_report = wait = 0
        except queue.Empty:
            return True
        return False

    def _obey(self, request: messages.Request) -> None:
        match request:
            case messages.Open(paths, attach_to):
                for path in paths:
                    self._library.open(Path(os.path.expanduser(path)), attach_to)
            case messages.Paste(text):
                for pasted in self._pastes.paths_for(text):
                    self._library.open(pasted)
            case messages.Close(run_ids):
                self._library.close(run_ids)
            case messages.CloseAll():
                self._library.discard()
                self._library = self._empty_library()
            case messages.TryRule(path, rule):
                self._send(messages.Previewed(path, self._library.preview(Path(path), rule)))
            case messages.SetRule(path, rule):
                self._library.set_rule(Path(path), rule)
            case messages.Follow(on):
                self._is_following = on
            case messages.Cancel():
                self._library.cancel()
            case messages.DismissProblems():
                self._library.dismiss_problems()
            case messages.Avoid(paths, replayed):
                self._replays_left = replayed
                self._avoid.update(map(Path, paths))

    def _poll(self) -> None:
        started = time.monotonic()
        if self._is_following:
            self._library.poll()
        self._next_poll = time.monotonic() + max(_POLL_SECONDS, (time.monotonic() - started) * _REST_PER_POLL)

    def _report(self) -> None:
        started = time.monotonic()
        runs = {run.id: run for run in self._library.runs()}
        for run in runs.values():
            if run is not self._sent.get(run.id):
                self._send(RunUpdate.between(self._sent.get(run.id), run))
        self._sent = runs
        problems = tuple(self._library.problems())
        self._send(messages.Status(tuple(runs), problems, self._library.progress, self._requests_taken))
        self._announced = None
        cost = time.monotonic() - started
        self._next_report = time.monotonic() + max(_REPORT_SECONDS, cost * _REST_PER_REPORT)

    def _announce(self, path: Path) -> None:
        if path != self._announced:
            self._announced = path
            self._send(messages.Reading(str(path)))

    def _send(self, report: messages.Report) -> None:
        messages.write(self._output, report)


def _listen(source: BinaryIO, requests: "queue.Queue[messages.Request | None]") -> None:
    while isinstance(request := messages.read(source), messages.Request):
        requests.put(request)
    requests.put(None)


def main() -> None:
    # Ctrl+C in a terminal reaches the whole process group; the window decides when this process ends.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    source, output = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    sys.stdout = sys.stderr  # A stray print must not corrupt the pipe.
    requests: queue.Queue[messages.Request | None] = queue.Queue()
    threading.Thread(target=_listen, args=(source, requests), daemon=True).start()
    with contextlib.suppress(BrokenPipeError):
        Worker(requests, output, "--no-cache" not in sys.argv).serve()
    os._exit(0)  # Freeing every column first would only delay the window's exit.


if __name__ == "__main__":
    main()
