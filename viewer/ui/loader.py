"""The window's end of the reading process."""

import os
import pickle
import sys
from pathlib import Path

from PySide6.QtCore import QObject, QProcess, QProcessEnvironment, Signal

import viewer
from viewer.model.problem import Problem
from viewer.readers import messages

_MAX_RESTARTS_WITHOUT_CAUSE = 3


class Loader(QObject):
    """Sends requests and hands on reports, without ever waiting. A worker that dies is replaced."""

    changed = Signal(object)
    # Carries a Problem, when no worker can be kept alive.
    failed = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._process = QProcess(self)
        self._process.setProcessChannelMode(QProcess.ProcessChannelMode.ForwardedErrorChannel)
        self._process.readyReadStandardOutput.connect(self._receive)
        self._process.finished.connect(self._replace_worker)
        self._process.errorOccurred.connect(self._note_error)
        # Everything asked so far, so that a new worker can be brought to the same state.
        self._history: list[messages.Request] = []
        self._killers: list[str] = []
        self._reading: str | None = None
        self._restarts_without_cause = 0
        self._sent = self._answered = 0
        self._busy = self._stopping = False

    @property
    def is_busy(self) -> bool:
        return self._busy or self._answered < self._sent

    @property
    def worker_id(self) -> int:
        return self._process.processId()

    def start(self) -> None:
        environment = QProcessEnvironment.systemEnvironment()
        package_home = Path(viewer.__file__).resolve().parents[1]
        if package_home.name not in ("site-packages", "dist-packages"):
            search = [str(package_home), environment.value("PYTHONPATH")]
            environment.insert("PYTHONPATH", os.pathsep.join(filter(None, search)))
        environment.insert("OPENBLAS_NUM_THREADS", "1")
        self._process.setProcessEnvironment(environment)
        self._sent = self._answered = 0
        # -P keeps the working folder, which may be a run's, off the import path.
        self._process.start(sys.executable, ["-P", "-m", "viewer.readers.worker"])
        for request in [messages.Avoid(tuple(self._killers)), *self._history] if self._history else []:
            self._write(request)

    def send(self, request: messages.Request) -> None:
        if self._process.state() == QProcess.ProcessState.NotRunning:
            self.start()
        if isinstance(request, messages.Open | messages.Paste | messages.Close):
            self._history.append(request)
        self._write(request)

    def stop(self) -> None:
        self._stopping = True
        if self._process.state() != QProcess.ProcessState.NotRunning:
            self._process.closeWriteChannel()
            if not self._process.waitForFinished(500):
                self._process.kill()
                self._process.waitForFinished(1000)

    def _write(self, request: messages.Request) -> None:
        self._sent += 1
        self._process.write(messages.framed(request))

    def _receive(self) -> None:
        size = messages.HEADER.size
        while not self._stopping and self._process.bytesAvailable() >= size:
            (length,) = messages.HEADER.unpack(self._process.peek(size).data())
            if self._process.bytesAvailable() < size + length:
                return
            self._process.skip(size)
            report = pickle.loads(self._process.read(length).data())
            if isinstance(report, messages.Reading):
                self._reading = report.path
                continue
            self._answered, self._busy = report.requests_taken, report.progress.busy
            if not self.is_busy:
                self._reading, self._restarts_without_cause = None, 0
            self.changed.emit(report)

    def _replace_worker(self) -> None:
        if self._stopping:
            return
        self._receive()
        if self._reading is not None:
            self._killers.append(self._reading)
        else:
            self._restarts_without_cause += 1
        self._reading = None
        if self._restarts_without_cause > _MAX_RESTARTS_WITHOUT_CAUSE:
            self._give_up("it keeps stopping")
        else:
            self.start()

    def _note_error(self, error: QProcess.ProcessError) -> None:
        if error == QProcess.ProcessError.FailedToStart:
            self._give_up(self._process.errorString())

    def _give_up(self, cause: str) -> None:
        self._answered, self._busy = self._sent, False
        self.failed.emit(
            Problem(sys.executable, "error", f"Runview's reading process is not running: {cause}")
        )
