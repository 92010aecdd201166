import pytest

from tests.logs import read
from tests.tables import messages, read_one, write

LOG = "epoch,loss\n1,2\n2,1\n"


@pytest.mark.parametrize("name", ["hparams.yaml", "args_wide.yml", ".hydra/config.yaml", "params.json"])
def test_it_joins_the_run_beside_it(tmp_path, name):
    write(tmp_path / "wide.csv", LOG)
    write(tmp_path / name, '{"opt": {"lr": 1e-4}}')
    assert read_one(tmp_path).config == {"opt.lr": 1e-4}


def test_two_files_of_one_run_both_count(tmp_path):
    for name, text in {"wide.csv": LOG, "hyp.yaml": "a: 1", "opt.yaml": "b: 2"}.items():
        write(tmp_path / name, text)
    assert read_one(tmp_path).config == {"a": 1, "b": 2}


def test_alone_it_is_a_run_only_when_named(tmp_path):
    path = write(tmp_path / "config.yaml", "lr: 0.5\n")
    runs, problems = read(tmp_path)
    assert (runs, messages(problems)) == ([], ["no runs were found in this folder"])
    assert read_one(path).config == {"lr": 0.5}
