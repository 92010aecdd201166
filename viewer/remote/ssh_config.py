"""Finding the user's SSH config, and the hosts in it."""

import contextlib
import glob
import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

# Set by --ssh-config, so that the reading process has it too.
VARIABLE = "RUNVIEW_SSH_CONFIG"
_LINE = re.compile(r"^[ \t]*(host|include)[ \t=]+(.*)", re.IGNORECASE | re.MULTILINE)
_DEEPEST_INCLUDE = 8


@contextlib.contextmanager
def using_config(file: str | None) -> Iterator[None]:
    before = os.environ.get(VARIABLE)
    os.environ.update({VARIABLE: file} if file else {})
    try:
        yield
    finally:
        os.environ.pop(VARIABLE, None)
        os.environ.update({VARIABLE: before} if before else {})


def config_files() -> list[Path]:
    if chosen := os.environ.get(VARIABLE):
        return [Path(chosen).expanduser()]
    usual = Path("~/.ssh/config").expanduser()
    return [usual] if usual.is_file() else []


def hosts() -> list[str]:
    """The aliases, in the config's order. Patterns are no hosts."""
    return list(dict.fromkeys(host for file in config_files() for host in _hosts_in(file, 0)))


def _hosts_in(file: Path, depth: int) -> list[str]:
    found = []
    with contextlib.suppress(OSError, ValueError):  # Connecting says what is wrong with the file.
        for keyword, rest in _LINE.findall(file.read_text(errors="replace")):
            for word in shlex.split(rest, comments=True):
                if keyword.lower() == "host":
                    found += [] if re.search(r"[*?!]", word) else [word]
                elif depth < _DEEPEST_INCLUDE:
                    pattern = os.path.join(os.path.expanduser("~/.ssh"), os.path.expanduser(word))
                    for included in sorted(glob.glob(pattern)):
                        found += _hosts_in(Path(included), depth + 1)
    return found
