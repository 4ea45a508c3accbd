"""Filling Jinja templates, with lm-eval's settings, in a sandbox.

The sandbox limits the steps that a template takes and the size of what it builds. Every value is measured once it is
built. An operation that can multiply a size is also estimated before it runs.
"""

import ast
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, MappingView, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from difflib import get_close_matches
from functools import lru_cache, partial, wraps
from itertools import accumulate
from string import Formatter, ascii_uppercase
from types import GeneratorType
from typing import Any

from jinja2 import StrictUndefined, Template, TemplateSyntaxError, Undefined, UndefinedError, nodes
from jinja2.runtime import Context, Macro
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.utils import Namespace
from jinja2.visitor import NodeTransformer

from harness.utils.errors import UsageError, unknown_name

MAX_CHARACTERS = 1_000_000
_ONE_EXPRESSION = re.compile(r"\s*\{\{-?((?:(?!\{\{|\}\}).)*?)-?\}\}\s*", re.DOTALL)
_QUOTED = re.compile(r"""(['"])(?:\\.|(?!\1)[^\\])*\1""")

# The sandbox's limits.
MAX_STEPS = 1_000_000
MACRO_STEPS = 10
"""What a call of a macro counts for, since it takes far longer than a turn of a loop."""
MAX_VALUE_SIZE = 10_000_000
MAX_TOTAL_SIZE = 100_000_000
MAX_DIGITS = 4000
ITEM_SIZE = 10
"""What an item of a list or mapping counts for, in characters, beside its content."""

_TAKE_A_WIDTH = {"center", "ljust", "rjust", "zfill", "batch", "round", "to_bytes"}
_REPEAT_AN_ARGUMENT = {"*", "join", "replace", "regex_replace", "translate"}
_REPEAT_AN_ARGUMENT |= {"indent", "expandtabs", "tojson", "wordwrap", "urlize"}
_TEXTS, _CONTAINERS = (str, bytes), (list, tuple, set, dict, MappingView)
_PRINTF_FIELD = re.compile(r"%(?:\([^)]*\))?([-+ #\d.*]*)")
_STEPS: ContextVar[int] = ContextVar("steps", default=0)
_TOTAL_SIZE: ContextVar[int] = ContextVar("total_size", default=0)


class TemplateError(UsageError):
    """A template can't be compiled or filled. The caller that knows where it was written adds the place."""


class UnknownVariableError(TemplateError):
    """A template reads the variable `name`, which was not given."""

    def __init__(self, name: str, known: Iterable[str]) -> None:
        super().__init__(unknown_name("variable", name, known := list(known)))
        self.name, self.known = name, known


def fill(template: str, variables: Mapping[str, object]) -> str:
    """Fill a template with `variables`. Raise `TemplateError` if it fails or goes past a limit."""
    compiled = compile_template(template)
    pieces, length = [], 0
    with _explained(template, variables):
        for piece in compiled.generate(variables):
            pieces.append(piece)
            if (length := length + len(piece)) > MAX_CHARACTERS:
                raise _LimitError(f"gives more than {MAX_CHARACTERS:,} characters")
    return "".join(pieces)


def evaluate(template: str, variables: Mapping[str, object]) -> Any:
    """Fill a template, but keep the type of one that is a single `{{ expression }}`, which may also be empty."""
    if not (expression := _ONE_EXPRESSION.fullmatch(template)):
        return fill(template, variables)
    compiled = compile_template(f"{{% set value = {expression[1]} %}}")
    with _explained(template, variables):
        text = json.dumps(vars(compiled.make_module(dict(variables)))["value"], default=_as_json, ensure_ascii=False)
        if len(text) > MAX_CHARACTERS:
            raise _LimitError(f"gives more than {MAX_CHARACTERS:,} characters")
    return json.loads(text)


@lru_cache(maxsize=512)
def compile_template(template: str) -> Template:
    """Compile a template. Raise `TemplateError` if it isn't valid Jinja."""
    try:
        return _SANDBOX.compile_limited(template)
    except TemplateSyntaxError as error:
        raise TemplateError(f"Not a valid Jinja template (its line {error.lineno}): {_with_hint(error)}") from error
    except (RecursionError, SyntaxError, MemoryError) as error:  # Python compiles what Jinja makes of it.
        raise TemplateError("The template is nested too deeply. Flatten it.") from error
    except ValueError as error:
        raise TemplateError("The template has a number with thousands of digits. Shorten it.") from error


