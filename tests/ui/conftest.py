import psutil
import pytest
from PySide6.QtCore import QEvent

from tests.ui.driver import Driver
from viewer.ui.app import create_application


def pytest_itemcollected(item):
    # Any other message from Qt fails the test. These only say that no window manager is there.
    item.add_marker(pytest.mark.qt_log_ignore("This plugin does not support"))
    # The oldest supported Qt has no other constructor for drag events.
    item.add_marker(pytest.mark.filterwarnings("ignore:Function. 'QDrag:DeprecationWarning"))


@pytest.fixture(scope="session")
def qapp():
    return create_application()


@pytest.fixture(autouse=True)
def nothing_left_behind(qapp, private_folders):
    def survivors():
        qapp.processEvents()
        qapp.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        return {*qapp.topLevelWidgets(), *psutil.Process().children()}

    before = survivors()
    yield
    qapp.clipboard().clear()
    assert survivors() - before == set()


@pytest.fixture
def launch(qtbot, nothing_left_behind):
    """Opens a main window, which is closed after the test."""
    drivers = []

    def open_window(size=(1280, 720)):
        drivers.append(Driver(qtbot, size))
        return drivers[-1]

    yield open_window
    for driver in drivers:
        driver.window.close()
        driver.window.deleteLater()


@pytest.fixture
def app(launch):
    return launch()
