"""Opening the loggers that a run names, and keeping their failures away from its results."""

import copy
import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager

from harness.api.logger import Logger
from harness.api.records import Results
from harness.api.registry import LOGGERS
from harness.config.node import ConfigNode, Place
from harness.config.run import KeyValues
from harness.config.schema import check_parameters
from harness.results.samples import SampleStreams
from harness.utils.errors import UsageError
from harness.utils.redaction import Secrets

logger = logging.getLogger(__name__)


@contextmanager
def open_loggers(arguments: Mapping[str, KeyValues]) -> Iterator[Callable[[Results, SampleStreams], None]]:
    """Build each logger from its arguments, or raise `UsageError`. Gives a function that calls them all."""
    secrets = Secrets({"model_args": arguments})
    opened: dict[str, Logger] = {}

    def describe(error: Exception) -> str:
        text = str(error) if isinstance(error, UsageError) else f"{type(error).__name__}: {error}"
        return secrets.hide_in_error(text)

    @contextmanager
    def only_warning(name: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # noqa: BLE001 (another package's code must not cost the user a run)
            logger.warning(
                "The logger %s failed. The results and saved files are not affected. %s", name, describe(error)
            )

    def log(results: Results, samples: SampleStreams) -> None:
        for name, sink in opened.items():
            with only_warning(name):
                sink.log(copy.deepcopy(results), dict(samples))

    with ExitStack() as stack:
        for name, given in arguments.items():
            cls = LOGGERS.get(name)
            check_parameters(ConfigNode(dict(given), {(): Place(f"--logger {name}")}), cls)
            try:
                opened[name] = cls(**given)
            except Exception as error:  # noqa: BLE001 (its message, which may quote a key, is shown without secrets)
                raise UsageError(f"The logger {name} can't start. {describe(error)}") from None
            stack.callback(only_warning(name)(opened[name].close))
        yield log
