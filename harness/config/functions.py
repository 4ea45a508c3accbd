"""`!function`: Python code that a task file names. Reading the file imports none of it."""

import hashlib
import json
import re
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, TypedDict

from harness.config.node import ConfigError, ConfigNode, Issue, KeyPath, texts_in
from harness.config.task import Trait, keys_with
from harness.utils.errors import HarnessError, unknown_name
from harness.utils.hashing import file_digest

TAG = "!function"

_PLACES = re.compile(
    rf"(fewshot_config\.|prompts\..+\.)?({'|'.join(keys_with(Trait.FUNCTION))})"
    r"|fewshot_config\.samples|metric_list\.\d+\.(metric|aggregation)|filter_list\.\d+\.filter\.\d+\.\w+"
    r"|doc_source\.type|environment\.(type|id)"
)
"""The key paths at which a `!function` may stand."""


_MODULE_PREFIX = "_task_code_"
_CALLERS = ("harness", "contextlib", "importlib", "typing")
"""The packages that a traceback passes through on its way to the user's code."""
_MODULES: dict[tuple[Path, int, int], ModuleType] = {}


class Function(str):
    """A `!function` that was read from a task file, and so may run.

    It is saved as the plain text "!function utils.name", which never runs.
    """

    folder: Path

    @classmethod
    def written(cls, name: str, folder: Path) -> "Function":
        """Make the function `name` of a task file in `folder`."""
        function = cls(f"{TAG} {name.strip()}")
        function.folder = folder
        return function

    @property
    def name(self) -> str:
        return self.removeprefix(f"{TAG} ")


class FunctionFile(TypedDict):
    """The name and the digest of the file that defines a function. Both are None for a built-in module."""

    file: str | None
    sha256: str | None


def metric_name(metric: str) -> str:
    """Give the name of a metric. That of a `!function` is without its module."""
    return metric.name.rpartition(".")[2] if isinstance(metric, Function) else metric


def named_functions(value: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, str]]:
    """Find each `!function` under `value`, whether it can run or is only text."""
    return ((keys, text) for keys, text in texts_in(value, path) if text.startswith(f"{TAG} "))


def import_functions(spec: ConfigNode, under: KeyPath = ()) -> dict[str, FunctionFile]:
    """Import every function that a task names, and give the file of each."""
    found: dict[str, FunctionFile] = {}
    issues: list[Issue] = []
    for path, function in named_functions(spec.get(under), under):
        try:
            if not isinstance(function, Function):
                raise spec.error(path, f"{TAG} works only in a task's file, without quotes around it.")
            if not _PLACES.fullmatch(".".join(map(str, path))):
                raise spec.error(path, f"{TAG} is not supported for this key. Give a plain value.")
            load_function(spec, path)
        except ConfigError as error:
            issues += error.issues
        else:
            file = getattr(_module(function), "__file__", None)
            found[function.name] = {"file": file and Path(file).name, "sha256": file and file_digest(Path(file))}
    if issues:
        raise ConfigError(*issues)
    return found


def class_digests(config: Mapping[str, Any]) -> list[str | None]:
    """Give the digests of the files that define the source and the environment, from a task's saved settings."""
    named = named_functions({key: config.get(key) for key in ("doc_source", "environment")})
    files = config.get("functions", {})
    return [files[name]["sha256"] for _, text in named if (name := text.removeprefix(f"{TAG} ")) in files]


def load_function(spec: ConfigNode, path: KeyPath) -> Any:
    """Import the function that is named at `path`."""
    if not isinstance(function := spec.get(path), Function):
        raise spec.error(path, f"Expected {TAG} module.name, without quotes.")
    with errors_at(spec, path):
        module, name = _module(function), function.name.rpartition(".")[2]
    if not callable(loaded := getattr(module, name, None)):
        known = (attribute for attribute, value in vars(module).items() if callable(value))
        raise spec.error(path, unknown_name("function", name, known))
    return loaded


