"""Describe this machine as a wandb-metadata.json."""

import argparse
import contextlib
import sys
from pathlib import Path

from viewer.locations import write_atomically


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="where to write it (default: standard output)"
    )


def run(args: argparse.Namespace) -> int:
    # Imported here because every command loads this module to build the help.
    from viewer.capture.sampler import Sampler
    from viewer.capture.snapshot import snapshot_json

    with Sampler() as sampler:
        snapshot = snapshot_json(sampler.sample())
    try:
        if args.output is None:
            _print(snapshot)
        else:
            write_atomically(args.output, snapshot)
    except OSError as error:
        target = args.output or "standard output"
        print(f"runview: cannot write {target}: {error.strerror or error}", file=sys.stderr)
        return 1
    return 0


def _print(data: bytes) -> None:
    try:
        sys.stdout.buffer.write(data)
        sys.stdout.flush()
    except OSError:
        # Left open, the stream would retry at exit and report the failure a second time.
        with contextlib.suppress(OSError):
            sys.stdout.close()
        raise
