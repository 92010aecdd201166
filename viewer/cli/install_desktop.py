"""Add Runview to this user's applications menu, and to "Open with" for folders and logs. Linux only.

No default application changes.
"""

import argparse
import sys

import platformdirs

from viewer.desktop import entry


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--remove", action="store_true", help="take the entry away again")


def run(args: argparse.Namespace) -> int:
    if sys.platform in ("darwin", "win32"):
        print("runview: on macOS and Windows, the menu entry comes with the packaged app", file=sys.stderr)
        return 1
    folder = platformdirs.user_data_path()
    # The menu has its own PATH, which knows nothing of a virtual environment.
    command = [sys.executable] if getattr(sys, "frozen", False) else [sys.executable, "-P", "-m", "viewer"]
    try:
        files = entry.remove(folder) if args.remove else entry.install(folder, command)
    except OSError as error:
        print(f"runview: {error.filename or folder}: {error.strerror}", file=sys.stderr)
        return 1
    for file in files:
        print("Removed" if args.remove else "Wrote", file)
    if not files:
        print(f"There is no menu entry in {folder}")
    return 0
