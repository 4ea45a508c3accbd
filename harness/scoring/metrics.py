"""`metric_list`: what is measured on each episode, and how a task's values become its score."""

import inspect
import math
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Real
from typing import Any

from harness.api.registry import METRICS
from harness.api.source import Doc
from harness.config import lm_eval_compat
from harness.config.conditions import applies
from harness.config.functions import Function, as_plain, errors_at, guarded_function, load_function
from harness.config.judge import JUDGE
from harness.config.node import ConfigNode, KeyPath
from harness.config.schema import check_parameters
from harness.config.task import MEAN_OVER_REPEATS, TaskConfig, is_over_repeats
from harness.scoring.filters import Answer
from harness.scoring.macro import MacroAverage
from harness.scoring.metric_list import MetricEntry, read_entries
from harness.scoring.regions import Region, RegionMetric, RowMedia
from harness.scoring.repeats import OverRepeats, over_repeats
from harness.utils.errors import unknown_name

CIRCULAR = "circular"

_ROTATION_NEEDS = "Rotating the options needs a metric such as exact_match, and every metric must use the mean."
_BINARY_LABELS = {"1": 1, "yes": 1, "true": 1, "0": 0, "no": 0, "false": 0}

Aggregation = Callable[[Sequence[Any]], float]
MetricFunction = Callable[[Answer, Sequence[str]], Any]


@dataclass(frozen=True)
class Metric:
    """One metric of a task: a value for each episode, and how those become the task's score."""

    name: str
    higher_is_better: bool
    aggregation: Aggregation | None = None
    """None for the mean, which alone has an interval and needs each value to be a number."""
    is_optional: bool = False
    """Whether a document may have no value."""
    macro_average: MacroAverage = field(default_factory=MacroAverage)


@dataclass(frozen=True)
class Scorer:
    """Scores the answer to a question with each of the task's metrics. The first is the task's score.

    Call `for_row` first: `score` and `chance` need one entry of each name.
    """

    spec: ConfigNode
    metrics: Sequence[Metric]
    entries: Sequence[MetricEntry]
    """Those that score one answer. The first scores each reply for `circular` and the metrics over repeats."""
    functions: Sequence[MetricFunction]
    """One for each entry, or none with `process_results`."""
    process_results: Callable[[Doc, Answer], Mapping[str, object]] | None = None
    over_repeats: Mapping[str, OverRepeats] = field(default_factory=dict)
    """The metrics over all the replies."""

    @property
    def ignores_targets(self) -> bool:
        """Whether the task's own `process_results` scores the answers, so that no target is needed."""
        return self.process_results is not None

    def for_row(self, doc: Doc) -> "Scorer":
        """Keep the first entry of each name that applies to a document. The task's score must have one."""
        if not any(entry.is_conditional for entry in self.entries):
            return self
        chosen: dict[str, int | None] = dict.fromkeys(entry.name for entry in self.entries)
        for index, entry in enumerate(self.entries):
            if chosen[entry.name] is None and applies(self.spec, entry.path, doc):
                chosen[entry.name] = index
        if chosen[(first := self.entries[0]).name] is None:
            problem = f"{first.name} gives the task's score, but `when` is false here in every entry of that name."
            hint = f"Add an entry with `name: {first.name}` for this document, or leave it out with doc_filter."
            raise self.spec.error(first.path, f"{problem} {hint}")
        kept = [index for index in chosen.values() if index is not None]
        functions = [self.functions[index] for index in kept if self.functions]
        return replace(self, entries=[self.entries[index] for index in kept], functions=functions)

    @property
    def has_regions(self) -> bool:
        """Whether a metric scores points, and so needs `with_regions`."""
        return any(isinstance(function, RegionMetric) for function in self.functions)

    @property
    def region(self) -> Region | None:
        """Where a point is right, if the first metric scores points."""
        first = next(iter(self.functions), None)
        return first.region if isinstance(first, RegionMetric) else None

    def with_regions(
        self, media: RowMedia, targets: Sequence[str], other_targets: Mapping[str, Sequence[str]]
    ) -> "Scorer":
        """Read a document's boxes and masks, for the metrics that score points."""
        functions = [
            function.for_row(media, other_targets.get(entry.metric, targets))
            if isinstance(function, RegionMetric)
            else function
            for entry, function in zip(self.entries, self.functions, strict=True)
        ]
        return replace(self, functions=functions)

    def judged(self, doc: Doc) -> list[str]:
        """Give the names of the metrics whose value for a document is the judge's grade."""
        return [entry.name for entry in self.for_row(doc).entries if self.functions and _is_judge(entry)]

    def score(
        self, doc: Doc, answer: Answer, targets: Sequence[str], other_targets: Mapping[str, Sequence[str]] | None = None
    ) -> dict[str, Any]:
        """Give the value of each metric. `other_targets`, by `metric`, are for those that don't use `targets`."""
        if self.process_results is None:
            own = other_targets or {}
            pairs = zip(self.entries, self.functions, strict=True)
            return {entry.name: measure(answer, own.get(entry.metric, targets)) for entry, measure in pairs}
        values = self.process_results(doc, answer)
        return {entry.name: values.get(entry.plain_name) for entry in self.entries}

    def chance(self, guesses: Sequence[str], targets: Sequence[str]) -> float | None:
        """Give the mean of the first metric over `guesses`, or None if that has no meaning."""
        if self.ignores_targets or self.metrics[0].aggregation:
            return None
        over = self.over_repeats.get(self.metrics[0].name, OverRepeats())
        if self.region is not None:  # The guess is any point of the picture.
            share = self.region.share()
            return share if share is None or over.k is None else 1 - (1 - share) ** over.k
        values = [self.functions[0](Answer(guess, guess), targets) for guess in guesses]
        return over.chance(values) if values and all(isinstance(value, Real) for value in values) else None


