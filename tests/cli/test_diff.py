import json
import subprocess
import sys

import pytest

from tests.logs import write_json


@pytest.fixture
def folders(tmp_path):
    def write(name, gpu, *arguments):
        facts = {"os": "Linux", "host": f"box-{name}", "cpu_count": 8, "gpu": gpu, "gpu_count": 1}
        facts |= {"program": "train.py", "args": ["--layers", "4", *arguments]}
        return write_json(tmp_path / name / "wandb-metadata.json", facts).parent

    return [
        write("one", "A10", "--lr", "3e-4", "--api_key", "hunter2", "--fast"),
        write("two", "H100", "--lr", "0.001", "--note", "[red]\x1b[2J"),
    ]


def test_a_table_of_what_differs(runview, folders):
    done = runview("diff", *folders)
    lines = [line.split() for line in done.stdout.splitlines()]
    assert (done.returncode, lines[0]) == (0, ["one", "two"])
    for line in (
        ["GPU", "A10", "H100"],
        ["lr", "3e-4", "0.001"],
        ["api_key", "***", "-"],
        ["note", "-", r"[red]\x1b[2J"],
    ):
        assert line in lines
    assert "layers" not in done.stdout
    assert "layers" in runview("diff", *folders, "--all").stdout
    assert "hunter2" in runview("diff", *folders, "--reveal").stdout
    assert "box-" not in runview("diff", *folders, "--anonymous").stdout


def test_json_without_qt(folders):
    program = (
        "import sys; from viewer.cli import main; main(sys.argv[1:]); assert 'PySide6' not in sys.modules"
    )
    command = [sys.executable, "-c", program, "diff", "--json", *folders[::-1]]
    found = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert [run["name"] for run in found["runs"]] == ["two", "one"]
    assert {"section": "config", "name": "lr", "values": [0.001, 0.0003]} in found["differences"]
    assert {"section": "config", "name": "fast", "values": [None, True]} in found["differences"]


def test_many_runs_are_listed_under_each_value(runview, tmp_path):
    for number in range(9):
        facts = {"os": "Linux", "cpu_count": 8, "python": "3.11", "args": ["--seed", str(number // 8)]}
        write_json(tmp_path / f"job{number}x" / "wandb-metadata.json", facts)
    assert "    1  job8x\n" in runview("diff", tmp_path).stdout


def test_one_run_is_no_diff(runview, folders, tmp_path):
    done = runview("diff", folders[0], tmp_path / "missing")
    assert (done.returncode, done.stdout) == (1, "")
    assert "no such file" in done.stderr
    assert "only one run" in done.stderr
