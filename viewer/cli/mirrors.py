"""Show how much room the local copies of remote runs take, or clear them."""

import argparse
import sys

from viewer.model.problem import printable
from viewer.model.units import format_bytes
from viewer.remote import places


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("servers", metavar="SERVER", nargs="*", help="only these, such as ssh://cluster")
    parser.add_argument("--clear", action="store_true", help="delete the copies; the servers are not touched")


def run(args: argparse.Namespace) -> int:
    every, asked = places.usage(), {server.rstrip("/:") for server in args.servers}
    names = {each: {each.server, each.server.partition("://")[2]} for each in every}
    chosen = [each for each in every if not asked or asked & names[each]]
    unknown = asked.difference(*names.values())
    for server in sorted(unknown):
        print(printable(f"runview: {server}: there is no mirror of it"), file=sys.stderr)
    if args.clear:
        places.clear({each.server for each in chosen})
    for each in chosen:
        print(printable(f"{format_bytes(each.size_bytes):>10}  {each.server}"))
    total = format_bytes(sum(each.size_bytes for each in chosen))
    print(f"{total:>10}  {'cleared from' if args.clear else 'in'} {places.mirrors_dir()}")
    return 1 if unknown else 0
