"""Which W&B run a file belongs to, from the folders around it."""

import re
from pathlib import Path
from typing import NamedTuple

_RUN_FOLDER = re.compile(r"(?:offline-run|dryrun|run)-\d{8}_\d{6}-(?P<id>.+)")


class WandbRun(NamedTuple):
    key: str
    folder: Path


def locate_run(path: Path) -> WandbRun | None:
    folder = path.parent.parent if path.parent.name == "files" else path.parent
    named = _RUN_FOLDER.fullmatch(folder.name)
    return WandbRun(f"wandb:{named['id']}", folder) if named else None
