"""Why the oracle missed a full score on a question: no reply can get one, or it only lacks the right wording."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

from harness.api.environment import Environment, Score
from harness.api.registry import FILTERS, METRICS
from harness.config.node import Issue
from harness.scoring.filters import SELECTORS, FilterStep, Pipeline
from harness.scoring.metric_list import MetricEntry
from harness.scoring.numbers import NumberFilter
from harness.task.question import QuestionEnvironment

_PLAIN_FILTERS = ("lowercase", "uppercase", "remove_whitespace", *SELECTORS)
_LENIENT_OPTIONS = ("regexes_to_ignore", "ignore_punctuation", "ignore_numbers")
_WHOLE_GROUP = re.compile(r"[^()]*|\((?!\?)[^()]*\)")


class Miss(NamedTuple):
    """A metric on which the oracle's answer to a question fell short."""

    issue: Issue
    is_certain: bool
    """Whether no reply at all could get the full score."""


def oracle_misses(question: Environment, score: Score) -> Iterator[Miss]:
    """Explain `score`, which the oracle got under the first pipeline."""
    if not isinstance(question, QuestionEnvironment):
        return
    config = question.prompt.fields.config
    key = "filter_list" if config.filter_list else "doc_to_target"
    higher_is_better = {metric.name: metric.higher_is_better for metric in question.scorer.metrics}
    for index, entry in enumerate(question.scorer.entries):
        value = score.metrics.get(entry.name)
        is_bounded = entry.metric in METRICS.built_in and not question.scorer.ignores_targets
        if not higher_is_better[entry.name] or value is None or (value == 1 if is_bounded else value):
            continue
        problem = f"The target {score.target!r} is changed by the filters: given as a reply, it is read as"
        problem += f" {score.extracted!r}."
        if question.scorer.region is not None and index == 0:
            problem = f"No point of the picture is in the target {score.target!r}, so no reply can score. Check it"
            yield Miss(config.spec.issue(["doc_to_target"], f"{problem} and the metric's settings."), True)
        elif is_bounded and not _may_be_reached(question, entry):
            hint = "Correct the target, or use a filter and a metric for this kind of answer: see docs/scoring.md."
            yield Miss(config.spec.issue([key], f"{problem} No reply can get 1 on {entry.name}. {hint}"), True)
        elif index == 0:
            hint = "Check that the filters keep a right answer, and that the metric accepts it."
            yield Miss(config.spec.issue([key], f"{problem} {hint}"), False)


def _may_be_reached(question: QuestionEnvironment, entry: MetricEntry) -> bool:
    """Try each way to write the target on the pipeline's last steps. The earlier ones may give any text."""
    pipeline = question.pipelines[0]
    is_lenient = any(entry.options.data.get(option) for option in _LENIENT_OPTIONS)
    if pipeline.gives_letters or is_lenient or question.scorer.region is not None:
        return True
    known = takewhile(lambda step: _has_known_answers(pipeline, step), reversed(pipeline.steps))
    ending = replace(pipeline, steps=tuple(step for step in known if step.name not in SELECTORS)[::-1])
    spellings = (
        spelling
        for target in question.accepted_answers(entry.metric)
        for spelling in (target, target.lower(), target.upper(), NumberFilter().respell(target))
    )
    return any(question.values_of(ending.enclose(text), ending)[entry.name] == 1 for text in spellings)


def _has_known_answers(pipeline: Pipeline, step: FilterStep) -> bool:
    """Whether a step passes on unchanged any answer that it can give. A regex does if it needs no words around it."""
    if step.name == "regex":
        pattern = pipeline.spec.get((*step.path, "regex_pattern"))
        return isinstance(pattern, str) and bool(_WHOLE_GROUP.fullmatch(pattern))
    return step.name in _PLAIN_FILTERS or step.name in FILTERS.built_in
