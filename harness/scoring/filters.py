"""`filter_list`: pipelines that turn a question's replies into one answer."""

import logging
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

from harness.api.environment import NO_FILTER
from harness.api.registry import FILTERS, METRICS
from harness.api.source import Doc
from harness.config import lm_eval_compat
from harness.config.conditions import applies, is_conditional, without_condition
from harness.config.functions import Function, errors_at, load_function
from harness.config.node import ConfigNode, KeyPath
from harness.config.schema import check_parameters
from harness.config.task import TaskConfig
from harness.scoring.choice import Options
from harness.utils.errors import unknown_name

INVALID = "[invalid]"

_CHOICE = "choice"
SELECTORS = ("take_first", "take_first_k", "majority_vote")
"""The steps that pick among the replies, and change none."""
_READERS = {"iou": "span", "mean_relative_accuracy": "number"}
"""The filter that a task without `filter_list` gets, if all its metrics have this one."""

logger = logging.getLogger(__name__)


class Answer(NamedTuple):
    """What a pipeline extracted from the replies to a question."""

    text: str
    output: Any
    """What lm-eval would hand to a function: a list, unless a step such as take_first has unwrapped it."""


@dataclass(frozen=True)
class _CustomStep:
    """A step that runs the task's own code. Its exceptions become errors that point at its place in the file."""

    spec: ConfigNode
    path: KeyPath
    step: Any

    @property
    def fallback(self) -> Any:
        return getattr(self.step, "fallback", INVALID)

    def apply(self, resps: list[Any], docs: list[Doc]) -> list[Any]:
        with errors_at(self.spec, self.path):
            (output,) = self.step.apply(resps, [dict(doc) for doc in docs])
            return [list(output) if isinstance(output, Iterator) else output]


class AnswerFilter(ABC):
    """The base class of the filters that read one kind of answer from each reply."""

    fallback = INVALID

    @abstractmethod
    def read(self, reply: str) -> str | None:
        """The answer as the filter writes it, or None if the reply has none."""

    def apply(self, resps: Iterable[Iterable[Any]], docs: object) -> list[list[str]]:
        read = cache(self.read)  # A reply is also read by itself, as a list of its copies.
        answers = ((read(str(text)) for text in texts) for texts in resps)
        return [[self.fallback if answer is None else answer for answer in found] for found in answers]


class ChoiceFilter:
    """The filter `choice`, which gives the letter of the chosen option.

    An answer is a label (`C`, `(c)`, `Caption C`, `Option 3`), an option's text, or both. If the label and the text
    disagree, the label counts. A bare number is a label only if the prompt numbers the options. "I choose ..." and "the
    best option is ..." also state an answer.

    A reply that states no answer must do one of these:

    - Start with an option, as in "B. Because ..." or "No, ...".
    - Assert one option and then explain it, as in "It is melting. This is evident from ...".
    - Name one label and no other.
    - Assert one option in its last sentence. That sentence must be a conclusion ("Therefore ..."), or agree with the
      rest.

    The filter skips sentences that deny, doubt, only describe an option, or tell how things began. It also skips the
    article "a", letters inside words, and prose that isn't English.

    Unlike lm-eval's filters, it gets the options from `doc_to_choice`, so they needn't be a column.
    """

    fallback = INVALID

    def apply(self, resps: Iterable[Iterable[Any]], options: Options) -> list[list[str]]:
        read = cache(options.read)
        return [[read(str(text)) or self.fallback for text in texts] for texts in resps]


class FilterStep(NamedTuple):
    """One step of a pipeline."""

    name: str
    filter: Any
    """An object with the `apply` of lm-eval's filters."""
    path: KeyPath = ("filter_list",)


@dataclass(frozen=True)
class Pipeline:
    """One entry of `filter_list`: the steps from the replies to an answer. Call `for_row` before reading any."""

    spec: ConfigNode
    name: str
    steps: tuple[FilterStep, ...]

    def for_row(self, doc: Doc) -> "Pipeline":
        """Keep the steps that apply to a document. With none, the answer is the first reply as it is."""
        steps = tuple(step for step in self.steps if applies(self.spec, step.path, doc))
        _check_letter_is_kept(self.spec, steps)
        return replace(self, steps=steps or (_plain_step("take_first"),))

    @property
    def readers(self) -> list[Any]:
        """The filters that change a text, in order."""
        return [step.filter for step in self.steps if step.name not in SELECTORS]

    @property
    def gives_letters(self) -> bool:
        """Whether its answer is an option's letter, and not its text."""
        return any(isinstance(step.filter, ChoiceFilter) for step in self.steps)

    def respell(self, target: str) -> str:
        """Write a target as the pipeline would write the same answer: 3.0 is 3 after the number filter."""
        return str(getattr([None, *self.readers][-1], "respell", str)(target))

    def enclose(self, text: str) -> str:
        """Put a baseline's words where the first step looks for them."""
        return str(getattr(next(iter(self.readers), None), "enclose", str)(text))

    def answer(self, texts: Sequence[str], doc: Doc, options: Options) -> Answer:
        """Run the steps on the text of each repeat's reply."""
        *_, (_, answers, output) = (None, list(texts), list(texts)), *self._run(texts, doc, options)
        return Answer(str(answers[0]) if answers else INVALID, output)

    def can_read(self, texts: Sequence[str], doc: Doc, options: Options) -> bool:
        """Whether no step had to use its fallback."""
        return not any(
            getattr(step, "fallback", INVALID) in answers for step, answers, _ in self._run(texts, doc, options)
        )

    def _run(self, texts: Sequence[str], doc: Doc, options: Options) -> Iterator[tuple[Any, list[Any], Any]]:
        answers: list[Any] = list(texts)
        output: Any = answers
        for _, step, _ in self.steps:
            given = output if isinstance(step, _CustomStep) else answers
            (output,) = step.apply([given], options if isinstance(step, ChoiceFilter) else [doc])
            if isinstance(output, str | Mapping) or not isinstance(output, Iterable):
                answers = [output]  # take_first unwraps the list. Wrapping it again lets any step follow it.
            else:
                answers = output = list(output)
            yield step, answers, output


