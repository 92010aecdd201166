"""A log that turns up in a followed folder can change what the files around it are, or whose they are."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from viewer.readers.folders import Folder
from viewer.readers.producers.event_layout import is_split

# More files than this in a folder are a sweep, where none takes its meaning from the others.
_MOST_NEIGHBOURS = 24
_LEVELS_UP, _LEVELS_DOWN = 2, 4


def files_in(folder: Folder | None) -> list[Path]:
    return folder.listing.candidates if folder and len(folder.listing.candidates) <= _MOST_NEIGHBOURS else []


def files_around(log: Path, folders: Mapping[Path, Folder]) -> Iterator[Path]:
    """Beside it and above it, such as the config of a checkpoint, and the other splits of an event file."""
    near = list(log.parents[: _LEVELS_UP + 1])
    if "tfevents" in log.name and is_split(log.parent):
        near += [path for path in folders if path.parent == log.parent.parent and path != log.parent]
    return (file for path in near for file in files_in(folders.get(path)) if file != log)


def events_below(log: Path, folders: Mapping[Path, Folder]) -> Iterator[Path]:
    """For a folder's first event file: those in its subfolders may now be curves of its run."""
    if [file for file in files_in(folders.get(log.parent)) if "tfevents" in file.name] != [log]:
        return
    inside = str(log.with_name("_"))[:-1]
    for path, folder in folders.items():
        if str(path).startswith(inside) and log.parent in path.parents[:_LEVELS_DOWN]:
            yield from (file for file in files_in(folder) if "tfevents" in file.name)