def imported(function: Function) -> Any:
    """Give a function that `import_functions` has checked."""
    return getattr(_module(function), function.name.rpartition(".")[2])


def guarded_function(spec: ConfigNode, path: KeyPath) -> Callable[..., Any]:
    """Import the function at `path`, wrapped so that its exceptions become errors that point there."""
    function: Callable[..., Any] = load_function(spec, path)
    return errors_at(spec, path)(function)


@contextmanager
def errors_at(spec: ConfigNode, path: KeyPath) -> Iterator[None]:
    """Turn an exception from the user's code into an error that points at `path`."""
    try:
        yield
    except HarnessError:
        raise
    except Exception as error:  # It is the user's program, and can raise anything.
        what = f"SyntaxError({error.msg!r})" if isinstance(error, SyntaxError) else repr(error)
        where = f" at {place}" if (place := raised_at(error)) else ""
        hint = _import_hint(error, spec.place(*path).folder)
        raise spec.error(path, f"{spec.get(path)} failed: {what}{where}.{hint}") from error


def _import_hint(error: Exception, folder: Path) -> str:
    if isinstance(error, ModuleNotFoundError) and (folder / f"{error.name}.py").is_file():
        return f" Other files beside the task aren't imported. Merge {error.name}.py in, or add {folder} to PYTHONPATH."
    return ""


def raised_at(error: Exception) -> str | None:
    """Give the last line of the user's file that an exception came through, as `file:line`. None if there is none."""
    if isinstance(error, SyntaxError) and error.filename and Path(error.filename).is_file():
        return f"{error.filename}:{error.lineno}"
    frames = [
        (module, frame.f_code.co_filename, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if (module := frame.f_globals.get("__name__", "")).partition(".")[0] not in _CALLERS
    ]
    # Of an installed module, the user's file is the one that was called, not the libraries that it called in turn.
    own = [frame for frame in frames if frame[0].startswith(_MODULE_PREFIX)]
    own = own or [frame for frame in frames if frame[1] == frames[0][1]]
    return f"{own[-1][1]}:{own[-1][2]}" if own else None


def as_plain(value: Any) -> Any:
    """Convert a function's result to what the samples file will hold: arrays and tuples to lists, NaN to None."""

    def convert(item: Any) -> Any:
        if isinstance(item, Mapping):
            return dict(item)
        if hasattr(item, "tolist"):
            return item.tolist()
        raise TypeError(f"a {type(item).__name__} can't be saved as JSON")

    return json.loads(json.dumps(value, default=convert), parse_constant=lambda name: None if name == "NaN" else name)


def with_functions_of(saved: ConfigNode, named: Mapping[str, object]) -> ConfigNode:
    """Let those functions of `saved` run that the task `named` also has, at the same key."""
    for path, function in named_functions(named):
        if saved.get(path) == function:
            saved = saved.replace(path, function, saved.place(*path))
    return saved


def _module(function: Function) -> ModuleType:
    """Import a function's module. As in lm-eval, a file beside the task comes before an installed module."""
    dotted = function.name.rpartition(".")[0]
    if not dotted:
        raise ImportError(f"Name the module too, as in {TAG} utils.{function.name}")
    path = function.folder / f"{dotted.replace('.', '/')}.py"
    if not path.is_file():
        try:
            return import_module(dotted)
        except ModuleNotFoundError as error:
            raise ImportError(f"{error}. Put {path.name} beside the task, or install what is missing") from error
    status = path.stat()
    if (version := (path, status.st_mtime_ns, status.st_size)) not in _MODULES:
        source = path.read_bytes()
        # Named by its content, or `datasets` would reuse what an earlier version of it had mapped.
        module = ModuleType(f"{_MODULE_PREFIX}{hashlib.sha256(bytes(path) + source).hexdigest()[:16]}")
        module.__file__ = str(path)
        sys.modules[module.__name__] = module
        exec(compile(source, path, "exec"), vars(module))
        _MODULES[version] = module
    return _MODULES[version]
