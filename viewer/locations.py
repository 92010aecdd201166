"""Where Runview's own files live, and how they are written."""

import os
import secrets
from pathlib import Path

import platformdirs

# Starts the name of a temporary folder of pasted text, which lives only as long as the window.
PASTED = "runview-pasted-"


def resource(name: str) -> Path:
    """A bundled file: beside the package in a checkout, inside it once installed."""
    package = Path(__file__).resolve().parent
    installed = package / "_resources"
    return (installed if installed.is_dir() else package.parent / "resources") / name


def cache_dir() -> Path:
    return Path(os.environ.get("RUNVIEW_CACHE_DIR") or platformdirs.user_cache_dir("runview", False))


def config_dir() -> Path:
    return Path(os.environ.get("RUNVIEW_CONFIG_DIR") or platformdirs.user_config_dir("runview", False))


def write_atomically(path: Path, data: bytes) -> None:
    """Leave either the old file or the whole new one, whatever interrupts the write."""
    if path.exists() and not path.is_file():
        path.write_bytes(data)  # A device or a pipe must not be replaced.
        return
    target = path.resolve()
    partial = target.with_name(f".runview-{secrets.token_hex(6)}.partial")
    try:
        partial.write_bytes(data)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
