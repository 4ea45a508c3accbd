"""Errors and warnings for the user, and helpers that word them. The command line prints these without a traceback."""

import json
import logging
import re
import shlex
import sys
import threading
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from importlib import metadata
from importlib.util import find_spec
from urllib.parse import urlparse
from urllib.request import url2pathname

_DISTRIBUTION = "visual-harness"
_MOST_NAMES_LISTED = 24
_LONGEST_VALUE, _LONGEST_LINE, _LONGEST_MESSAGE = 300, 1000, 4000
_VALUE = re.compile(r"""(?<![\w\\])(?:'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+")|[^\s'"]++""")
"""A text in quotes, or else a word."""

logger = logging.getLogger(__name__)


class HarnessError(Exception):
    """The base class of errors that the user can fix. Its message names the file, the place and the fix."""

    def __str__(self) -> str:
        return without_huge_values(super().__str__())


class UsageError(HarnessError):
    """An error in the command, a task's file or the install. Nothing can run until it is fixed."""


class DiskError(UsageError, OSError):
    """The journal can't be written. It is also an `OSError`, which is what a caller expects of a full disk."""


class SampleError(HarnessError):
    """An error in one sample. That sample is reported as failed, and the others go on."""


class NoOracleError(UsageError):
    """An environment has no best reply. Checks and estimates then play it at random."""

    def __str__(self) -> str:
        return "This task has no oracle, since its environment doesn't know the best reply. Use --model random."


def without_huge_values(message: str) -> str:
    """The message without the middle of any huge value. Its start and its end, which name the place and the fix, stay.

    Errors, issues and warnings all pass through this, so the code that words them may quote any value.
    """
    lines = (
        _VALUE.sub(lambda value: _cut(value[0], _LONGEST_VALUE), line) if len(line) > _LONGEST_LINE else line
        for line in message.split("\n")
    )
    return _cut("\n".join(_cut(line, _LONGEST_LINE) for line in lines), _LONGEST_MESSAGE)


def some_names(names: Sequence[str], shown: int = 3) -> str:
    """The first few names, for a message."""
    return ", ".join(names[:shown]) + (f" and {len(names) - shown:,} more" if names[shown:] else "")


def unknown_name(kind: str, name: object, known: Iterable[str], otherwise: str = "") -> str:
    """Say that `name` isn't a known `kind`, and give its near misses, else a short list, else `otherwise`."""
    by_lower_case = {candidate.lower(): candidate for candidate in sorted(known)}
    near = [by_lower_case[match] for match in get_close_matches(str(name).lower(), by_lower_case, n=2)]
    message = f"Unknown {kind} {name!r}."
    if near:
        return f"{message} Did you mean {' or '.join(map(repr, near))}?"
    if 0 < len(by_lower_case) <= _MOST_NAMES_LISTED:
        return f"{message} Choose from: {', '.join(by_lower_case.values())}."
    return f"{message} {otherwise}".rstrip()


def require(extra: str, *modules: str) -> None:
    """Raise `UsageError`, with the command that installs `extra`, unless all of `modules` are installed.

    It imports only their parent packages.
    """
    missing = [module for module in modules if not _is_installed(module)]
    if missing:
        raise UsageError(
            f"The '{extra}' extra is not installed (missing: {', '.join(missing)}). Install it with:\n"
            f"    {install_line(extra)}"
        )


def install_line(extra: str) -> str:
    """The command that adds `extra` to this interpreter, from wherever harness itself was installed."""
    origins = (found.read_text("direct_url.json") for found in metadata.distributions(name=_DISTRIBUTION))
    origin = json.loads(next(filter(None, origins), "{}"))
    if "dir_info" in origin:
        editable = ["--editable"] if origin["dir_info"].get("editable") else []
        target = [*editable, f"{url2pathname(urlparse(origin['url']).path)}[{extra}]"]
    else:
        # pip reads the extras of a distribution that is already installed.
        target = [f"{_DISTRIBUTION}[{extra}]"]
    return shlex.join([sys.executable, "-m", "pip", "install", *target])


class Notices:
    """A logger that warns once for each topic, for warnings that would otherwise come with every request."""

    def __init__(self) -> None:
        self._topics: set[str] = set()
        self._lock = threading.Lock()

    def warn_once(self, topic: str, message: str) -> None:
        with self._lock:
            if topic not in self._topics:
                self._topics.add(topic)
                logger.warning("%s", message)


def _cut(text: str, longest: int) -> str:
    kept = longest // 4
    if len(text) <= longest:
        return text
    return f"{text[:kept]} [... {len(text) - 2 * kept:,} characters ...] {text[-kept:]}"


def _is_installed(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except ModuleNotFoundError:  # Its parent package is missing too.
        return False