def build_pipelines(config: TaskConfig) -> list[Pipeline]:
    """Build the pipelines of `filter_list`. Without that key, the answer is the first reply as it is."""
    spec = config.spec
    if not config.filter_list:
        return [Pipeline(spec, NO_FILTER, tuple(map(_plain_step, [*_implied_reader(config), "take_first"])))]
    pipelines: dict[str, Pipeline] = {}
    for index, entry in enumerate(config.filter_list):
        if entry["name"] in pipelines:
            raise spec.error(["filter_list", index, "name"], f"Two pipelines are named {entry['name']!r}. Rename one.")
        paths = [("filter_list", index, "filter", number) for number in range(len(entry["filter"]))]
        steps = tuple(FilterStep(spec.get((*path, "function")), build_step(config, path), path) for path in paths)
        _check_letter_is_kept(spec, [step for step in steps if not is_conditional(spec.get(step.path))])
        pipelines[entry["name"]] = Pipeline(spec, entry["name"], steps)
    return list(pipelines.values())


def _implied_reader(config: TaskConfig) -> list[str]:
    ours = {metric: reader for metric, reader in _READERS.items() if metric not in METRICS.replaced}
    readers = {ours.get(entry["metric"], "") for entry in config.metric_list if config.process_results is None}
    return list(filter(None, readers)) if len(readers) == 1 else []


def _plain_step(name: str) -> FilterStep:
    return FilterStep(name, _filter_class(name)())


def _filter_class(name: str) -> Any:
    return lm_eval_compat.filter_class(name) if name in lm_eval_compat.FILTER_NAMES else FILTERS.get(name)


def _check_letter_is_kept(spec: ConfigNode, steps: Sequence[FilterStep]) -> None:
    names = [step.name for step in steps]
    if _CHOICE in names and (later := set(names[names.index(_CHOICE) + 1 :]).difference(SELECTORS)):
        problem = f"{min(later)} would change the letter that is compared with the target."
        hint = "Move it before choice, or skip it for these documents with `when`."
        raise spec.error(steps[0].path[:-1], f"{problem} {hint}")


def warn_if_letters_are_not_read(config: TaskConfig, pipelines: Sequence[Pipeline]) -> None:
    """Warn if the prompt shows lettered options, but no filter reads a letter."""
    reads_letters = any(step.name in (_CHOICE, "letters") for step in pipelines[0].steps)
    if config.doc_to_choice is not None and "lettered" in config.doc_to_text and not reads_letters:
        problem = "The options have letters, but replies are compared with their text. Add the choice filter."
        logger.warning(config.spec.describe(["doc_to_choice"], problem))


def build_step(config: TaskConfig, path: KeyPath) -> Any:
    """Build the one step of a pipeline that is at `path`."""
    spec = config.spec
    options = dict(without_condition(spec.at(*path)).data)
    name = options.pop("function")
    functions = {key: (*path, key) for key, value in spec.at(*path).data.items() if isinstance(value, Function)}
    if functions or name == "custom":
        return _build_custom_step(spec, path, functions)
    if name not in (known := (*lm_eval_compat.FILTER_NAMES, *FILTERS.names())):
        raise spec.error([*path, "function"], unknown_name("filter", name, known))
    if name == _CHOICE and config.doc_to_choice is None:
        raise spec.error(path, "The choice filter needs the options. Add doc_to_choice.")
    cls = _filter_class(name)
    check_parameters(without_condition(spec.at(*path)).without("function"), cls)
    if name == "take_first_k" and options.get("k") not in range(1, config.repeats + 1):
        raise spec.error(path, "Set k to a number from 1 to the task's repeats.")
    try:
        return cls(**options)
    except (re.error, TypeError, ValueError, AssertionError) as error:
        raise spec.error(path, f"Wrong options for {name}: {error}.") from error


def _build_custom_step(spec: ConfigNode, path: KeyPath, functions: Mapping[str, KeyPath]) -> _CustomStep:
    """`function: !function utils.MyFilter`, or `function: custom` with `filter_fn: !function utils.my_filter`."""
    loaded = {key: load_function(spec, place) for key, place in functions.items()}
    options = without_condition(spec.at(*path)).data | loaded
    cls = options.pop("function")
    if "function" not in functions and (cls != "custom" or "filter_fn" not in functions):
        raise spec.error(path, "Write `function: custom` with `filter_fn: !function module.name`.")
    error_path = functions.get("function") or functions["filter_fn"]
    with errors_at(spec, error_path):
        return _CustomStep(spec, error_path, (cls if callable(cls) else lm_eval_compat.filter_class(cls))(**options))
