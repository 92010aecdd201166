import json
import subprocess
import sys

import pytest

from tests.logs import trainer_state, write_json
from viewer.desktop.instance import Instance
from viewer.desktop.log import log_tail
from viewer.locations import config_dir

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="closes the window with a signal")
RUNVIEW = [sys.executable, "-m", "viewer"]


def test_a_second_command_adds_to_the_first_one_s_window(runtime_folder, tmp_path):
    write_json(tmp_path / "second/trainer_state.json", trainer_state())
    with subprocess.Popen([*RUNVIEW, tmp_path / "absent"], stderr=subprocess.PIPE, text=True) as first:
        try:
            assert any("absent" in line for line in first.stderr), "the window is up, and has read"
            assert Instance().hand_over([], False, patience=60)
            assert subprocess.run([*RUNVIEW, "second"], cwd=tmp_path, timeout=60).returncode == 0
        finally:
            first.terminate()
            first.communicate(timeout=60)
    sources = json.loads((config_dir() / "last.runview").read_bytes())["sources"]
    assert first.returncode == 0 and sources[-1]["path"].endswith("second")
    assert "absent" in log_tail()
