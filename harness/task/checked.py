"""Stand-ins for a user's source and environment, which check what each method gives.

A wrong result or an exception becomes an error that names the task's key, and the file and line of the code.
"""

import json
import math
import reprlib
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from numbers import Real
from os import PathLike
from pathlib import Path
from random import Random
from typing import Any, ClassVar, get_args

from harness.api.environment import Environment, Outcome, Score, Turn, Verdict
from harness.api.messages import Image, Message, Reply, as_part
from harness.api.source import Doc, Source
from harness.config.functions import as_plain, errors_at, raised_at
from harness.config.node import ConfigError, ConfigNode
from harness.scoring.metrics import Metric
from harness.utils.errors import NoOracleError, UsageError

MOST_STEPS = 5000
"""An episode that goes on for longer is taken to be endless."""

_ROLES = ("system", "user", "assistant")


class _Checked:
    _base: ClassVar[type]
    _key: ClassVar[str]
    _first_parameter: ClassVar[str]

    def __init__(self, spec: ConfigNode, create: Callable[[], object]) -> None:
        self._spec, self._path = spec, (self._key, "type")
        self._built: Any = self._guarded(create, "__init__")()

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """The user's own code, such as a source's `check`, may test an environment with `isinstance`."""
        cls: type = self._built.__class__
        return cls

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name == "_built":  # `copy` asks for some before `_built` is set.
            raise AttributeError(name)
        member = getattr(self._built, name)
        return self._guarded(member, name) if name in vars(self._base) and callable(member) else member

    def error(self, method: str, problem: str) -> ConfigError:
        """Make an error about a method, with the place where it is defined."""
        code = getattr(getattr(self._built, method, None), "__code__", None)
        place = f"{code.co_filename}:{code.co_firstlineno}: " if code else ""
        return self._spec.error(self._path, f"{place}{problem}")

    def _call(self, method: str, *arguments: object) -> Any:
        return self._guarded(lambda: getattr(self._built, method)(*arguments), method)()

    def _wrong(self, method: str, expected: str, found: object) -> ConfigError:
        return self.error(method, f"`{method}` must give {expected}, not {reprlib.repr(found)}.")

    def _guarded(self, call: Callable[..., Any], method: str) -> Callable[..., Any]:
        @wraps(call)
        def guarded(*arguments: object, **keywords: object) -> object:
            with errors_at(self._spec, self._path):
                try:
                    return call(*arguments, **keywords)
                except NoOracleError:
                    raise
                except UsageError as error:
                    if isinstance(error, ConfigError):
                        raise
                    raise self._spec.error([self._key], str(error)) from error
                except (NotImplementedError, TypeError) as error:
                    if raised_at(error):
                        raise
                    raise self._undefined(method, error) from error

        return guarded

    def _undefined(self, method: str, error: Exception) -> ConfigError:
        """The user's code never ran, so the method is missing or has other parameters."""
        parameters = f"self, {self._first_parameter}"
        if code := getattr(vars(self._base).get(method) if method != "__init__" else None, "__code__", None):
            parameters = ", ".join(code.co_varnames[: code.co_argcount])
        reason = f"{error}".rstrip(".") + ". " if str(error) else ""
        return self._spec.error(self._path, f"{reason}Its class must define `{method}({parameters})`.")


class CheckedSource(_Checked):
    """A source whose documents come as they will be saved, with lists for tuples and arrays."""

    _base, _key, _first_parameter = Source, "doc_source", "folder"

    def __len__(self) -> int:
        size: int = self._guarded(lambda: len(self._built), "__len__")()
        return size

    def doc(self, index: int) -> Doc:
        if not isinstance(doc := self._call("doc", index), Mapping):
            raise self._wrong("doc", "a dict", doc)
        try:
            plain: Doc = as_plain(doc)
        except (TypeError, ValueError) as error:
            raise self.error("doc", f"`doc` must give plain data, but {error}.") from error
        return plain

    def locate(self, doc: Doc, value: Any) -> Path:
        if isinstance(found := self._call("locate", doc, value), str | PathLike):
            return Path(found)
        try:
            part = as_part(found)
        except (TypeError, ValueError):
            part = None
        if not isinstance(part, Image):
            raise self._wrong("locate", "a file's path, a Pillow image or an array of pixels", found)
        return part.path