def as_list(value: object) -> list[Any] | None:
    """Give the items of a list, of a list written as text, or of a mapping (sorted, if its keys are letters)."""
    if isinstance(value, str):
        text = value.strip()
        for parse in (json.loads, _python_list) if text.startswith("[") and text.endswith("]") else ():
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return list(parse(text))
        return None
    if isinstance(value, Mapping):
        is_lettered = all(str(key).upper() in set(ascii_uppercase) for key in value)
        return [value[key] for key in (sorted(value, key=str.upper) if is_lettered else value)]
    return list(value) if isinstance(value, Iterable) else None


class _EmptyValueError(ValueError):
    pass


def _python_list(text: str) -> Any:
    # NumPy prints ['a' 'b'], which Python would read as one string, 'ab'.
    if re.search(r"\0\s*\0", _QUOTED.sub("\0", text)):
        raise ValueError("items are not separated by commas")
    return ast.literal_eval(text)


def _lettered(options: object, label: str = "(A) ") -> str:
    """Write each option on a line. `label` shows how the first one starts, as in "A. "."""
    before, found, after = str(label).rpartition("A")
    if not found:
        raise ValueError(f'`lettered` takes the first label, such as "A. " or "(A) ", not {label!r}')
    listed = as_list(options)
    if listed is None:
        raise TypeError(f'`lettered` takes a list such as ["red", "blue"], not {options!r}')
    if len(listed) > len(ascii_uppercase):
        raise ValueError(f"`lettered` takes at most {len(ascii_uppercase)} options")
    return "\n".join(
        before + letter + after + str(option) for letter, option in zip(ascii_uppercase, listed, strict=False)
    )


def _regex_replace(text: str, pattern: str, replacement: str, count: int = 0) -> str:
    return re.sub(pattern, replacement, text, count=count)


def _refuse_empty(value: Any) -> Any:
    """Jinja would write "None" into the prompt."""
    if value is None:
        raise _EmptyValueError("a value is empty. Fill it in, or allow that with {{ column or '' }}")
    return _measured(value)


def _with_hint(error: TemplateSyntaxError) -> str:
    if unknown := re.match(r"No filter named '(\w+)'", message := str(error.message)):
        near = get_close_matches(unknown[1], _SANDBOX.filters, n=1)
        return f"{message} Did you mean {near[0]!r}?" if near else f"{message} Use one of Jinja's, or `lettered`."
    if "expected token 'end of print statement'" in message:
        return f"{message}. Close each {{{{ with }}}}, and write _ for a space in a column's name."
    return f"{message.rstrip('.')}. Close each {{{{ with }}}}, each {{% with %}}, and each block with its end tag."


def _as_json(value: object) -> list[Any]:
    """Jinja's `map` and `select` give iterators. Going through an undefined name raises its error."""
    if not isinstance(value, Iterable | Undefined):
        raise TypeError(f"it gives a {type(value).__name__}, not a value")
    return list(value)


@contextmanager
def _explained(template: str, variables: Mapping[str, object]) -> Iterator[None]:
    _reset_limits()
    try:
        yield
    except UndefinedError as error:
        name = re.fullmatch(r"'(\w+)' is undefined", str(error))
        raise (UnknownVariableError(name[1], variables) if name else TemplateError(f"{error}.")) from error
    except _EmptyValueError as error:  # Jinja doesn't tell which value it was.
        empty = [key for key in variables if variables[key] is None and re.search(rf"\b{re.escape(key)}\b", template)]
        hint = f" Empty here: {', '.join(empty)}." if empty else ""
        raise TemplateError(f"The template failed: {error}.{hint}") from error
    except _LimitError as error:
        raise TemplateError(f"The template {error}. Look for a loop or a value that keeps growing.") from error
    except RecursionError as error:
        raise TemplateError("The template nests too deeply. Look for a macro that calls itself for ever.") from error
    except Exception as error:  # A template is the user's program, and can raise anything.
        reason = str(error).strip().rstrip(".") or type(error).__name__
        raise TemplateError(f"The template failed: {reason}.") from error