def with_lm_eval_defaults(config: TaskConfig) -> TaskConfig:
    """Write in the aggregation that a metric such as bleu implies, so that saved results tell it from a mean."""
    spec = config.spec
    for index, entry in enumerate(config.metric_list if config.environment is None else ()):
        if (name := entry["metric"]) in lm_eval_compat.PAIR_METRICS and name not in METRICS.names():
            defaults = {"aggregation": lm_eval_compat.PAIR_METRICS[name], "higher_is_better": name != "ter"}
            for key in (key for key in defaults if key not in entry):
                spec = spec.replace(("metric_list", index, key), defaults[key], spec.place("metric_list", index))
    return TaskConfig.from_spec(spec)


def question_scorer(config: TaskConfig) -> Scorer:
    """Build the scorer of a question task from its `metric_list`."""
    entries = read_entries(with_lm_eval_defaults(config), default=["exact_match"])
    scorer = _own_scorer(config, entries) if config.process_results is None else _user_scorer(config.spec, entries)
    rotates = (config.choices or {}).get("rotate")
    if rotates and (not scorer.functions or any(metric.aggregation for metric in scorer.metrics)):
        raise config.spec.error(["choices", "rotate"], _ROTATION_NEEDS)
    return scorer


def environment_metrics(config: TaskConfig, available: Collection[str]) -> list[Metric]:
    """Pick the metrics of an environment task from those that its class has `available`."""
    if not available or isinstance(available, str):  # ("accuracy") lacks its comma.
        problem = 'Its class names no metrics. Give it a class attribute such as metrics = ("accuracy",).'
        raise config.spec.error(["environment", "type"], problem)
    entries = read_entries(config, default=available)
    for entry in entries:
        if entry.plain_name not in available:
            raise entry.settings.error(["metric"], unknown_name("metric", entry.plain_name, available))
        if options := [*entry.options.data, *(key for key in ("name", "when") if key in entry.settings.data)]:
            raise entry.settings.error([], f"{entry.plain_name} takes no options. Remove {', '.join(options)}.")
        if entry.name != entry.plain_name:
            raise config.spec.error(entry.path, f"{entry.plain_name} is listed twice. Keep one.")
    return [_metric(entry.name, entry.settings) for entry in entries]


