"""Finding the files worth a look under a folder, one folder at a time."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from viewer.model.problem import Problem
from viewer.readers.diagnose import cause_of

# Tooling, not output: searching these would only cost time.
_SKIPPED_FOLDERS = {
    ".git",
    ".hg",
    ".svn",
    ".ipynb_checkpoints",
    "__pycache__",
    "node_modules",
    "site-packages",
}
_ENVIRONMENT_MARKERS = {"pyvenv.cfg", "conda-meta"}
# Weights, media and code are never opened in a search. Named directly, any file is judged by its content.
_NEVER_LOGS = frozenset(
    [
        *(
            ".safetensors",
            ".pt",
            ".pth",
            ".ckpt",
            ".onnx",
            ".h5",
            ".keras",
            ".gguf",
            ".pkl",
            ".pickle",
            ".distcp",
        ),
        *(".npy", ".npz", ".parquet", ".arrow", ".tfrecord", ".model", ".msgpack"),
        *(".png", ".jpg", ".jpeg", ".gif", ".bmp", ".webp", ".tif", ".tiff", ".svg", ".pdf"),
        *(".wav", ".flac", ".mp3", ".ogg", ".mp4", ".avi", ".mkv", ".webm"),
        *(".py", ".pyc", ".ipynb", ".sh", ".c", ".cpp", ".cu", ".h", ".so", ".js", ".css", ".html"),
    ]
)


@dataclass
class Listing:
    folder: Path
    candidates: list[Path] = field(default_factory=list)
    passed_over: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


def walk(root: Path) -> Iterator[Listing]:
    """Depth first, in natural order. Links come last, so a folder is found once, under its real name."""
    pending = [root]
    linked: list[Path] = []
    visited: set[tuple[int, int] | str] = set()
    while pending or linked:
        listing = Listing(pending.pop() if pending else linked.pop(0))
        try:
            status = listing.folder.stat()
            identity = (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(listing.folder)
            if identity in visited or _leads_above(listing.folder, root):
                continue
            visited.add(identity)
            with os.scandir(listing.folder) as found:
                entries = sorted(found, key=lambda entry: natural_order(entry.name))
        except OSError as error:
            listing.problems.append(Problem(str(listing.folder), "error", cause_of(error)))
            entries = []
        if listing.folder != root and any(entry.name in _ENVIRONMENT_MARKERS for entry in entries):
            continue
        folders = [entry for entry in entries if _sort_entry(entry, listing)]
        pending += [Path(entry.path) for entry in reversed(folders) if not entry.is_symlink()]
        linked += [Path(entry.path) for entry in folders if entry.is_symlink()]
        yield listing


def _leads_above(folder: Path, root: Path) -> bool:
    """A link to a parent of the root would bring in everything beside it."""
    return folder != root and folder.is_symlink() and folder.resolve() in root.resolve().parents


def _sort_entry(entry: os.DirEntry[str], listing: Listing) -> bool:
    """File `entry` in the listing, or say that it is a folder to search."""
    try:
        if entry.is_dir():
            return entry.name not in _SKIPPED_FOLDERS
        # Opening a pipe or a device could block for ever.
        worth_a_look = entry.is_file() and os.path.splitext(entry.name)[1].lower() not in _NEVER_LOGS
    except OSError:
        worth_a_look = False
    if worth_a_look:
        listing.candidates.append(Path(entry.path))
    else:
        listing.passed_over.append(entry.name)
    return False


def natural_order(name: str) -> list[tuple[str, int]]:
    """`checkpoint-500` comes before `checkpoint-1000`."""
    return [(text, int(digits or -1)) for text, digits in re.findall(r"(\D*)(\d{0,30})", name.lower())]
