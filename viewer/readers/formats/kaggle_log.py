"""Kaggle's download of a notebook's log: console output, cut into the entries of a JSON array."""

import json
import re

import numpy as np

from viewer.readers.console.prefix import ELAPSED
from viewer.readers.formats.console import ConsoleReader, FoundConsoleReader
from viewer.readers.sample import Sample

_FIELD = re.compile(r'"(stream_name|time|data)"\s*:\s*("(?:[^"\\\n]++|\\.)*+"|[\d.eE+-]{1,30})')
_LONGEST_UNFINISHED_LINE = 2**20


class KaggleLogReader(ConsoleReader):
    format = "kaggle_log"
    _is_wrapped = True

    @classmethod
    def recognises(cls, sample: Sample) -> bool:
        return sample.chosen and _is_kaggle_log(sample)

    def start(self) -> None:
        super().start()
        self._entry: dict[str, object] = {}
        # An entry can end in mid-line, and the other stream can come between it and the rest.
        self._unfinished: dict[object, str] = {}

    def is_whole(self, last_line: str) -> bool:
        return True  # A cut entry lacks its closing quote, and is never read.

    def take_lines(self, text: str) -> None:
        lines: list[str] = []
        numbers: list[int] = []
        for number, line in enumerate(text.split("\n"), self.line_number):
            for name, value in _FIELD.findall(line):
                if name in self._entry:
                    self._entry = {}
                try:
                    self._entry[name] = json.loads(value, strict=False)
                except ValueError:
                    self.report("warning", f"line {number}: not valid JSON, and was left out")
                if len(self._entry) == 3:
                    lines += self._finished_lines()
                    numbers += [number] * (len(lines) - len(numbers))
        if lines:
            self.take_output("".join(lines), np.array(numbers, dtype=np.float64))

    def _finished_lines(self) -> list[str]:
        entry, self._entry = self._entry, {}
        stream, seconds = entry["stream_name"], entry["time"]
        *lines, rest = re.split(r"\r\n|\r|\n", self._unfinished.get(stream, "") + str(entry["data"]))
        self._unfinished[stream] = rest[-_LONGEST_UNFINISHED_LINE:]
        stamp = f"{ELAPSED}{seconds} " if isinstance(seconds, int | float) else ""
        return [f"{stamp}{line}\n" for line in lines]


class FoundKaggleLogReader(KaggleLogReader, FoundConsoleReader):
    @classmethod
    def recognises(cls, sample: Sample) -> bool:
        return not sample.chosen and _is_kaggle_log(sample)


def _is_kaggle_log(sample: Sample) -> bool:
    return {"stream_name", "time", "data"} <= sample.json_keys and '"stream_name"' in sample.text[:200]
