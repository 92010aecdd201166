"""The fast way through a delimited table: every number of a chunk as one JSON array."""

import struct
from collections.abc import Sequence

import numpy as np
import orjson

from viewer.model.buffer import Floats, Indices
from viewer.readers.rows import Piece

_COMMA, _LINE_END = ord(","), ord("\n")
# With none of these, whatever the parser accepts is a number.
_STARTS_OF_OTHER_VALUES = (b'"', b"[", b"{", b"u", b"l")
# JSON has no spelling for these, so they pass through the parser as numbers that nobody logs.
_STAND_INS = (
    (b"nan", 1.2345678e308, np.nan),
    (b"NaN", 1.2345678e308, np.nan),
    (b"-inf", -1.3456789e308, -np.inf),
    (b"inf", 1.3456789e308, np.inf),
)


def cell_ends(codes: np.ndarray, width: int) -> Indices | None:
    """Where each cell ends, or None unless every line has `width` cells."""
    ends = np.flatnonzero(codes <= _COMMA)
    marks = codes[ends]
    if not (is_mark := (marks == _COMMA) | (marks == _LINE_END)).all():
        ends, marks = ends[is_mark], marks[is_mark]
    is_line_end = marks == _LINE_END
    return (
        ends
        if len(ends) == np.count_nonzero(is_line_end) * width and is_line_end[width - 1 :: width].all()
        else None
    )


def cut_out(data: bytes, width: int, columns: Sequence[int]) -> tuple[bytes, list[list[bytes]]] | None:
    """The rows with the cells of some columns emptied, and those cells."""
    codes = np.frombuffer(data, dtype=np.uint8)
    ends = cell_ends(codes, width)
    if ends is None:
        return None
    starts = np.concatenate([[0], ends[:-1] + 1])
    spans = [(starts[column::width], ends[column::width]) for column in columns]
    cells = [[data[a:b] for a, b in zip(first.tolist(), last.tolist(), strict=True)] for first, last in spans]
    edges = np.sort(np.concatenate([[0, len(data)], *(edge for span in spans for edge in span)])).tolist()
    return b"".join([data[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True)]), cells


def parse_numbers(data: bytes, width: int) -> tuple[int, list[Piece]] | None:
    """The count of rows, and the columns. None unless each cell is a plain number or empty."""
    if any(mark in data for mark in _STARTS_OF_OTHER_VALUES):
        return None
    stand_ins = _STAND_INS if b"n" in data or b"N" in data else ()
    for spelling, stand_in, _ in stand_ins:
        if spelling[-1:] in data:
            data = data.replace(spelling, b" %r " % stand_in)
    array = bytearray(b"[" + data)
    codes = np.frombuffer(array, dtype=np.uint8)[1:]
    ends = cell_ends(codes, width)
    if ends is None:
        return None
    codes[ends[width - 1 :: width]] = _COMMA
    is_filled = np.diff(ends, prepend=-1) > 1
    if not is_filled.reshape(-1, width).any(axis=1).all():
        return None
    codes[ends[~is_filled]] = ord(" ")
    codes[ends[np.flatnonzero(is_filled[-width:])[-1] - width]] = ord("]")
    try:
        numbers = orjson.loads(array)
    except orjson.JSONDecodeError:
        return None
    if len(numbers) != np.count_nonzero(is_filled):
        return None
    values: Floats = np.empty(len(numbers))
    struct.pack_into(f"{len(numbers)}d", values.data, 0, *numbers)
    for _, stand_in, value in stand_ins:
        values[values == stand_in] = value
    rows = np.arange(len(ends) // width)
    if len(values) == len(ends):
        return len(rows), [(rows, values[column::width].copy()) for column in range(width)]
    table = np.empty(len(ends))
    table[is_filled] = values
    filled = (np.flatnonzero(is_filled[column::width]) for column in range(width))
    return len(rows), [(where, table[column::width][where]) for column, where in enumerate(filled)]
