"""A folder that a search went through, and whether it has changed since."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

from viewer.readers.discover import Listing
from viewer.readers.reader import stamp_of
from viewer.readers.search import Search

# An entry that comes this soon after another may leave the folder's times as they were.
_TICK_SECONDS = 2.0
# A search reads the times after the listing, and the file server's clock may differ from ours.
_RECENT_SECONDS = 600.0
# A folder of a million images that never rests is listed this much less often than it could be.
_REST_PER_LISTING = 30
_MOST_REST_SECONDS = 30.0
_UNKNOWN = object()


@dataclass(eq=False)
class Folder:
    search: Search
    listing: Listing
    is_gone: bool = False
    # As a string, since a Path would cost more than the system call.
    _name: str = ""
    _stamp: object = _UNKNOWN
    _again_at: float | None = None
    _resting_until: float = 0.0

    def start_watching(self) -> float | None:
        """Gives the time of its last change."""
        self._name = str(self.listing.folder)
        try:
            status = os.stat(self._name)
        except OSError:
            return None
        self._stamp = stamp_of(status)
        if time.time() - status.st_mtime < _RECENT_SECONDS:
            self._again_at = time.monotonic() + _TICK_SECONDS
        return status.st_mtime

    def has_changed(self) -> bool:
        if self._again_at is not None and time.monotonic() > self._again_at:
            return True
        return self._current_stamp() != self._stamp

    def doubt(self) -> None:
        self._stamp = _UNKNOWN

    def list_again(self, may_rest: bool) -> list[Path] | None:
        """Renews `listing`, and gives the subfolders. None if there is no new listing."""
        started = time.monotonic()
        if may_rest and started < self._resting_until:
            return None
        stamp = self._current_stamp()
        self._again_at = started + _TICK_SECONDS if stamp != self._stamp else None
        self._stamp, self.is_gone = stamp, stamp is None
        found = None if self.is_gone else self.search.list_again(self.listing.folder)
        rest = (time.monotonic() - started) * _REST_PER_LISTING
        self._resting_until = started + min(rest, _MOST_REST_SECONDS)
        if found is None:
            return None
        self.listing, subfolders = found
        return subfolders

    def _current_stamp(self) -> object:
        try:
            return stamp_of(os.stat(self._name))
        except OSError:
            return None
