"""The pages that come from docstrings: the Python API, and the entries of the registries."""

from functools import cache
from pathlib import Path

import griffe

import harness
import harness.api
from harness.api.registry import FILTERS, GAMES, METRICS
from tests.reference.markdown import blocks, bullet, page, prose, series

WIDTH = 88
"""A longer signature gets a line for each parameter."""


@cache
def _package():
    # griffe reads the source without importing it, so it finds the docstrings of attributes, and needs no extra.
    return griffe.load("harness", search_paths=[Path(__file__).parents[2]], allow_inspection=False)


def find(path):
    """Look up `module:name` or `module.name`, and follow imports to the definition."""
    found = _package()[path.replace(":", ".").removeprefix("harness.")]
    return found.final_target if found.is_alias else found


def docstring(definition):
    return prose(definition.docstring.value) if definition.docstring else ""


def public_names():
    return [f"{module.__name__}.{name}" for module in (harness, harness.api) for name in module.__all__]


def _parameters(function):
    """Write each parameter as in the source, with the `*` that starts the keyword-only ones."""
    written, has_star = [], False
    for parameter in function.parameters:
        stars = {"variadic positional": "*", "variadic keyword": "**"}.get(parameter.kind.value, "")
        has_star |= stars == "*"
        if parameter.kind is griffe.ParameterKind.keyword_only and not has_star:
            written.append("*")
            has_star = True
        default = "" if stars or parameter.default is None else f" = {parameter.default}"
        annotation = f": {parameter.annotation}" if parameter.annotation else ""
        if parameter.name not in ("self", "cls"):
            written.append(f"{stars}{parameter.name}{annotation}{default}")
    return written


def _signature(name, function, width=WIDTH):
    parameters = _parameters(function)
    returns = f" -> {function.returns}" if function.returns and function.name != "__init__" else ""
    line = f"{name}({', '.join(parameters)}){returns}"
    return (
        line if len(line) <= width else "\n".join([f"{name}(", *(f"    {item}," for item in parameters), f"){returns}"])
    )


def _members(cls):
    """List the public attributes and methods, with those of our own base classes."""
    members = {name: member for owner in (*reversed(cls.mro()), cls) for name, member in owner.members.items()}
    return [
        member
        for name, member in members.items()
        if not name.startswith("_") and not member.is_alias and (member.docstring or _is_declared(member))
    ]


def _is_declared(member):
    """Leave out what `__init__` merely keeps, and overrides that say nothing new."""
    return member.is_attribute and member.annotation is not None


def _member(member):
    if member.is_function:
        head = _signature(member.name, member, width=float("inf"))
    else:
        head = member.name + (f": {member.annotation}" if getattr(member, "annotation", None) else "")
        head += f" = {member.value}" if getattr(member, "value", None) and "class-attribute" in member.labels else ""
    return bullet(f"`{head}`", docstring(member))


def _definition(path):
    definition, name = find(path), path.rpartition(".")[2]
    if definition.is_attribute:
        return blocks(f"### `{name}`", f"```python\n{name} = {definition.value}\n```", docstring(definition))
    if definition.is_function:
        return blocks(f"### `{name}`", f"```python\n{_signature(name, definition)}\n```", docstring(definition))
    bases = f"({', '.join(map(str, definition.bases))})" if definition.bases else ""
    code, init = f"class {name}{bases}", definition.members.get("__init__")
    if init and "dataclass" not in definition.labels:
        code += f"\n\n{_signature(name, init)}"
    texts = [docstring(definition), docstring(init) if init else ""]
    return blocks(f"### `{name}`", f"```python\n{code}\n```", *texts, *map(_member, _members(definition)))


def python_page():
    parts = ["Later releases keep these names working. [From Python](../python.md) starts with an example."]
    for module in (harness, harness.api):
        parts += [f"## `{module.__name__}`", prose(module.__doc__)]
        parts += [_definition(f"{module.__name__}.{name}") for name in module.__all__]
    return page("Python API", "the docstrings of `harness.__all__` and `harness.api.__all__`", *parts)


def _constructor(definition):
    if definition.is_function:
        return definition
    return next((cls["__init__"] for cls in (definition, *definition.mro()) if "__init__" in cls.members), None)


def _settings(function, skip=0):
    """List the parameters that a task file sets, with their types and defaults."""
    parameters = [item for item in _parameters(function) if not item.startswith("*")][skip:] if function else []
    return f"Settings: {', '.join(f'`{item}`' for item in parameters)}" if parameters else ""


def _entry(name, definition, skip=0):
    constructor = _constructor(definition)
    return blocks(
        f"## `{name}`",
        docstring(definition),
        docstring(constructor) if constructor and constructor is not definition else "",
        _settings(constructor, skip if definition.is_function else 0),
    )


def metrics_page():
    introduction = (
        "Name a metric under [`metric_list`](task.md#metric_list), and give its settings beside it. "
        "[Filters and metrics](../scoring.md) has examples."
    )
    # A metric's first two parameters are the answer and the targets.
    entries = (_entry(name, find(path), skip=2) for name, path in METRICS.built_in.items())
    return page("Metrics", "the docstrings of the registered metrics", introduction, *entries)


def filters_page():
    introduction = (
        "A filter finds the answer in a reply. Name it as a `function` under [`filter_list`](task.md#filter_list), and "
        "give its settings beside it. lm-eval's filters, such as `regex`, work too. "
        "[Filters and metrics](../scoring.md) has examples."
    )
    entries = (_entry(name, find(path)) for name, path in FILTERS.built_in.items())
    return page("Filters", "the docstrings of the registered filters", introduction, *entries)


def game_class(name):
    rules = GAMES.get(name).rules
    return find(f"{rules.__module__}.{rules.__qualname__}")


def games_page():
    introduction = (
        "The games of [the `vs` tasks](../games.md). Change a game's settings with "
        "[`doc_source.rules`](game_episodes.md#rules), and seat its scripted players with "
        "[`environment.seats`](game_decision.md#seats)."
    )
    entries = []
    for name in GAMES.built_in:
        players = series([f"`{player}`" for player in (*GAMES.get(name).policies, "random")], "and")
        entries += [_entry(name, game_class(name)), f"Scripted players: {players}."]
    return page("Games", "the docstrings of the games' classes", introduction, *entries)
