"""What the commands that read runs share."""

import argparse
import sys
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from viewer.model import workspace_file
from viewer.model.masking import masked_problem
from viewer.model.problem import Problem, printable
from viewer.model.run import Run
from viewer.model.units import count_of
from viewer.model.workspace_file import Document

if TYPE_CHECKING:
    from viewer.readers.library import Library

_QUIET_SECONDS = 0.5
_UPDATE_SECONDS = 0.05


def read_runs(paths: Sequence[str], cache: bool = True) -> tuple[list[Run], list[Problem]]:
    """Read inline, with progress on a terminal, and print the problems to standard error."""
    # Imported here because the window's command shares the arguments, and its process never parses.
    from viewer.readers.library import Library

    library = Library(cache=cache)
    workspaces, unusable = workspaces_among(paths)
    for path in paths:
        if path in workspaces:
            for source, run_id in workspaces[path].sources.items():
                library.open(Path(source), run_id)
        elif all(path != problem.path for problem in unusable):
            library.open(Path(path).expanduser())
    show_progress_at = time.monotonic() + _QUIET_SECONDS
    while library.work():
        if time.monotonic() > show_progress_at and sys.stderr.isatty():
            _finish_with_progress(library)
    closed = {run_id for document in workspaces.values() for run_id in document.closed}
    runs, problems = [run for run in library.runs() if run.id not in closed], unusable + library.problems()
    for path, document in workspaces.items():
        problems += document.missing(path, {run.id for run in runs})
    print_problems(problems)
    return runs, problems


def workspaces_among(paths: Sequence[str]) -> tuple[dict[str, Document], list[Problem]]:
    found, problems = {}, []
    for path in (path for path in paths if workspace_file.is_workspace(Path(path).expanduser())):
        try:
            found[path] = workspace_file.load(Path(path).expanduser())
        except workspace_file.WorkspaceError as error:
            problems.append(Problem(path, "error", str(error)))
    return found, problems


def add_path_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", metavar="PATH", nargs="+", help="a log file, a run folder or a workspace")
    add_cache_argument(parser)


def add_cache_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--no-cache", dest="cache", action="store_false", help="neither use nor fill the cache of parsed logs"
    )


def print_problems(problems: Iterable[Problem]) -> None:
    for problem in problems:
        print(printable(f"runview: {masked_problem(problem)}"), file=sys.stderr)


def _finish_with_progress(library: "Library") -> None:
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn, TimeRemainingColumn

    columns = TextColumn("{task.description}"), BarColumn(), DownloadColumn(), TimeRemainingColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as display:
        task, next_update = display.add_task("Reading", total=None), 0.0
        while library.work():
            if time.monotonic() > next_update and (progress := library.progress).busy:
                next_update = time.monotonic() + _UPDATE_SECONDS
                files = f"Reading {progress.files_done:,} of {count_of(progress.files_found, 'file')}"
                total = None if progress.searching else progress.bytes_found
                display.update(task, description=files, total=total, completed=progress.bytes_done)
