"""A question that is answered by the probabilities of given texts: `output_type: multiple_choice` or `loglikelihood`.

One request holds all the options, so a model reads the prompt and its media once. The reply's text is a JSON list with
`[log-likelihood, is_greedy]` for each, so it is journaled, saved and scored again like any other.
"""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from random import Random
from types import MappingProxyType
from typing import Any

from harness.api.environment import Environment, Outcome, Score, Turn, Verdict
from harness.api.messages import Continuations, Reply
from harness.api.source import Doc
from harness.config.fewshot import example_config
from harness.config.fields import Fields
from harness.config.node import ConfigError, ConfigNode, Issue
from harness.config.task import TaskConfig
from harness.scoring.filters import INVALID
from harness.scoring.likelihoods import Likelihoods, LikelihoodScorer
from harness.scoring.sample_scores import ChoiceDetails
from harness.task.prompt import QuestionPrompt
from harness.utils.errors import SampleError

NO_GENERATION: Mapping[str, Any] = MappingProxyType({"max_gen_toks": None, "until": [], "do_sample": False})
"""The `generation_kwargs` of these requests. No flag or preset changes them, so none makes a run ask again."""

_CERTAIN, _UNLIKELY = (0.0, True), (math.log(1e-6), False)
"""What a baseline gives the text that it picks, and the others."""
_CONTEXT = "option as context"
"""The column that a document gets when one of its options stands in for its text."""


@dataclass(frozen=True, kw_only=True)
class ContinuationTurn(Turn):
    """A turn that asks for the log-likelihoods of texts, in place of a reply."""

    continuations: Continuations


@dataclass
class ContinuationEnvironment(Environment):
    """Asks how likely each option, or the target, is to follow the prompt."""

    prompt: QuestionPrompt
    scorer: LikelihoodScorer

    def reset(self, doc: Doc, seed: int) -> None:
        fields = self.prompt.fields
        self._doc, self._options = doc, fields.choices(doc)
        self._accepted: Sequence[int] = []
        self._found: Likelihoods | None = None
        self._is_answered = False
        delimiter = fields.config.target_delimiter
        if fields.config.output_type == "loglikelihood":
            self._target = _only_target(fields, doc)
            self._turns = [_turn(self.prompt, doc, [self._target], "")]  # lm-eval puts no delimiter here.
            return
        if not self._options:
            raise fields.config.spec.error(["doc_to_choice"], "The document has no options. Add some, or remove it.")
        if (index := _context_index(fields, doc)) is not None:
            self._accepted, prompt = [index], _with_options_as_contexts(self.prompt)
            self._turns = [
                _turn(prompt, {**doc, _CONTEXT: option}, [_only_target(fields, doc)], delimiter, f"option {number}")
                for number, option in enumerate(self._options)
            ]
        else:
            if self.scorer.process_results is None:
                self._accepted = fields.target_indices(doc, self._options)
            self._turns = [_turn(self.prompt, doc, self._options, delimiter)]
        self._target = ", ".join(self._options[index] for index in self._accepted)

    def turns(self) -> Sequence[Turn]:
        return [] if self._is_answered else self._turns

    def step(self, replies: Sequence[Reply]) -> Sequence[Verdict]:
        self._is_answered = True
        if not any(reply.truncated for reply in replies):  # That is how a refusal comes, if it counts as wrong.
            self._found = [pair for pairs in map(_read, self._turns, replies) for pair in pairs]
        return ["truncated" if reply.truncated else "ok" for reply in replies]

    def outcome(self) -> Outcome:
        found, options, accepted = self._found, self._options, self._accepted
        metrics = self.scorer.score(self._doc, found, options, accepted) if found else self.scorer.score_refusal()
        chosen = self.scorer.chosen(found, options) if found and options else None
        extracted = options[chosen] if chosen is not None else json.dumps(found[0]) if found else INVALID
        return Outcome(
            scores=[Score(metrics=metrics, target=self._target, extracted=extracted)],
            chance=self.scorer.chance(options, accepted),
            details=dict(ChoiceDetails(choices=options, accepted=accepted, chosen=chosen)) if accepted else {},
        )

    def oracle_reply(self, turn: Turn) -> str:
        return self._pick(turn, self._accepted[0] if self._accepted else 0)

    def random_reply(self, turn: Turn, rng: Random) -> str:
        """Pick a random option. A lone target gets a probability of one in a million."""
        if len(self._turns) > 1:  # Each option has a turn and a seed of its own, so the highest draw wins.
            return Reply.from_loglikelihoods([(-(10 ** rng.uniform(-100, 0)), False)]).text  # Whatever its length.
        return self._pick(turn, rng.randrange(len(self._options)) if self._options else None)

    def _pick(self, turn: Turn, index: int | None) -> str:
        """Make the reply to `turn` by which the option at `index` is certain."""
        branches = [own.branch for own in self._turns for _ in own.continuations.texts]
        places = (place for place, branch in enumerate(branches) if branch == turn.branch)
        return Reply.from_loglikelihoods(_CERTAIN if place == index else _UNLIKELY for place in places).text


