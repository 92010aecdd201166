"""Something in the input that the user should hear about."""

from dataclasses import dataclass
from typing import Literal

# error: the file gave nothing. warning: part of it was lost. info: something that is no curve was left out.
Severity = Literal["error", "warning", "info"]


@dataclass(frozen=True)
class Problem:
    path: str
    severity: Severity
    message: str

    def __str__(self) -> str:
        return f"{self.path}: {self.severity}: {self.message}"
