"""Damage in the middle of a text log costs the lines that it touches, and gives one warning."""

import random

import pytest

from tests.logs import read
from tests.tables import points, write

LOGS = {
    "log.jsonl": ("", '{{"step": {}, "loss": 0.5}}\n'),
    "log.csv": ("step,loss\n", "{},0.5\n"),
    "train.log": ("", "step {} | loss 0.5\n"),
}


def rows(name, steps):
    return "".join(map(LOGS[name][1].format, steps)).encode()


@pytest.mark.parametrize("name", LOGS)
@pytest.mark.parametrize("seed", range(8))
def test_random_bytes(tmp_path, name, seed):
    side = 200 if name == "log.csv" else 10
    damage = random.Random(seed).randbytes(3000) + b"\n\n# x\n\0\1\2\n"
    before, after = rows(name, range(side)), rows(name, range(side, 2 * side))
    write(tmp_path / name, LOGS[name][0].encode() + before + damage + after)
    (run,), problems = read(tmp_path)
    assert points(run) == {"loss": [(step, 0.5) for step in range(2 * side)]}
    assert [problem.severity for problem in problems] == ["warning"]


def test_zeros_do_not_join_two_numbers_of_a_console_log(tmp_path):
    content = rows("train.log", range(5)) + b"step 5 | loss 0." + bytes(100) + b"7\n" + rows("train.log", [9])
    (run,), (problem,) = read(write(tmp_path / "train.log", content))
    assert points(run) == {"loss": [(step, 0.5) for step in (0, 1, 2, 3, 4, 9)]}
    assert problem.message.startswith("line 6: the file is damaged")
