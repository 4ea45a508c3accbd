"""`metric_list`: what is measured on each episode."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial

from harness.api.errors import unknown_name
from harness.api.registry import METRICS
from harness.spec.located import Located
from harness.spec.parameters import check_parameters


@dataclass(frozen=True)
class Metric:
    name: str
    higher_is_better: bool


@dataclass(frozen=True)
class AnswerMetric(Metric):
    """One that compares the answer to a question with a target."""

    function: Callable[[str, str], float]

    def compare(self, answer: str, targets: Sequence[str]) -> float:
        """Against the target that suits the answer best."""
        best = max if self.higher_is_better else min
        return best(float(self.function(answer, target)) for target in targets)


def question_metrics(spec: Located) -> list[AnswerMetric]:
    metrics = []
    for metric, options in _entries(spec, METRICS.names(), default=["exact_match"]):
        function = METRICS.get(metric.name)
        check_parameters(options, function, leading=2)
        for pattern in options.data.get("regexes_to_ignore", []):
            try:
                re.compile(pattern)
            except re.error as error:
                raise options.error(["regexes_to_ignore"], f"{pattern!r} is not a regex: {error}.") from error
        metrics.append(AnswerMetric(metric.name, metric.higher_is_better, partial(function, **options.data)))
    return metrics


def environment_metrics(spec: Located, available: Collection[str]) -> list[Metric]:
    entries = _entries(spec, available, default=available)
    for metric, options in entries:
        if options.data:
            raise options.error([], f"{metric.name} takes no options. Remove {', '.join(options.data)}.")
    return [metric for metric, _ in entries]


def _entries(spec: Located, available: Collection[str], default: Collection[str]) -> list[tuple[Metric, Located]]:
    """Each metric with its options. The first is the task's score."""
    if "metric_list" not in spec.data:
        return [(Metric(name, higher_is_better=True), Located({}, spec.places)) for name in default]
    entries: dict[str, tuple[Metric, Located]] = {}
    for index, entry in enumerate(spec.data["metric_list"]):
        name, path = entry["metric"], ("metric_list", index)
        if name not in available:
            raise spec.error([*path, "metric"], unknown_name("metric", name, available))
        if name in entries:
            raise spec.error(path, f"{name} is listed twice. Keep one.")
        options = spec.at(*path).without("metric", "aggregation", "higher_is_better")
        entries[name] = (Metric(name, entry.get("higher_is_better", True)), options)
    return list(entries.values())
