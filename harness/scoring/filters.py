"""`filter_list`: pipelines that turn a question's replies into one answer."""

import inspect
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from harness.api.environment import NO_FILTER
from harness.api.errors import unknown_name
from harness.api.source import Doc
from harness.scoring import lm_eval_adapter
from harness.scoring.choice import read_choice
from harness.spec.located import Located

INVALID = "[invalid]"

_CHOICE = "choice"
_SELECTORS = ("take_first", "take_first_k", "majority_vote")


@dataclass(frozen=True)
class _ChoiceFilter:
    choices: Sequence[str] = ()
    fallback: str = INVALID

    def apply(self, resps: Iterable[Iterable[Any]], docs: Sequence[Doc]) -> list[list[str]]:
        return [[read_choice(str(text), self.choices) or self.fallback for text in texts] for texts in resps]


@dataclass(frozen=True)
class Pipeline:
    name: str
    steps: tuple[Any, ...]
    """Objects with the `apply` of lm-eval's filters."""

    @property
    def gives_letters(self) -> bool:
        return any(isinstance(step, _ChoiceFilter) for step in self.steps)

    def answer(self, texts: Sequence[str], doc: Doc, choices: Sequence[str]) -> str:
        *_, (_, answers) = self._run(texts, doc, choices)
        return str(answers[0])

    def can_read(self, texts: Sequence[str], doc: Doc, choices: Sequence[str]) -> bool:
        """Whether no step had to use its fallback."""
        return not any(
            hasattr(step, "fallback") and step.fallback in answers for step, answers in self._run(texts, doc, choices)
        )

    def _run(self, texts: Sequence[str], doc: Doc, choices: Sequence[str]) -> Iterator[tuple[Any, list[Any]]]:
        answers: list[Any] = list(texts)
        for step in self.steps:
            bound = _ChoiceFilter(choices) if isinstance(step, _ChoiceFilter) else step
            (output,) = bound.apply([answers], [doc])
            # take_first unwraps the list. Wrapping it again lets any step follow it.
            answers = [output] if isinstance(output, str | int | float | None) else list(output)
            yield step, answers


def build_pipelines(spec: Located) -> list[Pipeline]:
    if "filter_list" not in spec.data:
        return [Pipeline(NO_FILTER, (lm_eval_adapter.filter_class("take_first")(),))]
    pipelines: dict[str, Pipeline] = {}
    for index, entry in enumerate(spec.data["filter_list"]):
        if entry["name"] in pipelines:
            raise spec.error(["filter_list", index, "name"], f"Two pipelines are named {entry['name']!r}. Rename one.")
        names = [step["function"] for step in entry["filter"]]
        steps = (_build_step(spec, ("filter_list", index, "filter", step)) for step in range(len(entry["filter"])))
        pipelines[entry["name"]] = Pipeline(entry["name"], tuple(steps))
        if _CHOICE in names and (later := set(names[names.index(_CHOICE) + 1 :]).difference(_SELECTORS)):
            problem = f"{min(later)} would change the letter that is compared with the target. Move it before choice."
            raise spec.error(["filter_list", index, "filter"], problem)
    return list(pipelines.values())


def _build_step(spec: Located, path: tuple[str | int, ...]) -> Any:
    options = dict(spec.at(*path).data)
    name = options.pop("function")
    if name not in (known := (_CHOICE, *lm_eval_adapter.FILTERS)):
        raise spec.error([*path, "function"], unknown_name("filter", name, known))
    if name == _CHOICE and "doc_to_choice" not in spec.data:
        raise spec.error(path, "The choice filter needs the options. Add doc_to_choice.")
    cls = _ChoiceFilter if name == _CHOICE else lm_eval_adapter.filter_class(name)
    accepted = {_CHOICE: [], "take_first_k": ["k"]}.get(name, list(inspect.signature(cls).parameters))
    for key in options.keys() - accepted:
        raise spec.error([*path, key], unknown_name(f"option of {name}", key, accepted))
    if name == "take_first_k" and options.get("k") not in range(1, spec.data.get("repeats", 1) + 1):
        raise spec.error(path, "Set k to a number from 1 to the task's repeats.")
    try:
        return cls(**options)
    except (re.error, TypeError, ValueError, AssertionError) as error:
        raise spec.error(path, f"Wrong options for {name}: {error}.") from error
