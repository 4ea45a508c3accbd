"""`metric_list`: what is measured on each episode."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from harness.api.errors import unknown_name
from harness.scoring import lm_eval_adapter
from harness.spec.located import Located

QUESTION_METRICS = ("exact_match",)


@dataclass(frozen=True)
class Metric:
    name: str
    higher_is_better: bool
    options: Mapping[str, Any]

    def compare(self, answer: str, targets: Sequence[str]) -> float:
        """The score of a question's answer against the best of the accepted targets."""
        return max(lm_eval_adapter.exact_match(answer, target, self.options) for target in targets)


def build_metrics(spec: Located, available: Collection[str]) -> list[Metric]:
    """The task's metrics, by default all that are `available`. The first is its score."""
    metrics: dict[str, Metric] = {}
    for index, entry in enumerate(spec.data.get("metric_list") or [{"metric": name} for name in available]):
        name, path = entry["metric"], ("metric_list", index)
        if name not in available:
            raise spec.error([*path, "metric"], unknown_name("metric", name, available))
        if name in metrics:
            raise spec.error(path, f"{name} is listed twice. Keep one.")
        options = {key: entry[key] for key in entry.keys() - {"metric", "aggregation", "higher_is_better"}}
        if options and name not in QUESTION_METRICS:
            raise spec.error(path, f"{name} takes no options. Remove {', '.join(sorted(options))}.")
        for pattern in options.get("regexes_to_ignore", []):
            try:
                re.compile(pattern)
            except re.error as error:
                raise spec.error([*path, "regexes_to_ignore"], f"{pattern!r} is not a regex: {error}.") from error
        metrics[name] = Metric(name, entry.get("higher_is_better", True), options)
    return list(metrics.values())