def check_keys(spec: ConfigNode) -> None:
    """Raise `ConfigError` for the keys that a task of these output types lacks, or can't have."""
    if issues := list(_key_issues(spec)):
        raise ConfigError(*issues)


def _key_issues(spec: ConfigNode) -> Iterator[Issue]:
    output_type, has_options = spec.data["output_type"], "doc_to_choice" in spec.data
    if "environment" in spec.data:
        yield spec.issue(["output_type"], "An environment needs generated text. Remove this key.")
    elif output_type == "multiple_choice" and not has_options:
        yield spec.issue(["output_type"], "multiple_choice ranks the options of doc_to_choice. Add that key.")
    elif output_type == "loglikelihood" and has_options:
        yield spec.issue(["doc_to_choice"], "Only the target is scored. Remove this, or use multiple_choice.")
    for path in (("filter_list",), ("judge",), ("submission",), ("repeats",), ("choices", "rotate")):
        if spec.get(path) and (path, spec.get(path)) != (("repeats",), 1):
            problem = f"With output_type: {output_type}, the model writes no reply."
            yield spec.issue(path, f"{problem} Remove this, or use generate_until.")


def _turn(
    prompt: QuestionPrompt, doc: Doc, texts: Sequence[str], delimiter: str, branch: str = "main"
) -> ContinuationTurn:
    continuations = Continuations(tuple(delimiter + text for text in texts), delimiter)
    messages = (*prompt.system(doc), prompt.message(doc, 0))
    return ContinuationTurn(messages=messages, branch=branch, continuations=continuations)


def _only_target(fields: Fields, doc: Doc) -> str:
    target, *others = fields.written_targets(doc)
    if others:
        raise fields.config.spec.error(["doc_to_target"], "Expected one text to score, not a list.")
    return target


def _context_index(fields: Fields, doc: Doc) -> int | None:
    """Give the right option's index if the document has lm-eval's multiple-input form, as Winogrande's do.

    There `doc_to_text` gives that index, each option is a context, and the target is the text that follows them all.
    """
    text, options = fields.question(doc), fields.choices(doc)
    if text not in map(str, range(len(options))) or isinstance(doc.get(fields.config.doc_to_text), str):
        return None
    with suppress(ConfigError):
        fields.target_indices(doc, options)
        return None  # An ordinary question that happens to be a number.
    return int(text)


def _with_options_as_contexts(prompt: QuestionPrompt) -> QuestionPrompt:
    """Give the prompt that shows the column `_CONTEXT` as the text. An example has its right option there."""
    config = prompt.fields.config
    shown = Fields(example_config(config))
    examples = []
    for doc in prompt.examples:
        if (index := _context_index(shown, doc)) is None:
            raise config.spec.error(
                ["doc_to_text"],
                "This key gives an option's index for a question, but not for a few-shot example. Give an index "
                "for both.",
            )
        examples.append({**doc, _CONTEXT: shown.choices(doc)[index]})
    own = {key: value for key, value in config.fewshot_config.items() if key not in ("doc_to_text", "doc_to_choice")}
    spec = config.spec.without("doc_to_choice", "choices")
    for key, value in {"doc_to_text": _CONTEXT, "fewshot_config": own, "description": config.description}.items():
        spec = spec.replace((key,), value, spec.place(key))
    return replace(prompt, fields=Fields(TaskConfig.from_spec(spec)), examples=examples)


def _read(turn: ContinuationTurn, reply: Reply) -> Likelihoods:
    count = len(turn.continuations.texts)
    with suppress(ValueError, TypeError, OverflowError, RecursionError):
        found = [(float(value), bool(is_greedy)) for value, is_greedy in json.loads(reply.text)]
        if len(found) == count and all(math.isfinite(value) for value, _ in found):
            return found
    raise SampleError(
        f"Expected {count} finite log-likelihoods from Reply.from_loglikelihoods, not {reply.text!r:.200}."
    )
