"""All that harness takes from lm-eval. It is imported on first use."""

from collections.abc import Sequence
from typing import Any

FILTERS = (
    "format_span",
    "lowercase",
    "majority_vote",
    "map",
    "regex",
    "regex_pos",
    "remove_whitespace",
    "take_first",
    "take_first_k",
    "uppercase",
)


def filter_class(name: str) -> Any:
    from lm_eval.filters import get_filter

    return get_filter(name)


def exact_match(
    answer: str,
    target: str,
    *,
    ignore_case: bool = False,
    ignore_punctuation: bool = False,
    ignore_numbers: bool = False,
    regexes_to_ignore: Sequence[str] | None = None,
) -> float:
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
    from lm_eval.api.metrics import mean

    return float(mean(values))


def mean_stderr(values: Sequence[float]) -> float:
    from lm_eval.api.metrics import mean_stderr

    return float(mean_stderr(values))


def sanitize_model_name(name: str) -> str:
    from lm_eval.utils import sanitize_model_name

    return str(sanitize_model_name(name))
