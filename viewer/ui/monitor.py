"""This machine, sampled every second off the GUI thread."""

import contextlib
import threading

from PySide6.QtCore import QObject, Signal

from viewer.model.machine import Machine

_INTERVAL_SECONDS = 1.0


class Monitor(QObject):
    sampled = Signal()
    failed = Signal(str)
    _arrived = Signal(object, object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.latest: Machine | None = None
        self._stop: threading.Event | None = None
        self._arrived.connect(self._take)

    @property
    def is_running(self) -> bool:
        return self._stop is not None

    def start(self) -> None:
        if self._stop is None:
            self._stop = threading.Event()
            # A daemon, because a call into a wedged driver may never return, and must not block quitting.
            threading.Thread(
                target=self._sample_until, args=(self._stop,), name="sampler", daemon=True
            ).start()

    def stop(self) -> None:
        if self._stop is not None:
            self._stop.set()
        self._stop = self.latest = None

    def _sample_until(self, stop: threading.Event) -> None:
        try:
            from viewer.capture.sampler import Sampler

            with Sampler() as sampler:
                while not stop.is_set():
                    self._hand_over(stop, sampler.sample())
                    stop.wait(_INTERVAL_SECONDS)
        except Exception as error:
            self._hand_over(stop, error)

    def _hand_over(self, stop: threading.Event, result: Machine | Exception) -> None:
        with contextlib.suppress(RuntimeError):  # The window closed while the sample was being taken.
            self._arrived.emit(stop, result)

    def _take(self, stop: threading.Event, result: Machine | Exception) -> None:
        if stop is not self._stop:
            return
        if isinstance(result, Machine):
            self.latest = result
            self.sampled.emit()
        else:
            self.failed.emit(f"This machine could not be read: {result}")
