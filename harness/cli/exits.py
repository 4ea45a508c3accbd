"""Turning errors into messages and exit statuses."""

import logging
import signal
from collections.abc import Callable

from harness.api.errors import HarnessError
from harness.cli.console import console

WRONG_CALL = 2
INTERRUPTED = 130

logger = logging.getLogger("harness")


def exit_status(command: Callable[[], int], resuming: str) -> int:
    """`resuming` is a clause that says how to go on after an interruption."""
    # Schedulers and launchers send SIGTERM first: use the time to collect replies that are already paid for.
    usual_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    with console(logger):
        try:
            return command()
        except HarnessError as error:
            logger.error("%s", error)
            return WRONG_CALL
        except OSError as error:
            logger.error("%s. Fix that and run the command again: finished work is kept.", error)
            return WRONG_CALL
        except KeyboardInterrupt:
            logger.info("Interrupted. Finished work is kept: %s.", resuming)
            return INTERRUPTED
        finally:
            signal.signal(signal.SIGTERM, usual_handler)
