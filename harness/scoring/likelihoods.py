"""The metrics of `output_type: multiple_choice` and `loglikelihood`, as lm-eval defines them."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from harness.api.source import Doc
from harness.config.functions import Function, as_plain, errors_at, guarded_function
from harness.config.lm_eval_compat import MEANS
from harness.config.node import ConfigNode
from harness.config.task import TaskConfig
from harness.scoring.metrics import Metric, environment_metrics
from harness.utils.errors import SampleError, unknown_name

Likelihoods = Sequence[tuple[float, bool]]
"""For each continuation: its log-likelihood, and whether greedy decoding would write it."""

_LENGTHS: Mapping[str, Callable[[str], int]] = {
    "acc": lambda option: 1,
    "acc_norm": len,
    "acc_bytes": lambda option: len(option.encode(errors="replace")),
}
"""What each accuracy divides an option's log-likelihood by."""
_METRICS = {
    "multiple_choice": ("acc", "acc_norm", "acc_bytes", "exact_match", "f1", "mcc", "brier_score"),
    "loglikelihood": ("perplexity", "acc"),
}
"""The first two are those of a task without a `metric_list`."""
_DEFAULTS: Mapping[str, Mapping[str, object]] = {
    "perplexity": {"aggregation": "perplexity", "higher_is_better": False},
    "brier_score": {"aggregation": "brier_score", "higher_is_better": False},
    "f1": {"aggregation": "f1", "higher_is_better": True},
    "mcc": {"aggregation": "matthews_corrcoef", "higher_is_better": True},
}
_WITHOUT_EFFECT = ("weight_by_size", "ignore_case", "ignore_punctuation", "regexes_to_ignore")
"""Options that many of lm-eval's files give these metrics. They change nothing, there or here."""


@dataclass(frozen=True)
class LikelihoodScorer:
    """Gives the value of each metric for the log-likelihoods of one document."""

    metrics: Sequence[Metric]
    process_results: Callable[[Doc, Likelihoods], Mapping[str, object]] | None = None

    def score(self, doc: Doc, found: Likelihoods, options: Sequence[str], accepted: Sequence[int]) -> dict[str, Any]:
        """Score a document. It has no `options` with `output_type: loglikelihood`."""
        if self.process_results:
            values = self.process_results(doc, found)
            return {metric.name: values.get(metric.name) for metric in self.metrics}
        if not options:
            ((likelihood, is_greedy),) = found
            values = {"perplexity": likelihood, "acc": float(is_greedy)}
        else:
            pair = [accepted[0], likeliest(found, options, "acc")]
            values = {
                **{name: float(likeliest(found, options, name) in accepted) for name in _LENGTHS},
                "exact_match": float(any(found[index][1] for index in accepted)),
                "f1": pair,
                "mcc": pair,
                "brier_score": [accepted[0], _softmax([likelihood for likelihood, _ in found])],
            }
        return {metric.name: values[metric.name] for metric in self.metrics}

    def score_refusal(self) -> dict[str, Any]:
        """Score a refused request as wrong. Raises `SampleError` if a metric has no such value."""
        for metric in self.metrics:
            if self.process_results or metric.name in _DEFAULTS:
                raise SampleError(f"The request was refused, and {metric.name} has no value for a refusal.")
        return {metric.name: 0.0 for metric in self.metrics}

    def chosen(self, found: Likelihoods, options: Sequence[str]) -> int:
        """Give the index of the option that the task's first metric takes as the answer."""
        return likeliest(found, options, self.metrics[0].name if self.metrics[0].name in _LENGTHS else "acc")

    def chance(self, options: Sequence[str], accepted: Sequence[int]) -> float | None:
        """Give the first metric's expected value for a random option, or None if it is no accuracy."""
        is_accuracy = self.metrics[0].name in _LENGTHS and not (self.process_results or self.metrics[0].aggregation)
        return len(set(accepted)) / len(options) if options and is_accuracy else None


def likeliest(found: Likelihoods, options: Sequence[str], metric: str) -> int:
    """Give the index of the option that an accuracy ranks highest. A tie goes to the earlier one."""
    lengths = map(_LENGTHS[metric], options)
    values = [value / length if length else -math.inf for (value, _), length in zip(found, lengths, strict=True)]
    return values.index(max(values))


def with_likelihood_defaults(config: TaskConfig) -> TaskConfig:
    """Write in the metrics and aggregations that the output type implies, so that saved results state them."""
    if config.output_type not in _METRICS or config.environment is not None:
        return config
    spec = config.spec
    if not config.metric_list:
        usual = [{"metric": name} for name in _METRICS[config.output_type][:2]]
        spec = spec.replace(("metric_list",), usual, spec.place("output_type"))
    for index, entry in enumerate(spec.data["metric_list"]):
        for key, value in _DEFAULTS.get(entry["metric"], {}).items():
            if key not in entry:
                spec = spec.replace(("metric_list", index, key), value, spec.place("metric_list", index))
    return TaskConfig.from_spec(spec)


def likelihood_scorer(config: TaskConfig) -> LikelihoodScorer:
    """Build the scorer of a task from its `metric_list`."""
    config = with_likelihood_defaults(config)
    spec, known = config.spec, _METRICS[config.output_type]
    for index, entry in enumerate(config.metric_list):
        name = entry["metric"]
        if isinstance(name, Function) or not (config.process_results or name in known):
            hint = "Compute other metrics with process_results."
            raise spec.error(
                ["metric_list", index], f"{unknown_name(f'{config.output_type} metric', name, known)} {hint}"
            )
        for key in entry.keys() & {"name", "when"}:
            raise spec.error(["metric_list", index, key], "This key needs output_type: generate_until. Remove the key.")
        if name in _DEFAULTS and not config.process_results and entry["aggregation"] in MEANS:
            raise spec.error(["metric_list", index, "aggregation"], f"{name} is not a mean. Remove this key.")
        # With a function as the aggregation, `average` only describes what that function does.
        unused = (*_WITHOUT_EFFECT, *(["average"] if isinstance(entry.get("aggregation"), Function) else []))
        path = ("metric_list", index)
        spec = spec.replace(path, spec.at(*path).without(*unused).data, spec.place(*path))
    metrics = environment_metrics(TaskConfig.from_spec(spec), [entry["metric"] for entry in config.metric_list])
    if config.process_results is None:
        return LikelihoodScorer(metrics)
    return LikelihoodScorer([replace(metric, is_optional=True) for metric in metrics], partial(_processed, spec))


def _processed(spec: ConfigNode, doc: Doc, found: Likelihoods) -> Mapping[str, object]:
    values = guarded_function(spec, ("process_results",))(dict(doc), list(found))
    if not isinstance(values, Mapping):
        raise spec.error(["process_results"], f"Expected a mapping of metrics to values, not {values!r:.200}.")
    with errors_at(spec, ("process_results",)):
        return {name: as_plain(value) for name, value in values.items()}


def _softmax(values: Sequence[float]) -> list[float]:
    weights = [math.exp(value - max(values)) for value in values]
    return [weight / sum(weights) for weight in weights]