class CheckedEnvironment(_Checked):
    """An environment that is held to what `Environment` asks of each method."""

    _base, _key, _first_parameter = Environment, "environment", "context"

    def __init__(self, spec: ConfigNode, create: Callable[[], object], metrics: Sequence[Metric]) -> None:
        super().__init__(spec, create)
        self._metrics = metrics

    def reset(self, doc: Doc, seed: int) -> None:
        self._doc, self._doc_before = doc, repr(doc)
        self._places: list[tuple[object, ...]] = []
        self._answered: set[tuple[object, ...]] = set()
        self._steps = 0
        self._call("reset", doc, seed)

    def turns(self) -> Sequence[Turn]:
        if not _is_list_of(turns := self._call("turns"), Turn):
            raise self._wrong("turns", "a list of Turn, which is empty once the episode is over", turns)
        for turn in turns:
            if not (_is_list_of(turn.messages, Message) and turn.messages):
                raise self._wrong("turns", "each Turn a list of Message", turn.messages)
            if roles := [message.role for message in turn.messages if message.role not in _ROLES]:
                raise self._wrong("turns", f"each Message one of the roles {', '.join(_ROLES)}", roles[0])
            if turn.guest is not None and turn.guest not in self._built.other_models:
                raise self._wrong("turns", "a `guest` that is one of `other_models`", turn.guest)
            if not _is_json([turn.seat, turn.step, turn.branch, turn.retry, turn.repeat, turn.actions]):
                raise self.error("turns", "A Turn's seat, step and actions must be plain str and int values.")
        self._places = [(turn.seat, turn.step, turn.branch, turn.retry, turn.repeat) for turn in turns]
        if len(set(self._places) - self._answered) < len(turns):
            problem = "Two turns have the same seat and step, so their saved replies can't be told apart."
            raise self.error("turns", f"{problem} Count the steps, and pass Turn(step=...).")
        if turns and self._steps >= MOST_STEPS:
            problem = f"The episode hasn't ended after {MOST_STEPS:,} steps."
            raise self.error("turns", f"{problem} Give [] after a limit on steps that counts bad replies too.")
        checked: Sequence[Turn] = turns
        return checked

    def step(self, replies: Sequence[Reply]) -> Sequence[Verdict]:
        verdicts: Sequence[Verdict] = self._call("step", replies)
        if not (_is_list_of(verdicts, str) and len(verdicts) == len(replies)):
            expected = f"a list with one verdict for each reply ({', '.join(get_args(Verdict)[:-1])})"
            raise self._wrong("step", expected, verdicts)
        self._answered.update(self._places)
        self._steps += 1
        return verdicts

    def outcome(self) -> Outcome:
        outcome = self._call("outcome")
        if not (isinstance(outcome, Outcome) and _is_list_of(outcome.scores, Score) and outcome.scores):
            raise self._wrong("outcome", "Outcome(scores=[Score(metrics={...})])", outcome)
        for score in outcome.scores:
            self._check_metrics(score.metrics)
        for name, value in (("chance", outcome.chance), ("naive", outcome.naive)):
            if value is not None and not (_is_number(value) and _is_json(value)):
                raise self._wrong("outcome", f"`{name}` as a finite float or None", value)
        for saved in (outcome.details, *(score.extracted for score in outcome.scores)):
            if not _is_json(dict(saved) if isinstance(saved, Mapping) else saved):
                raise self._wrong("outcome", "details that can be saved as JSON", saved)
        if repr(self._doc) != self._doc_before:
            raise self.error("reset", "The episode changed its document, which is saved. Work on a copy.")
        return outcome

    def oracle_reply(self, turn: Turn) -> str:
        return self._reply("oracle_reply", turn)

    def random_reply(self, turn: Turn, rng: Random) -> str:
        return self._reply("random_reply", turn, rng)

    def _check_metrics(self, values: object) -> None:
        if not isinstance(values, Mapping):
            raise self._wrong("outcome", "its metrics as a dict", values)
        for metric in self._metrics:
            value = values.get(metric.name)
            if not (_is_number(value) or metric.aggregation or (metric.is_optional and value is None)):
                raise self._wrong("outcome", f"the metric {metric.name!r} as a finite float", value)

    def _reply(self, method: str, *arguments: object) -> str:
        if not isinstance(reply := self._call(method, *arguments), str):
            raise self._wrong(method, "the text of a reply", reply)
        return reply


def _is_list_of(items: object, item_type: type) -> bool:
    return isinstance(items, list | tuple) and all(isinstance(item, item_type) for item in items)


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and math.isfinite(value)


def _is_json(value: object) -> bool:
    try:
        json.dumps(value)
    except (TypeError, ValueError):
        return False
    return True
