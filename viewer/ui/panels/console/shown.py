"""The lines as the user gets them: with their secrets masked, and perhaps only those that match."""

import math
import re
from collections.abc import Iterator
from datetime import datetime

from viewer.model.secrets import masked_text
from viewer.readers.transcript.lines import Transcript
from viewer.readers.transcript.search import Search

# A line of the transcript and a column in it.
Position = tuple[int, int]

_REMEMBERED_LINES = 1000
_JUDGED_CHARACTERS = 400
_EARLIEST_UNIX_TIME = 1e8
_ERROR = re.compile(
    r"Traceback \(most recent call last\)|File \"[^\"]*\", line \d+|\w(Error|Exception)(: |$)"
    r"|\b(ERROR|CRITICAL|FATAL)\b|\b([Ee]rror|[Ff]atal): (?![-+]?\.?\d)|^E\d{4} |KeyboardInterrupt"
    r"|[Oo]ut [Oo]f [Mm]emory|oom[-_]kill"
    r"|Segmentation fault|core dumped|CANCELLED AT|^Killed$|\d+ Killed\b"
)
_WARNING = re.compile(r"\bWARN(ING)?\b|[Ww]arning: |^W\d{4} ")


class Shown:
    """A row is a place in the view, and a line one in the transcript. They differ while `only_matches`."""

    def __init__(self) -> None:
        self.transcript = Transcript()
        self.search: Search | None = None
        self.only_matches = False
        self.masks = True
        self._masked: dict[str, str] = {}

    def __len__(self) -> int:
        if self.search and self.only_matches:  # The search may be behind a transcript that has shrunk.
            return int(self.search.lines.searchsorted(len(self.transcript)))
        return len(self.transcript)

    def line_at(self, row: int) -> int:
        return int(self.search.lines[row]) if self.search and self.only_matches else row

    def row_of(self, line: int) -> int:
        """Or of the next line that shows."""
        return int(self.search.lines.searchsorted(line)) if self.search and self.only_matches else line

    def text(self, line: int) -> str:
        text = self.transcript.text(line)
        if not self.masks:
            return text
        if text not in self._masked:
            if len(self._masked) == _REMEMBERED_LINES:
                self._masked.clear()
            self._masked[text] = masked_text(text)
        return self._masked[text]

    def time_text(self, line: int, with_date: bool = False) -> str:
        time = self.transcript.time(line)
        if not (math.isfinite(time) and 0 <= time < 1e11):
            return ""
        if time < _EARLIEST_UNIX_TIME:
            return f"{int(time // 3600)}:{int(time // 60 % 60):02}:{int(time % 60):02}"
        return datetime.fromtimestamp(time).strftime("%Y-%m-%d %H:%M:%S" if with_date else "%H:%M:%S")

    def between(self, start: Position, end: Position) -> Iterator[str]:
        """Line by line. The transcript may change meanwhile."""
        row = self.row_of(start[0])
        while row < len(self) and (line := self.line_at(row)) <= end[0]:
            text = self.text(line)
            yield text[start[1] if line == start[0] else 0 : end[1] if line == end[0] else None]
            row += 1


def tone_of(text: str) -> str:
    """The name of a theme's colour for an error or a warning, and else nothing."""
    head = text[:_JUDGED_CHARACTERS]
    return "warning" if _WARNING.search(head) else "error" if _ERROR.search(head) else ""
