"""Keeps a source whose cost grows with the machine within a share of one core."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")
_LONGEST_PAUSE_S = 30.0
_SHARE = 0.0015


def share_at(interval: float) -> float:
    """What one source may take of a core. Whoever samples faster than once a second pays in proportion."""
    return _SHARE / min(interval, 1.0)


class Ration:
    """`share` is of one core. With None, the source is read every time."""

    def __init__(self, share: float | None, least_pause_s: float = 0.0) -> None:
        self._share, self._least_pause_s = share, least_pause_s
        self._due = self._last_cost = 0.0

    def take(self, read: Callable[[], T]) -> T | None:
        """None while the source has to sit out."""
        if self._share is None:
            return read()
        began, spent = time.monotonic(), time.thread_time()
        if began < self._due:
            return None
        result = read()
        cost = time.thread_time() - spent
        # One dear reading, such as the first, is no reason to leave a gap.
        pause = min(min(cost, self._last_cost) / self._share, _LONGEST_PAUSE_S)
        self._due, self._last_cost = began + max(pause, self._least_pause_s), cost
        return result
