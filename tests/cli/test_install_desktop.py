import os
import runpy
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from viewer.desktop import entry

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="a freedesktop.org menu")
TOOLS = ("gio", "update-desktop-database", "update-mime-database")
needs_gio = pytest.mark.skipif(
    not all(map(shutil.which, TOOLS)),
    reason="needs gio, desktop-file-utils and shared-mime-info, which `make test` installs",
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
    assert done.returncode == 0 and len(files) == 4 and all(map(os.path.isfile, files))
    assert " -P -m viewer %F\n" in (share / entry.ENTRY).read_text()
    assert runview("install-desktop", "--remove").stdout.count("Removed") == 4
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
@pytest.mark.parametrize("place", ["DATA_HOME", "DATA_DIRS"], ids=["for a user", "as the .deb"])
def test_it_is_offered_for_folders_and_logs_but_takes_no_default(tmp_path, place):
    (system := tmp_path / "DATA_DIRS/applications").mkdir()
    shutil.copytree("/usr/share/mime", tmp_path / "DATA_DIRS/mime", ignore=shutil.ignore_patterns("*.xml"))
    for name, kind in (("thunar", "inode/directory"), ("vim", "text/plain")):
        (system / f"{name}.desktop").write_text(
            f"[Desktop Entry]\nType=Application\nName={name}\nExec=true %U\nMimeType={kind};\n"
        )
    if place == "DATA_DIRS":
        entry.write_files(tmp_path / place, [sys.executable])
    subprocess.run(["update-desktop-database", system], check=True)
    if place == "DATA_HOME":
        entry.install(tmp_path / place, [sys.executable])
    for kind, owner in (("inode/directory", "thunar"), ("text/plain", "vim"), ("text/csv", "vim")):
        default, _, others = subprocess.check_output(["gio", "mime", kind], text=True).partition("\n")
        assert default.endswith(f"{owner}.desktop") and "runview" in others


def test_make_installs_the_tools_that_these_tests_need():
    groups = runpy.run_path(str(Path(__file__).parents[2] / "packaging/system_packages.py"))["GROUPS"]
    assert set(TOOLS) <= set(groups["testing"])