def _user_scorer(spec: ConfigNode, entries: Sequence[MetricEntry]) -> Scorer:
    """Build the scorer of a task whose `process_results` gives the values."""
    for entry in entries:
        if entry.metric == MEAN_OVER_REPEATS:
            problem = (
                "With process_results, the function gives every metric. Compute the mean in that function, or remove "
                "this metric."
            )
            raise entry.settings.error(["metric"], problem)
    metrics = [_metric(entry.name, entry.settings, is_optional=True) for entry in _first_of_each_name(entries)]
    return Scorer(spec, metrics, entries, [], partial(_processed, spec))


def _own_scorer(config: TaskConfig, written: Sequence[MetricEntry]) -> Scorer:
    spec, rotates = config.spec, (config.choices or {}).get("rotate")
    entries, repeated = _with_repeats_expanded(written, config.repeats)
    if rotates and all(entry.name != CIRCULAR for entry in entries):
        entries.append(MetricEntry.implied(CIRCULAR, spec))
    derived = {*repeated, *([CIRCULAR] if rotates else [])}
    for entry in entries:
        if rotates and entry.name == CIRCULAR and (entry.is_conditional or entry.metric != CIRCULAR):
            raise spec.error(
                entry.path, "circular is computed from the first of the other metrics. Write only `metric: circular`."
            )
    if not (measured := [entry for entry in entries if entry.name not in derived]):
        if not repeated:
            raise spec.error(["choices", "rotate"], _ROTATION_NEEDS)
        measured = [MetricEntry.implied("exact_match", spec)]
        entries += measured
    everywhere = {measured[0].name, *(entry.name for entry in entries if not entry.is_conditional)}
    metrics = {
        entry.name: _metric(entry.name, entry.settings, is_optional=entry.name not in everywhere)
        for entry in _first_of_each_name(entries)
    }
    of_reply = metrics[measured[0].name]
    for entry in (entry for entry in entries if entry.name in repeated):
        metrics[entry.name] = _repeats_metric(repeated[entry.name], entry.settings, of_reply)
    functions = [_metric_function(config, entry, metrics[entry.name]) for entry in measured]
    return Scorer(spec, list(metrics.values()), measured, functions, over_repeats=repeated)


def _first_of_each_name(entries: Sequence[MetricEntry]) -> list[MetricEntry]:
    names = [entry.name for entry in entries]
    return [entries[names.index(name)] for name in dict.fromkeys(names)]


def _with_repeats_expanded(
    written: Sequence[MetricEntry], repeats: int
) -> tuple[list[MetricEntry], dict[str, OverRepeats]]:
    """Give each k of `pass_at_k` an entry of its own, and find the metrics that are over all the replies."""
    entries: list[MetricEntry] = []
    repeated: dict[str, OverRepeats] = {}
    for entry in written:
        # A function, or another package's metric, may have one of these names.
        is_ours = is_over_repeats(entry.metric) and entry.metric not in METRICS.names()
        found = over_repeats(entry.settings, repeats) if is_ours else []
        for name in [metric.name for metric in found] or [entry.name]:
            if name in repeated or (found and any(earlier.name == name for earlier in entries)):
                raise entry.settings.error([], f"{name} is listed twice. Keep one.")
            entries.append(replace(entry, name=name))
        repeated |= {metric.name: metric for metric in found}
    return entries, repeated


def _repeats_metric(over: OverRepeats, entry: ConfigNode, of_reply: Metric) -> Metric:
    if of_reply.aggregation or not (over.k is None or of_reply.higher_is_better):
        need = "a number" if over.k is None else "1 if it is right"
        problem = f"{over.name} needs a metric that gives each reply {need}, and {of_reply.name} is not one."
        raise entry.error(["metric"], f"{problem} List a metric such as exact_match before {of_reply.name}.")
    return _metric(over.name, ConfigNode({"higher_is_better": of_reply.higher_is_better, **entry.data}, entry.places))


