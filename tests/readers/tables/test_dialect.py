import pytest

from tests.logs import read
from tests.tables import messages, read_one, write


def rows(first, last, more=""):
    return "".join(f"{step},{1 / step}{more}\n" for step in range(first, last + 1))


@pytest.mark.parametrize(
    "content",
    [
        "step,loss\n" + rows(1, 3) + "step,loss,val_loss\n" + rows(4, 40, ",1.5"),
        rows(1, 3) + "step,loss\n" + rows(4, 40),
    ],
    ids=["a resume added a column", "only the resume wrote a header"],
)
def test_no_row_above_a_later_header_is_lost(tmp_path, content):
    assert read_one(tmp_path / "log.csv", content).series["loss"].steps.tolist() == list(range(1, 41))


def test_two_unlike_tables_in_one_file_are_refused_with_the_line(tmp_path):
    runs, problems = read(
        write(tmp_path / "log.csv", "epoch,loss\n" + rows(1, 3) + "step,reward\n" + rows(1, 9))
    )
    assert (runs, messages(problems)) == ([], ["line 5 begins another table; save each in a file of its own"])