class _LimitError(Exception):
    """A template went past a limit. The message completes "The template ..."."""


class _Sandbox(ImmutableSandboxedEnvironment):
    """A Jinja environment with limits. Call `_reset_limits` before each use of a template."""

    intercepted_binops = frozenset({"+", "*", "%", "**"})

    def __init__(self, filters: Mapping[str, Callable[..., Any]], **options: Any) -> None:
        super().__init__(**options)
        self.filters = {name: _limited_filter(name, function) for name, function in {**self.filters, **filters}.items()}
        self.filters.update(_stepped=partial(map, _step), _measured=_measured, _joined=_joined)
        self.concat = _joined  # type: ignore[method-assign]  # For the output of macros and blocks.
        self.globals["namespace"] = _Namespace

    def make_globals(self, d: Mapping[str, Any] | None) -> dict[str, Any]:
        return {**self.globals, **(d or {})}  # Each use of a template copies them, which is slow for Jinja's ChainMap.

    def compile_limited(self, template: str) -> Template:
        _reset_limits()  # Jinja works out constants while it compiles.
        return self.from_string(_AddLimits().visit(self.parse(template)).set_environment(self))

    def call(self, context: Context, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
        _step(function, MACRO_STEPS if isinstance(function, Macro) else 1)
        scope = {name: keywords.pop(name) for name in ("_loop_vars", "_block_vars") if name in keywords}  # Jinja's own.
        call = partial(super().call, context, function, **scope)
        method = getattr(function, "__wrapped__", function)  # Jinja wraps `str.format`.
        if isinstance(owner := getattr(method, "__self__", None), str | bytes | int):
            return _limited(method.__name__, call, [owner], arguments, keywords)
        return _measured(call(*arguments, **keywords))

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if operator in ("*", "**") and isinstance(left, int) and isinstance(right, int):
            bits = left.bit_length() + right.bit_length() if operator == "*" else (abs(left).bit_length() - 1) * right
            if bits * 0.3 > MAX_DIGITS:
                raise _LimitError(f"builds a number that is too large: the limit is {MAX_DIGITS:,} digits")
            return self.binop_table[operator](left, right)
        return _limited(operator, self.binop_table[operator], [], (left, right), {})


class _AddLimits(NodeTransformer):
    """Covers what Jinja's sandbox has no hook for: loops, `~`, slices, and lists and mappings that are written out."""

    def generic_visit(self, node: nodes.Node, *arguments: Any, **keywords: Any) -> nodes.Node:
        node = super().generic_visit(node)
        if isinstance(node, nodes.For):
            node.iter = _through("_stepped", node.iter)
        elif isinstance(node, nodes.Concat):
            return _through("_joined", nodes.List(node.nodes, lineno=node.lineno))
        is_slice = isinstance(node, nodes.Getitem) and isinstance(node.arg, nodes.Slice)
        is_tuple = isinstance(node, nodes.Tuple) and node.ctx == "load"
        builds_a_value = is_slice or is_tuple or isinstance(node, nodes.List | nodes.Dict)
        return _through("_measured", node) if builds_a_value else node


class _Namespace(Namespace):
    def __repr__(self) -> str:
        return "<Namespace>"  # It can grow after it was measured.


def _reset_limits() -> None:
    """Start counting steps and sizes from 0, for this thread."""
    _STEPS.set(0)
    _TOTAL_SIZE.set(0)


def _measured(value: Any) -> Any:
    """The value, once its size has been counted towards the limits."""
    size = len(value) if type(value) is str else _size(value)
    _TOTAL_SIZE.set(total := _TOTAL_SIZE.get() + size)
    if size > MAX_VALUE_SIZE:
        raise _too_large()
    if total > MAX_TOTAL_SIZE:
        raise _LimitError(f"builds more than {MAX_TOTAL_SIZE:,} characters in all")
    return map(_step, value) if isinstance(value, GeneratorType) else value


def _joined(pieces: Iterable[Any]) -> str:
    return "".join(map(str, _measured(list(pieces))))


def _too_large() -> _LimitError:
    return _LimitError(f"builds a value that is too large: the limit is {MAX_VALUE_SIZE:,} characters")


def _step(item: Any, count: int = 1) -> Any:
    """Counts each call and each turn of a loop, since a template can run for ever and print nothing."""
    _STEPS.set(steps := _STEPS.get() + count)
    if steps > MAX_STEPS:
        raise _LimitError(f"takes more than {MAX_STEPS:,} steps")
    return item


def _through(filter_name: str, node: nodes.Node) -> nodes.Filter:
    return nodes.Filter(node, filter_name, [], [], None, None, lineno=node.lineno)


def _limited_filter(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    first = int(hasattr(function, "jinja_pass_arg"))  # Jinja passes these its context first.

    @wraps(function)
    def limited(*arguments: Any, **keywords: Any) -> Any:
        call = partial(function, *arguments[:first])
        return _limited("%" if name == "format" else name, call, [], arguments[first:], keywords)

    return limited


def _limited(
    name: str, call: Callable[..., Any], owner: list[Any], arguments: Sequence[Any], keywords: Mapping[str, object]
) -> Any:
    if name == "join":  # Its items must be counted first.
        arguments = [list(argument) if hasattr(argument, "__next__") else argument for argument in arguments]
    if _estimate(name, [*owner, *arguments], keywords) > MAX_TOTAL_SIZE:
        raise _too_large()
    return _measured(call(*arguments, **keywords))


def _estimate(name: str, arguments: Sequence[Any], keywords: Mapping[str, object]) -> int:
    """Roughly the most that an operator, filter or method can add to its values. 0 if it can't multiply a size."""
    values: list[Any] = [*arguments, *keywords.values()]
    if name in _TAKE_A_WIDTH:
        return max((abs(value) for value in values[1:] if isinstance(value, int)), default=0) * ITEM_SIZE
    if name == "replace" and len(arguments) > 2:
        text, old, new = (value.decode("latin-1") if isinstance(value, bytes) else str(value) for value in values[:3])
        return text.count(old) * len(new)
    if name == "regex_replace" and len(arguments) > 2:
        text, pattern, new = values[:3]
        spans = (max(end - start for start, end in match.regs) for match in re.finditer(pattern, text))
        sizes = accumulate(len(new) + new.count("\\") * span for span in spans)
        return next((size for size in sizes if size > MAX_TOTAL_SIZE), 0)
    if name in _REPEAT_AN_ARGUMENT and len(values) > 1:
        counts = [value for value in (values if name == "*" else values[1:]) if isinstance(value, int)]
        *_, second, largest = sorted([*map(_size, values), *counts])
        return largest * second
    if name in ("%", "format", "format_map") and isinstance(values[0], str | bytes):
        text, arguments = str(values[0]), values[1:]
        specs = _PRINTF_FIELD.findall(text) if name == "%" else [field[2] or "" for field in Formatter().parse(text)]
        takes_widths = any("*" in spec or "{" in spec for spec in specs)
        widths = re.findall(r"\d+", f"{specs} {arguments if takes_widths else ''}")
        return len(specs) * max([_size(arguments), *map(int, widths)])
    return 0


def _size(value: Any) -> int:
    """In characters. A part that a list holds twice counts twice, as it would be printed."""
    size, unvisited = 0, [value]
    while unvisited and size <= MAX_VALUE_SIZE:
        if isinstance(item := unvisited.pop(), _TEXTS):
            size += len(item)
        elif isinstance(item, int):
            size += item.bit_length() // 3
        elif isinstance(item, range):
            size += ITEM_SIZE * len(item)
        elif isinstance(item, _CONTAINERS):
            size += ITEM_SIZE * len(item)
            unvisited += [*item, *item.values()] if isinstance(item, dict) else item  # type: ignore[arg-type]
    return size


_SANDBOX = _Sandbox(
    {"lettered": _lettered, "regex_replace": _regex_replace},
    undefined=StrictUndefined,
    keep_trailing_newline=True,
    finalize=_refuse_empty,
)
# Both draw unseeded random numbers, so a prompt would differ between a run and its resumption.
del _SANDBOX.filters["random"], _SANDBOX.globals["lipsum"]