def _metric(name: str, entry: ConfigNode, is_optional: bool = False) -> Metric:
    given = entry.data.get("aggregation", "mean")
    if isinstance(given, Function):
        aggregation = load_function(entry, ("aggregation",))
    elif given in lm_eval_compat.AGGREGATIONS:
        aggregation = partial(lm_eval_compat.aggregate, given)
    elif given in lm_eval_compat.MEANS:
        aggregation = None
    else:
        known = (*lm_eval_compat.MEANS, *lm_eval_compat.AGGREGATIONS)
        raise entry.error(["aggregation"], unknown_name("aggregation", given, known))
    return Metric(
        name,
        entry.data.get("higher_is_better", True),
        aggregation and partial(_aggregated, entry, aggregation),
        is_optional or given == "nanmean",
        MacroAverage.from_entry(entry),
    )


def _is_judge(entry: MetricEntry) -> bool:
    return entry.metric == JUDGE and JUDGE not in METRICS.names()


def _metric_function(config: TaskConfig, entry: MetricEntry, metric: Metric) -> MetricFunction:
    name, settings, options = entry.plain_name, entry.settings, entry.options
    if isinstance(entry.metric, Function):
        return partial(_by_function, settings, name, options.data)
    if _is_judge(entry):
        return _judge_stand_in(config, entry)
    if name in lm_eval_compat.PAIR_METRICS and name not in METRICS.names():
        return _pair_function(name, settings)
    if name not in (known := METRICS.names()):
        hint = " It needs choices: {rotate: true}, and takes no name." if name == CIRCULAR else ""
        raise settings.error(["metric"], unknown_name("metric", name, [*known, JUDGE, "bleu", "chrf", "ter"]) + hint)
    if (aggregation := settings.data.get("aggregation")) in lm_eval_compat.PAIR_AGGREGATIONS:
        problem = f"{aggregation} needs the targets and answers, and {name} gives only their score."
        raise settings.error(["aggregation"], f"{problem} Remove this, or list it as a metric of its own.")
    return _registered_function(entry, metric.higher_is_better)


def _registered_function(entry: MetricEntry, higher_is_better: bool) -> MetricFunction:
    name, settings, options = entry.metric, entry.settings, entry.options
    function: Any = METRICS.get(name)
    if isinstance(function, type) and issubclass(function, RegionMetric):
        check_parameters(options, function)
        try:
            return function(**options.data)
        except ValueError as error:
            raise settings.error([], f"Wrong options for {name}: {error}.") from error
    check_parameters(options, function, leading=2)
    threshold = options.data.get("threshold", 1) if name in METRICS.built_in else 1
    if type(threshold) not in (int, float) or not 0 < threshold <= 1:
        raise options.error(["threshold"], f"Expected a number above 0 and up to 1, such as 0.5, not {threshold!r}.")
    for pattern in options.data.get("regexes_to_ignore") or []:
        try:
            re.compile(pattern)
        except re.error as error:
            raise options.error(["regexes_to_ignore"], f"{pattern!r} is not a regex: {error}.") from error
    return partial(_against_best_target, partial(function, **options.data), higher_is_better)


def _judge_stand_in(config: TaskConfig, entry: MetricEntry) -> MetricFunction:
    """Until the judge's grade replaces it, the value is an exact match. That also gives the chance."""
    if "judge" not in config.spec.data or config.spec.get(("judge", "reads")) is not None:
        problem = "The metric judge needs a judge that grades. Add judge: {prompt: ...}, without reads."
        raise entry.settings.error(["metric"], problem)
    if options := entry.options.data:
        raise entry.settings.error([], f"judge takes no options here. Move {', '.join(options)} under the key judge.")
    return partial(_against_best_target, lm_eval_compat.exact_match, True)


