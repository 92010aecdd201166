"""The start of a file: all that a format may look at to recognise it."""

import re
from functools import cached_property
from pathlib import Path

from viewer.readers.decode import decode_file, unwrap_pipes

SAMPLE_BYTES = 64 * 1024


class Sample:
    def __init__(self, path: Path, chosen: bool) -> None:
        self.path = path
        # The user named this very file, so a format may be bolder than in a folder search.
        self.chosen = chosen
        with path.open("rb") as file:
            self.head = file.read(SAMPLE_BYTES)

    @property
    def is_whole(self) -> bool:
        return len(self.head) < SAMPLE_BYTES

    @cached_property
    def text(self) -> str:
        """Empty for a binary file."""
        text = decode_file(self.head)
        return "" if "\0" in text[:1024].rstrip("\0") else unwrap_pipes(text)

    @cached_property
    def json_keys(self) -> frozenset[str]:
        """The keys at any depth, if the text starts as JSON does."""
        if not re.match(r"\s*[{\[]", self.text):
            return frozenset()
        return frozenset(re.findall(r'"([^"\\\n]{1,80})"\s*:', self.text))
