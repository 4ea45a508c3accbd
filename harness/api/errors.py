"""Errors that are the user's to fix. The command line prints them without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches

_MOST_NAMES_LISTED = 24


class HarnessError(Exception):
    """Its message names the file, the place and the cure."""


class UsageError(HarnessError):
    """A wrong call, a wrong spec or a missing dependency: nothing can run until it is fixed."""


class SampleError(HarnessError):
    """One sample can't be evaluated. It is reported as failed, and the others go on."""


def unknown_name(kind: str, name: object, known: Iterable[str]) -> str:
    """Say that `name` isn't a known `kind`, with its near misses or else the full list."""
    by_lower_case = {candidate.lower(): candidate for candidate in sorted(known)}
    near = [by_lower_case[match] for match in get_close_matches(str(name).lower(), by_lower_case, n=2)]
    message = f"Unknown {kind} {name!r}."
    if near:
        return f"{message} Did you mean {' or '.join(map(repr, near))}?"
    if 0 < len(by_lower_case) <= _MOST_NAMES_LISTED:
        return f"{message} Choose from: {', '.join(by_lower_case.values())}."
    return message
