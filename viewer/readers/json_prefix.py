"""The start of a large JSON document, made whole enough to look into."""

import re

from viewer.readers.decode import JSON_STRING

# A comma stands for the whole stretch of plain values before it. A lone quote opens the string that was cut.
_TOKEN = re.compile(rf'{JSON_STRING}|["\[\]{{}}]|,(?:[^"\[\]{{}},]*+,)*+')


def closed_prefix(text: str) -> str:
    """Everything up to the last comma outside a string, with the open brackets closed."""
    closers: list[str] = []
    end, closing = 0, ""
    for token in _TOKEN.finditer(text):
        mark = token[0]
        if mark == '"' or len(closers) > 100:
            break
        if mark[0] == ",":
            end, closing = token.end() - 1, "".join(reversed(closers))
        elif mark in "[{":
            closers.append("]" if mark == "[" else "}")
        elif mark in "]}" and closers:
            closers.pop()
    return text[:end] + closing
