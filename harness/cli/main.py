"""The entry point: parse, dispatch, and turn errors into messages and exit statuses."""

import logging
import signal
import sys
from collections.abc import Sequence
from pkgutil import resolve_name
from typing import Any

from harness.api.errors import HarnessError
from harness.cli.console import console
from harness.cli.parser import parse_command

WRONG_CALL = 2
INTERRUPTED = 130

logger = logging.getLogger("harness")


def main(argv: Sequence[str] | None = None) -> int:
    flags = parse_command(sys.argv[1:] if argv is None else argv)
    # Schedulers and launchers send SIGTERM first: use the time to collect replies that are already paid for.
    usual_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with console(logger):
            return _dispatch(flags.pop("command"), flags)
    finally:
        signal.signal(signal.SIGTERM, usual_handler)


def _dispatch(name: str, flags: dict[str, Any]) -> int:
    try:
        return int(resolve_name(f"harness.cli.{name}:command")(flags))
    except HarnessError as error:
        logger.error("%s", error)
        return WRONG_CALL
    except OSError as error:
        logger.error("%s. Fix that and run the command again: finished work is kept.", error)
        return WRONG_CALL
    except KeyboardInterrupt:
        without_fresh = " without --fresh" if flags.get("fresh") else ""
        logger.info("Interrupted. Finished work is kept: the same command%s goes on from here.", without_fresh)
        return INTERRUPTED
