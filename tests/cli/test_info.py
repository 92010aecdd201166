import json
import math

import pytest

from tests.logs import metadata, trainer_state, write_json


def strictly(text):
    return json.loads(text, parse_constant=lambda word: pytest.fail(f"{word} is not strict JSON"))


@pytest.fixture
def folder(tmp_path):
    odd = {10: math.nan, 50: math.inf, 100: -math.inf}
    state = trainer_state(finished=True, grad_norm=lambda step: odd.get(step, step), dead=lambda _: math.nan)
    write_json(tmp_path / "tiny/wandb-metadata.json", metadata())
    return write_json(tmp_path / "tiny/trainer_state.json", state).parent


def test_json_keeps_its_contract(runview, folder):
    done = runview("info", "--json", folder)
    document = strictly(done.stdout)
    assert (done.returncode, done.stderr, document["format"], document["problems"]) == (0, "", 1, [])
    (run,) = document["runs"]
    assert (run["name"], run["path"], run["system"]) == ("tiny", str(folder), {})
    assert "trainer_state" in run["formats"]
    assert (run["config"]["lr"], run["summary"]["train_runtime"]) == (3e-4, 75)
    assert run["series"]["loss"] == {
        "role": "loss",
        "count": 10,
        "superseded": 0,
        "non_finite": 0,
        "first": 2.5,
        "last": 1,
        "min": 1,
        "max": 2.5,
        "first_step": 10,
        "last_step": 100,
    }
    odd = {
        "role": "other",
        "count": 10,
        "non_finite": 3,
        "first": "nan",
        "last": "-inf",
        "min": 20,
        "max": 90,
    }
    assert run["series"]["grad_norm"].items() >= odd.items()
    assert (run["series"]["dead"]["min"], run["series"]["dead"]["max"]) == (None, None)
    machine = run["machine"]
    known = {"host": "box", "cuda": "12.4", "cpu_physical": 4, "cpu_logical": 8, "memory_bytes": 64 * 2**30}
    assert machine.items() >= known.items()
    assert (machine["os"], machine["core_mhz"][:2]) == (metadata()["os"], [2000, 2005])
    assert machine["disks"] == [{"mount": "/", "total_bytes": 100 * 2**30, "used_bytes": 25 * 2**30}]
    gpus = [(gpu["name"], gpu["memory_bytes"], gpu["uuid"]) for gpu in machine["gpus"]]
    assert gpus == [("Model A", 24 * 2**30, "GPU-0"), ("Model B", 24 * 2**30, "GPU-1")]


def test_json_counts_what_a_restart_replaced(runview, tmp_path):
    rows = [{"step": step, "loss": 1 / (1 + step)} for step in (*range(151), *range(100, 200))]
    (tmp_path / "log.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    (run,) = strictly(runview("info", tmp_path / "log.jsonl", "--json").stdout)["runs"]
    assert (run["series"]["loss"]["count"], run["series"]["loss"]["superseded"], run["machine"]) == (
        200,
        51,
        None,
    )


def test_text_gives_the_run_its_curves_and_each_gpu_model(runview, folder):
    text = runview("info", folder).stdout
    rows = [line.split() for line in text.splitlines()]
    assert rows[0][:2] == ["tiny", str(folder)]
    assert ["loss", "10", "10", "to", "100", "2.5", "1", "1", "2.5"] in rows
    assert all(fact in text for fact in ("1 x Model A", "1 x Model B", "64 GiB", "3 non-finite", "lr=3e-4"))


def test_names_are_printed_as_typed_but_cannot_steer_the_terminal(runview, tmp_path):
    names = dict.fromkeys(["[bold]p(<eos>)", "\x1b[2Jwipe"], float)
    text = runview("info", write_json(tmp_path / "trainer_state.json", trainer_state(**names))).stdout
    assert "[bold]p(<eos>)" in text
    assert "\\x1b[2Jwipe" in text
    assert "\x1b" not in text


@pytest.mark.parametrize(
    "contents", [None, b"", b'{"log_history": [{"lo', bytes(range(256)), b"Dear diary"], ids=range(5)
)
def test_a_bad_file_is_named_and_fails_only_when_alone(runview, folder, tmp_path, contents):
    bad = tmp_path / "bad.json"
    if contents is not None:
        bad.write_bytes(contents)
    alone, beside = runview("info", bad), runview("info", "--json", bad, folder)
    assert (alone.returncode, alone.stdout, beside.returncode) == (1, "", 0)
    (problem,) = strictly(beside.stdout)["problems"]
    assert (problem["path"], problem["severity"]) == (str(bad), "error")
    assert alone.stderr == beside.stderr == f"runview: {bad}: error: {problem['message']}\n"


def test_json_is_printed_even_when_nothing_was_read(runview, tmp_path):
    done = runview("info", "--json", tmp_path)
    assert (done.returncode, strictly(done.stdout)["runs"]) == (1, [])
    assert str(tmp_path) in done.stderr
