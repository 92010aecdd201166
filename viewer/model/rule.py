"""A user's correction of how one file is read."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadingRule:
    # The column or name that counts the steps.
    step: str | None = None
    # A regular expression whose named groups are the metrics. It makes any text file a console log.
    pattern: str | None = None


NO_RULE = ReadingRule()
