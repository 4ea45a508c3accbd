"""The entry point: parse, dispatch, and turn errors into messages and exit statuses."""

import io
import logging
import os
import signal
import sys
from collections.abc import Sequence
from pkgutil import resolve_name

from harness.api.errors import HarnessError
from harness.cli.parser import parse_command

WRONG_CALL = 2
INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    arguments = parse_command(sys.argv[1:] if argv is None else argv)
    name = arguments.pop("command")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A prompt may hold more than the terminal can show.
    logger = logging.getLogger("harness")
    logger.setLevel(logging.INFO)
    logger.addHandler(handler := _AboveProgressBars())
    # Schedulers and launchers send SIGTERM first: use the time to collect replies that are already paid for.
    usual_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        status: int = resolve_name(f"harness.cli.{name}:command")(arguments)
        sys.stdout.flush()
        return status
    except HarnessError as error:
        logger.error("%s", error)
        return WRONG_CALL
    except BrokenPipeError:  # As in `harness ls | head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        logger.error("%s. Fix that and run the command again: finished work is kept.", error)
        return WRONG_CALL
    except KeyboardInterrupt:
        without_fresh = " without --fresh" if arguments.get("fresh") else ""
        logger.info("Interrupted. Nothing is lost: the same command%s goes on from here.", without_fresh)
        return INTERRUPTED
    finally:
        signal.signal(signal.SIGTERM, usual_handler)
        logger.removeHandler(handler)


class _AboveProgressBars(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        level = f"{record.levelname.lower()}: " if record.levelno > logging.INFO else ""
        tqdm.write(level + record.getMessage(), file=sys.stderr)