def _pair_function(name: str, entry: ConfigNode) -> MetricFunction:
    """Give the function of a metric such as bleu, which only pairs target and answer for its aggregation."""
    aggregation = entry.data.get("aggregation")
    if aggregation == "f1":
        return partial(_binary_pair, entry)
    if aggregation == "matthews_corrcoef":
        return lambda answer, targets: [_only_label(entry, targets), answer.text]
    if aggregation not in lm_eval_compat.PAIR_AGGREGATIONS and not isinstance(aggregation, Function):
        if name == "acc":
            raise entry.error(
                ["metric"],
                "The metric `acc` needs `output_type: multiple_choice`. For generated text, use exact_match.",
            )
        raise entry.error(["metric"], f"{name} can't score a reply with this aggregation. Remove the aggregation.")
    return lambda answer, targets: [targets[0] if len(targets) == 1 else list(targets), answer.output]


def _only_label(entry: ConfigNode, targets: Sequence[str]) -> str:
    if len(targets) > 1:
        raise entry.error(
            ["metric"], f"This metric takes one target for each document, not {list(targets)}. Use exact_match."
        )
    return targets[0]


def _binary_pair(entry: ConfigNode, answer: Answer, targets: Sequence[str]) -> list[int]:
    """lm-eval's f1 takes only 0 and 1. An answer that is neither is wrong, so it stands as the other label."""
    target = _only_label(entry, targets)
    if (label := _BINARY_LABELS.get(target.strip().lower())) is None:
        problem = f"f1 needs targets that are 1 and 0, yes and no, or true and false, not {target!r}."
        raise entry.error(["metric"], f"{problem} For other labels, or after the choice filter, use mcc.")
    return [label, _BINARY_LABELS.get(answer.text.strip().lower(), 1 - label)]


def _against_best_target(
    function: Callable[[str, str], float], higher_is_better: bool, answer: Answer, targets: Sequence[str]
) -> float:
    """A target counts with and without the space around it."""
    spellings = dict.fromkeys(spelling for target in targets for spelling in (target.strip(), target))
    return (max if higher_is_better else min)(float(function(answer.text, spelling)) for spelling in spellings)


def _by_function(
    entry: ConfigNode, name: str, options: Mapping[str, object], answer: Answer, targets: Sequence[str]
) -> Any:
    """lm-eval's two conventions: `references` and `predictions`, or else one pair."""
    path: KeyPath = ("metric",)
    function, values = load_function(entry, path), []
    with errors_at(entry, path):
        for target in targets:
            arguments = {"references": [target], "predictions": [answer.output], **options}
            value = function(**arguments) if _takes(function, arguments) else function([target, answer.output])
            if isinstance(value, Mapping) and name not in value:
                raise entry.error(
                    path, f"The function returns {list(value)}, but not {name!r}. List those with process_results."
                )
            values.append(as_plain(value[name] if isinstance(value, Mapping) else value))
    return values[0] if len(values) == 1 else float(any(values))


def _takes(function: Callable[..., Any], arguments: Mapping[str, object]) -> bool:
    try:
        inspect.signature(function).bind(**arguments)
    except TypeError:
        return False
    return True


def _processed(spec: ConfigNode, doc: Doc, answer: Answer) -> Mapping[str, object]:
    values = guarded_function(spec, ("process_results",))(dict(doc), [answer.output])
    if not isinstance(values, Mapping):
        raise spec.error(["process_results"], f"Expected a mapping of metrics to values, not {values!r}.")
    with errors_at(spec, ("process_results",)):
        return {name: as_plain(value) for name, value in values.items()}


def _aggregated(entry: ConfigNode, aggregation: Aggregation, values: Sequence[Any]) -> float:
    with errors_at(entry, ("aggregation",)):
        if not math.isfinite(score := float(aggregation(list(values)))):
            raise ValueError(f"it gives {score}")
    return score
