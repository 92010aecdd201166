"""Rows of named values to columns."""

from collections.abc import Collection, Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from viewer.model.buffer import Floats, Indices
from viewer.readers.fields import as_number, flatten
from viewer.readers.part import Part

Row = dict[str, Any]
_Piece = tuple[Indices, Floats]


def add_rows(
    part: Part,
    rows: Sequence[Row],
    steps: Floats,
    times: Floats | None = None,
    *,
    ignore: Collection[str] = (),
    axes: Collection[str] = (),
) -> None:
    """Add every number in `rows` to `part`. Keys in `axes` are positions rather than curves.

    A null or an empty string is no point. Other values that are no numbers are noted in `part.skipped`.
    """
    pieces: dict[str, list[_Piece]] = {}
    not_numbers: set[str] = set()
    # Rows of one shape are converted a column at a time, which keeps sparse files fast.
    shapes: dict[tuple[str, ...], list[int]] = {}
    for index, row in enumerate(rows):
        shapes.setdefault(tuple(row), []).append(index)
    for keys, members in shapes.items():
        alike = rows if len(members) == len(rows) else [rows[index] for index in members]
        where = np.array(members, dtype=np.intp)
        for key in keys:
            if key not in ignore:
                _convert(key, list(map(itemgetter(key), alike)), where, pieces, not_numbers)

    for name, found in pieces.items():
        where, values = _in_row_order(found)
        column = (part.axes if name in axes else part.series)[name]
        if len(where) == len(rows) and len(found) == 1:
            column.extend(steps, values, times)
        else:
            column.extend(steps[where], values, None if times is None else times[where])
    notes = (f"values of “{name}” that are not numbers" for name in sorted(not_numbers))
    part.skipped += [note for note in notes if note not in part.skipped]


def _convert(
    key: str, cells: list[Any], where: Indices, pieces: dict[str, list[_Piece]], not_numbers: set[str]
) -> None:
    if set(map(type, cells)) <= {float, int}:
        try:
            values = np.array(cells, dtype=np.float64)
        except OverflowError:
            pass
        else:
            pieces.setdefault(key, []).append((where, values))
            return
    found: dict[str, tuple[list[int], list[float]]] = {}
    for index, cell in zip(where.tolist(), cells, strict=True):
        for name, leaf in flatten({key: cell}).items():
            number = as_number(leaf)
            if number is not None:
                indices, numbers = found.setdefault(name, ([], []))
                indices.append(index)
                numbers.append(number)
            elif leaf not in (None, "", {}):
                not_numbers.add(name)
    for name, (indices, numbers) in found.items():
        pieces.setdefault(name, []).append((np.array(indices, dtype=np.intp), np.array(numbers)))


def _in_row_order(found: list[_Piece]) -> _Piece:
    if len(found) == 1:
        return found[0]
    where, values = (np.concatenate(arrays) for arrays in zip(*found, strict=True))
    order = np.argsort(where, kind="stable")
    return where[order], values[order]


def split_by_step(entries: Sequence[Any], step_key: str) -> tuple[list[Row], Floats, list[int]]:
    """The rows that have a finite step, their steps, and the positions of the entries that do not."""
    found = [entry.get(step_key) if isinstance(entry, dict) else None for entry in entries]
    steps = np.array([step if type(step) is float else as_number(step) for step in found], dtype=np.float64)
    usable = np.isfinite(steps)
    rows = [entry for entry, keep in zip(entries, usable.tolist(), strict=True) if keep]
    return rows, steps[usable], np.flatnonzero(~usable).tolist()
