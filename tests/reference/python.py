"""The page of the Python API, from signatures and docstrings."""

from functools import cache

import griffe

import harness
import harness.api
from tests.reference.markdown import ROOT, blocks, bullet, page, prose

WIDTH = 88
"""A longer signature gets a line for each parameter."""


@cache
def _package():
    # griffe reads the source without importing it, so it finds the docstrings of attributes, and needs no extra.
    return griffe.load("harness", search_paths=[ROOT], allow_inspection=False)


def find(path):
    """Look up `module:name` or `module.name`, and follow imports to the definition."""
    found = _package()[path.replace(":", ".").removeprefix("harness.")]
    return found.final_target if found.is_alias else found


def docstring(definition):
    return prose(definition.docstring.value) if definition.docstring else ""


def public_names():
    return [f"{module.__name__}.{name}" for module in (harness, harness.api) for name in module.__all__]


def parameters(function):
    """Write each parameter as in the source, with the `*` that starts the keyword-only ones."""
    written, has_star = [], False
    for parameter in function.parameters:
        stars = {"variadic positional": "*", "variadic keyword": "**"}.get(parameter.kind.value, "")
        has_star |= stars == "*"
        if parameter.kind is griffe.ParameterKind.keyword_only and not has_star:
            written.append("*")
            has_star = True
        default = "" if stars or parameter.default is None else f" = {_value(parameter.default)}"
        annotation = f": {parameter.annotation}" if parameter.annotation else ""
        if parameter.name not in ("self", "cls"):
            written.append(f"{stars}{parameter.name}{annotation}{default}")
    return written


def _value(expression):
    """Write a default. For the name of a constant, give its value."""
    is_ours = isinstance(expression, griffe.ExprName) and expression.canonical_path.startswith("harness.")
    return find(expression.canonical_path).value if is_ours else expression


def _signature(name, function, width=WIDTH):
    written = parameters(function)
    returns = f" -> {function.returns}" if function.returns and function.name != "__init__" else ""
    line = f"{name}({', '.join(written)}){returns}"
    return line if len(line) <= width else "\n".join([f"{name}(", *(f"    {item}," for item in written), f"){returns}"])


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
    return member.is_attribute and member.annotation is not None and _is_in_class_body(member)


def _is_in_class_body(member):
    init = member.parent.members.get("__init__")
    return not (init and init.lineno and init.lineno <= member.lineno <= init.endlineno)


def _member(member):
    if member.is_function:
        head = _signature(member.name, member, width=float("inf"))
    else:
        head = member.name + (f": {member.annotation}" if getattr(member, "annotation", None) else "")
        head += f" = {_value(member.value)}" if getattr(member, "value", None) and _is_in_class_body(member) else ""
    return bullet(f"`{head}`", docstring(member))


def _definition(definition, is_public=True):
    name = definition.name
    if definition.is_attribute:
        return blocks(f"### `{name}`", f"```python\n{name} = {definition.value}\n```", docstring(definition))
    if definition.is_function:
        return blocks(f"### `{name}`", f"```python\n{_signature(name, definition)}\n```", docstring(definition))
    bases = f"({', '.join(map(str, definition.bases))})" if definition.bases else ""
    code, init = f"class {name}{bases}", is_public and definition.members.get("__init__")
    if init and "dataclass" not in definition.labels:
        code += f"\n\n{_signature(name, init)}"
    texts = [docstring(definition), docstring(init) if init else ""]
    return blocks(f"### `{name}`", f"```python\n{code}\n```", *texts, *map(_member, _members(definition)))


def _types_named_by(definition):
    """Yield the paths of our types that a signature, a class's members or an alias names."""
    if definition.is_class:
        for member in (*_members(definition), *filter(None, [definition.members.get("__init__")])):
            yield from _types_named_by(member)
        return
    if definition.is_function:
        expressions = [definition.returns, *(parameter.annotation for parameter in definition.parameters)]
    else:
        expressions = [definition.annotation if definition.parent.is_class else definition.value]
    for expression in expressions:
        for name in expression.iterate() if isinstance(expression, griffe.Expr) else ():
            if isinstance(name, griffe.ExprName) and name.canonical_path.startswith("harness."):
                yield name.canonical_path


def _other_types():
    """List the types that public names mention. The records of saved files have pages of their own."""
    public = [find(path) for path in public_names()]
    paths = {path for definition in public for path in _types_named_by(definition)}
    found = {find(path) for path in paths if not path.startswith("harness.api.records.")} - set(public)
    shown = (item for item in found if not (item.is_attribute and str(item.value).startswith("TypeVar(")))
    return sorted(shown, key=lambda item: item.name)


def python_page():
    parts = [
        "Later releases keep the names in `harness` and `harness.api` working.\n"
        " [From Python](../python.md) starts with an example."
    ]
    for module in (harness, harness.api):
        parts += [f"## `{module.__name__}`", prose(module.__doc__)]
        parts += [_definition(find(f"{module.__name__}.{name}")) for name in module.__all__]
    parts += [
        "## Other types",
        "The signatures above name these types. You don't need to import them, and their names may change. "
        "The records inside `Results` and `SampleRecord` are in [the results file](results.md) and "
        "[the samples file](sample.md).",
        *(_definition(definition, is_public=False) for definition in _other_types()),
    ]
    return page("Python API", "the docstrings of `harness.__all__` and `harness.api.__all__`", *parts)
