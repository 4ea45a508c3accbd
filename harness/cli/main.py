"""The entry point: parse and dispatch."""

import sys
from collections.abc import Sequence
from pkgutil import resolve_name

from harness.cli.exits import exit_status
from harness.cli.parser import parse_command


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command in `argv`, and return its exit status."""
    name, flags = parse_command(sys.argv[1:] if argv is None else argv)
    without_fresh = " without --fresh" if flags.get("fresh") else ""
    resuming = f"the same command{without_fresh} resumes from here"
    return exit_status(lambda: int(resolve_name(f"harness.cli.{name}:command")(flags)), resuming)
