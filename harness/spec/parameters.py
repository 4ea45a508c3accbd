"""Checking the settings of a registered class or function before it is called."""

import inspect
from collections.abc import Callable
from typing import Any

from harness.api.errors import UsageError, unknown_name
from harness.spec.located import Located
from harness.spec.schema import check_schema


def check_parameters(settings: Located, target: Callable[..., Any], leading: int = 0) -> None:
    """By its schema if it is one of ours that has one, else by its signature, less the `leading` positional ones."""
    if target.__module__.startswith("harness.") and hasattr(target, "schema"):
        check_schema(settings, target.schema)
        return
    parameters = list(inspect.signature(target).parameters.values())[leading:]
    named = {each.name: each for each in parameters if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)}
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters)
    if not takes_any and (unknown := [key for key in settings.data if key not in named]):
        problems = {key: unknown_name("key", key, named) if named else "It takes no settings." for key in unknown}
        raise UsageError("\n".join(settings.describe([key], problem) for key, problem in problems.items()))
    for name, parameter in named.items():
        if parameter.default is parameter.empty and name not in settings.data:
            raise settings.error([], f"Add the missing key {name!r}.")
