"""What a benchmark reports."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Result:
    what: str
    measured: str
    target: str = ""
    # None for a figure that has no target.
    met: bool | None = None

    def row(self):
        verdict = {True: "met", False: "**missed**", None: ""}[self.met]
        return f"| {self.what} | {self.measured} | {self.target} | {verdict} |"


HEADING = "| What | Measured | Target | |\n|---|---|---|---|"


def check(condition, message):
    """A fast wrong answer is no result. Unlike `assert`, this survives -O."""
    if not condition:
        raise SystemExit(f"wrong result: {message}")
