"""Starting Qt, with a window or without."""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from viewer.ui.appearance import install_style

if TYPE_CHECKING:
    from viewer.ui.window import MainWindow

_HOUSEKEEPING_MILLISECONDS = 500
_THREAD_TURN_SECONDS = 0.0005


def create_application(offscreen: bool = False) -> QApplication:
    existing = QApplication.instance()
    if isinstance(existing, QApplication):
        return existing
    if offscreen:
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
        # A desktop's theme plugin would want a display, and its scale has no say in a figure.
        for name in ("QT_QPA_PLATFORMTHEME", "QT_SCALE_FACTOR", "QT_SCREEN_SCALE_FACTORS", "QT_FONT_DPI"):
            os.environ.pop(name, None)
    application = QApplication(["runview"])
    application.setApplicationName("Runview")
    install_style(application)
    return application


def run_window(paths: Sequence[str], demo: bool, cache: bool = True) -> int:
    window = show_window(paths, demo, cache)
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: QTimer.singleShot(0, window, QApplication.closeAllWindows))
    return QApplication.exec()


def show_window(paths: Sequence[str] = (), demo: bool = False, cache: bool = True) -> "MainWindow":
    application = create_application()
    from viewer.ui.dialogs.failure import FailureReporter
    from viewer.ui.window import MainWindow

    # The window gives up the GIL at every call into Qt, and should get it back quickly.
    sys.setswitchinterval(_THREAD_TURN_SECONDS)
    window = MainWindow(cache)
    FailureReporter(window).install()
    window.opener.loader.start()
    window.keeper.resume(whole=not (paths or demo))
    window.opener.open(paths)
    if demo:
        window.opener.open_demo()
    window.show()
    # A collection that started in another thread would destroy Qt objects there. The timer also
    # gives Python the chance to see a signal.
    gc.freeze()
    gc.disable()
    housekeeping = QTimer(application, interval=_HOUSEKEEPING_MILLISECONDS)
    housekeeping.timeout.connect(_collect_if_due)
    housekeeping.start()
    return window


def _collect_if_due() -> None:
    due = [count > threshold for count, threshold in zip(gc.get_count(), gc.get_threshold(), strict=True)]
    if due[0]:
        gc.collect(2 if due[2] else 1 if due[1] else 0)
