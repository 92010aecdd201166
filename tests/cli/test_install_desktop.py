import os
import shutil
import subprocess
import sys
import time

import pytest

from viewer.desktop import entry

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="a freedesktop.org menu")
needs_gio = pytest.mark.skipif(
    not all(map(shutil.which, ("gio", "update-desktop-database"))), reason="needs gio and desktop-file-utils"
)


@pytest.fixture(autouse=True)
def share(tmp_path, monkeypatch):
    for name in ("DATA_HOME", "DATA_DIRS", "CONFIG_HOME", "CONFIG_DIRS"):
        (tmp_path / name).mkdir()
        monkeypatch.setenv(f"XDG_{name}", str(tmp_path / name))
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", "disabled:")
    return tmp_path / "DATA_HOME"


def test_the_entry_comes_and_goes(runview, share):
    done = runview("install-desktop")
    files = [line.removeprefix("Wrote ") for line in done.stdout.splitlines()]
    assert done.returncode == 0 and len(files) == 3 and all(map(os.path.isfile, files))
    assert " -P -m viewer %F\n" in (share / entry.ENTRY).read_text()
    assert runview("install-desktop", "--remove").stdout.count("Removed") == 3
    assert not list(share.rglob("*runview*"))
    assert "no menu entry" in runview("install-desktop", "--remove").stdout


def test_a_folder_that_cannot_be_written_is_named(runview, share):
    (share / "applications").write_text("in the way")
    done = runview("install-desktop")
    assert done.returncode == 1 and str(share / "applications") in done.stderr


@needs_gio
def test_a_desktop_starts_a_program_with_an_awkward_path(share, tmp_path):
    program, got = tmp_path / 'my "env" $HOME \\ `x`', tmp_path / "got"
    program.write_text(f"#!/bin/sh\nprintf '%s|' \"$@\" > '{got}'\n")
    program.chmod(0o755)
    entry.write_files(share, [str(program), "100%"])
    subprocess.run(["gio", "launch", share / entry.ENTRY, tmp_path / "a run"], check=True)
    deadline = time.monotonic() + 30
    while not (got.exists() and got.read_text()) and time.monotonic() < deadline:
        time.sleep(0.01)
    assert got.read_text() == f"100%|{tmp_path / 'a run'}|"


@needs_gio
def test_folders_still_open_in_the_file_manager(runview, tmp_path):
    (system := tmp_path / "DATA_DIRS/applications").mkdir()
    (system / "files.desktop").write_text(
        "[Desktop Entry]\nType=Application\nName=Files\nExec=true %U\nMimeType=inode/directory;\n"
    )
    subprocess.run(["update-desktop-database", system], check=True)
    runview("install-desktop")
    default, _, others = subprocess.check_output(["gio", "mime", "inode/directory"], text=True).partition(
        "\n"
    )
    assert default.endswith("files.desktop") and "runview.desktop" in others
