"""A library is made to be missing by renaming what a copy of Qt's file asks for."""

import os
import runpy
import subprocess
import sys
from pathlib import Path

import PySide6
import pytest

from viewer.desktop.libraries import debian_package
from viewer.desktop.log import log_tail

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere Qt's wheels need nothing")


def mirror(source, target, steps, old, new):
    if not steps:
        target.write_bytes(source.read_bytes().replace(old, new))
        return
    target.mkdir()
    for each in source.iterdir():
        if each.name == steps[0]:
            mirror(each, target / each.name, steps[1:], old, new)
        else:
            (target / each.name).symlink_to(each)


def runview(*words, **variables):
    environment = os.environ | {"DISPLAY": "", "WAYLAND_DISPLAY": "", "QT_QPA_PLATFORM": "xcb"} | variables
    command = [sys.executable, "-m", "viewer", *words]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("plugins/platforms/libqxcb.so", "libxcb-cursor.so.0", "libxcb-absent.so.0"),
        ("lib/libQt6Gui.so.6", "libEGL.so.1", "libNOT.so.1"),
    ],
)
def test_a_missing_library_is_named_and_logged(tmp_path, runtime_folder, file, old, new):
    copy = tmp_path / "PySide6"
    mirror(Path(PySide6.__file__).parent, copy, ["Qt", *file.split("/")], old.encode(), new.encode())
    done = runview(
        PYTHONPATH=str(tmp_path),
        LD_LIBRARY_PATH=str(copy / "Qt/lib"),
        QT_QPA_PLATFORM_PLUGIN_PATH=str(copy / "Qt/plugins/platforms"),
    )
    assert done.returncode == 1
    assert done.stderr.startswith(f"runview: Qt needs system libraries that are not installed: {new}\n")
    assert new in log_tail()


def test_a_display_that_is_not_there_is_not_blamed_on_a_library(runtime_folder):
    done = runview()
    assert done.returncode == 1
    assert "could not connect to display" in done.stderr and "cursor" not in done.stderr


def test_debian_s_names_agree_with_those_that_make_installs():
    groups = runpy.run_path(str(Path(__file__).parents[2] / "packaging/system_packages.py"))["GROUPS"]
    packages = {need: name for group in groups.values() for need, name in group.items() if ".so." in need}
    assert {library: debian_package(library) for library in packages} == packages
