"""Time stamps to seconds."""

import math
from datetime import UTC, datetime

import numpy as np

from viewer.model.buffer import Floats, Indices
from viewer.readers.console.layout import Clock

_DAY = 86400
# No time of day, and no time since the start, comes near this.
_EARLIEST_DATE = 3e8


def read_times(clock: Clock, numbers: Floats, first: Indices) -> Floats:
    """Unix seconds, or seconds since the start. A time of day with no date is negative, to tell it apart."""
    parts = [value.read(numbers, first) for value in clock.time]
    if len(parts) == 1:
        return np.abs(parts[0])
    hours, within_hour = parts[0], parts[1] * 60 + parts[2]
    if not clock.date:
        return -(hours * 3600 + within_hour) - 1
    fields = np.array([*(value.read(numbers, first) for value in clock.date), hours])
    changes = np.flatnonzero(np.concatenate(([True], (fields[:, 1:] != fields[:, :-1]).any(axis=0))))
    starts = [_start_of_hour(stamp, clock.zone is None) for stamp in fields[:, changes].T.tolist()]
    times: Floats = np.repeat(starts, np.diff(changes, append=len(first))) + within_hour
    if clock.zone:
        times -= clock.zone[0].read(numbers, first) * 3600 + clock.zone[1].read(numbers, first) * 60
    return times


def _start_of_hour(stamp: list[float], is_local: bool) -> float:
    try:
        year, month, day, hour = map(int, stamp)
        if day > 31:  # The year comes last. The month leads, as in the Transformers examples, if it can.
            year, month, day = (day, year, month) if year <= 12 else (day, month, year)
        year += 2000 if year < 100 else 0
        return datetime(year, month, day, hour, tzinfo=None if is_local else UTC).timestamp()
    except (ValueError, OverflowError, OSError):
        return math.nan


def on_one_clock(times: Floats) -> Floats | None:
    """The kind of stamp that most lines have. Times of day become seconds since the first."""
    kinds = (times >= _EARLIEST_DATE) & np.isfinite(times), (times >= 0) & (times < _EARLIEST_DATE)
    of_day = (times < 0) & (times > -_DAY - 2)
    best = max(*kinds, of_day, key=np.count_nonzero)
    if not best.any():
        return None
    result = np.where(best, times, np.nan)
    if best is of_day:
        seconds = -times[of_day]
        midnights = np.cumsum(np.diff(seconds, prepend=seconds[0]) < -_DAY / 2)
        result[of_day] = seconds - seconds[0] + midnights * _DAY
    return result
