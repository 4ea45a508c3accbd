"""Checking settings against the shipped JSON Schemas, in words that a user can act on."""

import inspect
import json
import re
import reprlib
from collections.abc import Callable, Iterator
from difflib import get_close_matches
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from jsonschema import Draft202012Validator, ValidationError, validators
from jsonschema.exceptions import best_match
from referencing import Registry, Resource
from referencing.jsonschema import DRAFT202012

from harness.api import registry as registries
from harness.config.node import ConfigError, ConfigNode, KeyPath, texts_in
from harness.utils.errors import unknown_name

_MOST_PROBLEMS = 20
_MISSPELLING_CUTOFF = 0.8
_UNKNOWN_KEY_HINT = "Remove it, or move it under `metadata`. docs/reference/task.md lists the keys."
_TYPE_NAMES = {
    "array": "a list",
    "boolean": "true or false",
    "integer": "a whole number",
    "null": "null",
    "number": "a number",
    "object": "a mapping",
    "string": "text",
}


def _names_from(validator: Any, registry_name: str, instance: object, schema: object) -> Iterator[ValidationError]:
    """The keyword `namesFrom`: an `enum` of the names in a registry, to which other packages can add."""
    yield from validator.descend(instance, {"enum": getattr(registries, registry_name).names()})


# JSON Schema lets 3.0 pass as an integer, which `range` would not.
_Validator: Any = validators.extend(  # type: ignore[no-untyped-call]
    Draft202012Validator,
    validators={"namesFrom": _names_from},
    type_checker=Draft202012Validator.TYPE_CHECKER.redefine("integer", lambda _, value: type(value) is int),
)


class Problem(NamedTuple):
    """One way in which settings break a schema."""

    path: KeyPath
    text: str
    meant: str | None = None
    """If the path ends in a misspelt key, the right one."""
    keys: tuple[str, ...] = ()
    """If a rule between several keys is broken, those of them that are given."""


@cache
def load_schema(name: str) -> dict[str, Any]:
    """Load the shipped schema `name.schema.json`."""
    schema: dict[str, Any] = json.loads((files("harness.schemas") / f"{name}.schema.json").read_bytes())
    return schema


def check_schema(settings: ConfigNode, name: str) -> None:
    """Raise one `UsageError` that lists everything in `settings` that breaks the schema called `name`."""
    if problems := schema_problems(settings, name):
        raise ConfigError(*(settings.issue(problem.path, problem.text) for problem in problems[:_MOST_PROBLEMS]))


def schema_problems(settings: ConfigNode, name: str) -> list[Problem]:
    """List everything in `settings` that breaks the schema called `name`."""
    registry: Registry[Any] = Registry(retrieve=_retrieve)  # type: ignore[call-arg]
    errors = _Validator(load_schema(name), registry=registry).iter_errors(settings.data)
    return list(dict.fromkeys(problem for error in errors for problem in _explain(error)))


def check_parameters(settings: ConfigNode, target: Callable[..., Any], leading: int = 0) -> None:
    """Check the settings of a registered class or function before it is called.

    One of our own is checked by its schema, if it has one. Any other is checked by its signature, without the
    `leading` positional parameters.
    """
    if target.__module__.startswith("harness.") and hasattr(target, "schema"):
        check_schema(settings, target.schema)
        return
    parameters = list(inspect.signature(target).parameters.values())[leading:]
    named = {
        parameter.name: parameter
        for parameter in parameters
        if parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
    }
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)
    if not takes_any and (unknown := [key for key in settings.data if key not in named]):
        problems = {key: unknown_name("key", key, named) if named else "It takes no settings." for key in unknown}
        raise ConfigError(*(settings.issue([key], problem) for key, problem in problems.items()))
    for name, parameter in named.items():
        if parameter.default is parameter.empty and name not in settings.data:
            raise settings.error([], f"Add the missing key {name!r}.")


def _retrieve(file_name: str) -> Resource[Any]:
    """A `$ref` to another file names one of the shipped schemas."""
    return DRAFT202012.create_resource(load_schema(file_name.removesuffix(".schema.json")))


def _explain(error: ValidationError) -> Iterator[Problem]:
    path = tuple(error.absolute_path)
    schema: Any = error.schema
    rule: Any = error.validator_value
    instance: Any = error.instance
    if isinstance(schema, dict) and "errorMessage" in schema:
        required = (key for keys, key in texts_in(schema) if keys[-2:-1] == ("required",))
        given = tuple(key for key in required if isinstance(instance, dict) and key in instance)
        yield Problem(path, schema["errorMessage"], keys=given)
    elif error.validator == "additionalProperties":
        known, patterns = schema.get("properties", {}), schema.get("patternProperties", {})
        for key in instance:
            if key not in known and not any(re.search(pattern, str(key)) for pattern in patterns):
                near = get_close_matches(
                    str(key).lower(), known.keys() - instance.keys(), n=1, cutoff=_MISSPELLING_CUTOFF
                )
                text = unknown_name("key", key, known, otherwise=_UNKNOWN_KEY_HINT if "metadata" in known else "")
                yield Problem((*path, key), text, next(iter(near), None))
    elif error.validator == "required":
        yield from (Problem(path, f"Add the missing key {key!r}.") for key in rule if key not in instance)
    elif error.validator == "enum":
        yield Problem(path, unknown_name("value", "" if instance is None else instance, map(str, rule)))
    elif error.validator == "type":
        expected = " or ".join(_TYPE_NAMES[name] for name in ([rule] if isinstance(rule, str) else rule))
        yield Problem(path, f"Expected {expected}, not {reprlib.repr(instance)}.{_type_hint(instance, rule)}")
    elif error.context:
        yield from _explain(best_match(error.context))
    else:
        yield Problem(path, f"{error.message.replace(repr(instance), reprlib.repr(instance))}.")


def _type_hint(instance: Any, types: str | list[str]) -> str:
    if "array" in types and isinstance(instance, dict | str):
        return " Start each item with a dash, or put them in [ ]."
    if "string" in types and isinstance(instance, dict):
        return " Put it in quotes."
    return ""
