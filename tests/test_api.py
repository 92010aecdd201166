import subprocess
import sys

import numpy as np
import pytest

import viewer
from tests.logs import metadata, trainer_state, write_json


def test_open_runs_gives_arrays_config_summary_and_machine(tmp_path):
    write_json(tmp_path / "outputs/tiny/trainer_state.json", trainer_state([50, 100], finished=True))
    write_json(tmp_path / "outputs/tiny/wandb-metadata.json", metadata())
    (run,) = viewer.open_runs(f"{tmp_path}/outputs/")
    loss = run.series["loss"]
    assert (type(run), type(loss), type(run.machine)) == (viewer.Run, viewer.Series, viewer.Machine)
    assert (type(loss.steps), loss.steps.tolist(), loss.values.tolist()) == (np.ndarray, [50, 100], [1.5, 1])
    assert (run.name, run.config["lr"], run.summary["train_loss"], run.machine.host) == (
        "tiny",
        3e-4,
        1.5,
        "box",
    )


def test_bad_input_warns_at_the_caller_and_the_rest_opens(tmp_path):
    good = write_json(tmp_path / "good/trainer_state.json", trainer_state())
    with pytest.warns(viewer.RunviewWarning, match="absent.json") as caught:
        runs = viewer.open_runs(tmp_path / "absent.json", good)
    assert ([run.name for run in runs], [warning.filename for warning in caught]) == (["good"], [__file__])


def test_the_api_imports_no_qt(tmp_path):
    path = write_json(tmp_path / "trainer_state.json", trainer_state())
    program = "import sys; from viewer import *; print(len(open_runs(sys.argv[1])), 'PySide6' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program, path], timeout=120).split() == [
        b"1",
        b"False",
    ]


def test_a_secret_never_becomes_part_of_a_name(tmp_path):
    for folder, key in (("a", "abc14xyz"), ("b", "abc15xyz")):
        write_json(tmp_path / folder / "sweep/trainer_state.json", trainer_state())
        write_json(tmp_path / folder / "sweep/wandb-metadata.json", metadata() | {"args": ["--api_key", key]})
    runs = viewer.open_runs(tmp_path)
    assert [(run.config["api_key"], "xyz" in run.name) for run in runs] == [
        ("abc14xyz", False),
        ("abc15xyz", False),
    ]


@pytest.mark.parametrize(("epochs_done", "planned"), [(1, None), (2, 200)])
def test_one_epoch_s_length_is_not_taken_for_the_plan(tmp_path, epochs_done, planned):
    places = [(epoch, step) for epoch in range(1, epochs_done + 1) for step in range(1, 21)]
    lines = (
        f"Epoch {epoch}/10 step {step}/20 loss {1 / (epoch * 20 + step):.4f}\n" for epoch, step in places
    )
    (tmp_path / "train.log").write_text("".join(lines))
    assert viewer.open_runs(tmp_path)[0].planned_steps == planned
