import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from viewer.readers.tables import csv_numbers
from viewer.readers.tables.csv_numbers import parse_columns

CELLS = st.floats().map(repr) | st.sampled_from(["", "NaN", "-nan", "7", " 2.5", " -inf"])
ROWS = st.lists(
    st.tuples(st.integers(0, 99).map(str), CELLS, st.text("a é:#", max_size=4), CELLS), min_size=1
)


@settings(derandomize=True, deadline=None)
@given(ROWS, st.sampled_from([(",", "."), ("\t", "."), (";", ",")]), st.sampled_from(["", '"']))
def test_each_cell_reads_as_float_reads_it(rows, marks, quote):
    delimiter, point = marks
    lines = (delimiter.join(quote + cell.replace(".", point) + quote for cell in row) + "\n" for row in rows)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(csv_numbers, "_NUMBERS_AT_ONCE", 5)
        parsed = parse_columns("".join(lines).encode(), 4, [2], delimiter, point == ",")
    assert (parsed.rows, parsed.texts) == (len(rows), {2: [row[2] for row in rows]})
    for column in (0, 1, 3):
        where, values = parsed.numbers[column]
        assert where.tolist() == [index for index, row in enumerate(rows) if row[column]]
        np.testing.assert_array_equal(values, [float(rows[index][column]) for index in where])


@pytest.mark.parametrize(
    "line",
    ["1", "1,2,3", "1,true", "1,null", "1,[2]", '"1,2"', '1,"2"3', "1,1nan", "1,2-inf", "1, ", ",", "1,2 3"],
)
def test_anything_else_is_left_to_the_slower_way(line):
    assert parse_columns(f"0,0\n{line}\n".encode(), 2, [], ",", False) is None
