"""`when`: which filter steps and metrics apply to a document, and so what form its target has."""

import json
from collections.abc import Mapping
from typing import Any, Literal

from harness.api.registry import FILTERS, METRICS
from harness.api.source import Doc
from harness.config.functions import Function, metric_name
from harness.config.lm_eval_compat import FILTER_NAMES
from harness.config.node import ConfigNode, KeyPath
from harness.config.task import TaskConfig, is_over_repeats
from harness.config.templates import TemplateError, as_list, evaluate

TargetForm = Literal["answers", "answers_as_text", "whole", "whole_or_several"]
"""What a list in a target means.

- `answers`: it holds the accepted answers.
- `answers_as_text`: likewise, even if a column has the list as text, as in "['a', 'b']".
- `whole`: it is one answer.
- `whole_or_several`: it is one answer, such as a span. A list of lists holds the accepted answers.
"""

_METRIC_FORMS: dict[str, TargetForm] = {
    "anls": "answers_as_text",
    "iou": "whole_or_several",
    "json_match": "whole",
    "open_match": "answers_as_text",
    "point_in_box": "whole_or_several",
}
_LIST_FILTERS = ("letters", "span")


def is_conditional(step: Mapping[str, object]) -> bool:
    """Tell whether a filter step or a metric has a condition. A user's own may have an option called `when`."""
    if "when" not in step:
        return False
    name = step.get("function", step.get("metric"))
    ours = {*FILTER_NAMES, *FILTERS.built_in, *METRICS.built_in} - {"custom", *FILTERS.replaced, *METRICS.replaced}
    return "{{" in str(step["when"]) or (name in ours and not isinstance(name, Function))


def without_condition(step: ConfigNode) -> ConfigNode:
    """Give the other settings of a filter step or a metric."""
    return step.without("when") if is_conditional(step.data) else step


def applies(spec: ConfigNode, path: KeyPath, doc: Doc) -> bool:
    """Tell whether the filter step or the metric at `path` applies to a document. One without `when` always does."""
    if (condition := spec.get(place := (*path, "when"))) is None or not is_conditional(spec.get(path)):
        return True
    try:
        verdict = evaluate(condition, doc)
    except TemplateError as error:
        raise spec.error(place, str(error)) from error
    if not isinstance(verdict, bool):
        raise spec.error(
            place, "This condition must give true or false. Use a comparison, as in \"{{ kind == 'count' }}\"."
        )
    return verdict


def has_conditions(config: TaskConfig) -> bool:
    """Tell whether any filter step or metric has `when`."""
    steps = (step for pipeline in config.filter_list for step in pipeline["filter"])
    return any(map(is_conditional, [*steps, *config.metric_list]))


def may_be_open(config: TaskConfig, doc: Doc) -> bool:
    """Tell whether a document may lack options in a task that has them: `when` keeps it from the choice filter."""
    return has_conditions(config) and config.output_type == "generate_until" and not uses_filter(config, doc, "choice")


def uses_filter(config: TaskConfig, doc: Doc, *names: str) -> bool:
    """Tell whether one of these filters reads the document's replies in the first pipeline."""
    return any(
        step["function"] in set(names) - FILTERS.replaced
        and applies(config.spec, ("filter_list", 0, "filter", index), doc)
        for pipeline in config.filter_list[:1]
        for index, step in enumerate(pipeline["filter"])
    )


def target_forms(config: TaskConfig, doc: Doc) -> dict[str, TargetForm]:
    """Give the form in which each metric of a document takes its target, by `metric`. The first is the main one."""
    default: TargetForm = "whole_or_several" if uses_filter(config, doc, *_LIST_FILTERS) else "answers"
    forms = {}
    for index, entry in enumerate(config.metric_list):
        metric = entry["metric"]
        name = metric_name(metric)
        is_ours = name == "json_match" or not (
            isinstance(metric, Function) or config.process_results or name in METRICS.replaced
        )
        if not is_over_repeats(metric) and applies(config.spec, ("metric_list", index), doc):
            forms[metric] = _METRIC_FORMS.get(name, default) if is_ours else default
    return forms or {"exact_match": default}


def split_target(value: object, form: TargetForm) -> list[Any] | None:
    """Give the accepted answers in a target, or None if the usual rule for lists holds."""
    if value is None or form == "answers":
        return None
    items = as_list(value) if form != "whole" and not isinstance(value, Mapping) else None
    if form == "answers_as_text":
        return items if items and all(isinstance(item, str) for item in items) else None
    answers = items if items and all(isinstance(item, list | tuple) for item in items) else [value]
    return [answer if isinstance(answer, str) else json.dumps(answer, ensure_ascii=False) for answer in answers]
