"""Compatibility with lm-eval: what harness takes from it, and what a file written for it takes for granted.

lm-eval is slow to import, so it is imported on first use.
"""

import logging
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from harness.api.registry import FILTERS, METRICS
from harness.api.source import Doc
from harness.config.generation import TOKEN_CAP_NAMES
from harness.config.node import ConfigNode
from harness.config.task import TaskConfig, Trait, keys_with
from harness.utils.errors import UsageError

FILTER_NAMES = (
    "format_span",
    "lowercase",
    "majority_vote",
    "map",
    "multi_choice_regex",
    "regex",
    "regex_pos",
    "remove_whitespace",
    "take_first",
    "take_first_k",
    "uppercase",
)
PAIR_AGGREGATIONS = ("bleu", "chrf", "chrf++", "f1", "matthews_corrcoef", "ter")
MEANS = ("mean", "nanmean")
AGGREGATIONS = (*PAIR_AGGREGATIONS, "median", "perplexity", "brier_score")
PAIR_METRICS = {name: name for name in ("bleu", "chrf", "chrf++", "ter", "f1")} | {
    "mcc": "matthews_corrcoef",
    "acc": "mean",
}
"""The metrics that only pass on the pair of target and answer, each with the default aggregation that scores it."""

logger = logging.getLogger(__name__)


def without_nulls(spec: ConfigNode) -> ConfigNode:
    """Drop the keys that are set to null, which is how a file takes back what an included file set."""
    if spec.data.get("custom_dataset"):
        spec = spec.without("dataset_path")  # lm-eval ignores it then.
    return spec.without(*(key for key in keys_with(Trait.NULL_REMOVES) if spec.data.get(key) is None))


def warn_of_differences(config: TaskConfig) -> None:
    """Warn where lm-eval would run the same file differently."""
    spec = config.spec
    if config.gen_prefix:
        problem = (
            "This text is added to the end of the user's message, not to the start of the reply, so a chat model may "
            "repeat it."
        )
        logger.warning(spec.describe(["gen_prefix"], f"{problem} Check that filter_list allows for that."))
    if config.output_type != "generate_until" or not _suits_lm_eval(config):
        return
    given = config.generation_kwargs
    implicit = {}
    if "until" not in given:
        stop = config.fewshot_delimiter.encode("unicode_escape").decode()
        implicit[f'until: ["{stop}"]'] = "until: []"
    if given.keys().isdisjoint(TOKEN_CAP_NAMES):
        implicit["max_gen_toks: 256"] = "max_gen_toks: null"
    if implicit:
        problem = f"lm-eval would assume {' and '.join(implicit)}, and harness doesn't, so scores may differ."
        hint = f"Set the same to match lm-eval, or {' and '.join(implicit.values())} for no limit."
        logger.warning(spec.describe(["generation_kwargs"], f"{problem} {hint}"))


def filter_class(name: str) -> Any:
    """Give the class of one of lm-eval's filters."""
    from lm_eval.filters import get_filter

    return _MultiChoiceRegex if name == "multi_choice_regex" else get_filter(name)


def aggregate(name: str, values: Sequence[Any]) -> float:
    """Apply one of lm-eval's aggregations."""
    import lm_eval.api.metrics  # noqa: F401 (registers them)
    from lm_eval.api.registry import get_aggregation

    return float(get_aggregation(name)(values))


def exact_match(
    answer: str,
    target: str,
    *,
    ignore_case: bool = False,
    ignore_punctuation: bool = False,
    ignore_numbers: bool = False,
    regexes_to_ignore: Sequence[str] | None = None,
) -> float:
    """Give 1 if the answer equals the target, as lm-eval's metric of this name does."""
    has_options = ignore_case or ignore_punctuation or ignore_numbers or regexes_to_ignore
    if not has_options and "\0" not in answer + target:  # lm-eval's arrays drop that sign from the end.
        return float(answer == target)
    from lm_eval.api.metrics import exact_match_fn

    scores = exact_match_fn(
        predictions=[answer],
        references=[target],
        ignore_case=ignore_case,
        ignore_punctuation=ignore_punctuation,
        ignore_numbers=ignore_numbers,
        regexes_to_ignore=regexes_to_ignore,
    )
    return float(scores["exact_match"])


def mean(values: Sequence[float]) -> float:
    """Give lm-eval's mean, so that scores agree to the last digit."""
    from lm_eval.api.metrics import mean

    return float(mean(values))


def mean_stderr(values: Sequence[float]) -> float:
    """Give lm-eval's standard error of the mean."""
    from lm_eval.api.metrics import mean_stderr

    return float(mean_stderr(values))


def sanitize_model_name(name: str) -> str:
    """Make a folder name by lm-eval's rule. It is copied here, since its module takes 0.3 s to import."""
    return re.sub(r'["<>:/|\\?*\[\]]+', "__", name)


class _MultiChoiceRegex:
    """A faster form of lm-eval's filter `multi_choice_regex`.

    The original builds a table of all Unicode in every call, so it is called only where the regex finds nothing.
    """

    def __init__(
        self,
        regex_pattern: str = r"#### (\-?[0-9\.\,]+)",
        group_select: int = 0,
        fallback: str = "[invalid]",
        ignore_case: bool = False,
        ignore_punctuation: bool = False,
        regexes_to_ignore: list[str] | None = None,
    ) -> None:
        from lm_eval.filters.extraction import MultiChoiceRegexFilter, RegexFilter

        self.fallback = fallback
        self._quick = RegexFilter(regex_pattern, group_select, fallback="")
        whole = MultiChoiceRegexFilter(
            regex_pattern, group_select, fallback, ignore_case, ignore_punctuation, regexes_to_ignore
        )
        self._slow = lru_cache(256)(lambda text, choices: whole.apply([[text]], [{"choices": choices}])[0][0])

    def apply(self, resps: Iterable[Iterable[str]], docs: Sequence[Doc]) -> list[list[str]]:
        if not all(isinstance(doc.get("choices"), list) for doc in docs):
            raise UsageError("multi_choice_regex needs a list in a column named choices. Add it with derived_columns.")
        return [
            [self._quick.apply([[text]], [doc])[0][0] or self._slow(text, tuple(doc["choices"])) for text in texts]
            for texts, doc in zip(resps, docs, strict=True)
        ]


def _suits_lm_eval(config: TaskConfig) -> bool:
    """Tell whether the task uses no key, filter or metric that only this harness has."""
    filters = {step["function"] for pipeline in config.filter_list for step in pipeline["filter"]}
    metrics = {entry["metric"] for entry in config.metric_list} - {"exact_match"}
    return (
        config.spec.data.keys().isdisjoint(keys_with(Trait.NOT_LM_EVAL))
        and filters.isdisjoint(FILTERS.names())
        and metrics.isdisjoint(METRICS.names())
    )
