"""From the samples of a task to its scores, its breakdowns and the count of its answers."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from string import ascii_uppercase
from typing import Any, NamedTuple

from harness.api.environment import Scale
from harness.api.records import (
    AnswerCount,
    EstimateRecord,
    SampleRecord,
    SavedConfig,
    TaskSummary,
)
from harness.scoring.estimates import Estimate, Trial, count_clusters, p_above_chance, p_above_zero
from harness.scoring.macro import MacroAverage, has_equal_weights, mean_of
from harness.scoring.sample_scores import ChoiceDetails, SampleScores

FAULTS = ("unparsed", "illegal", "truncated", "refused")
"""The verdicts that a summary counts."""

Aggregations = Mapping[str, Callable[[Sequence[Any]], float]]
"""The function that gives the score, for each metric whose score is not its mean."""
MacroAverages = Mapping[str, MacroAverage]
"""For each metric whose score is a mean over the values of breakdowns."""


class Measure(NamedTuple):
    """A metric, measured on the answers of one filter pipeline. As text it is lm-eval's "metric,filter"."""

    metric: str
    filter: str

    def __str__(self) -> str:
        return f"{self.metric},{self.filter}"


@dataclass(frozen=True)
class Summary:
    """The scores and counts of a task or a group."""

    estimates: Mapping[Measure, Estimate]
    """The first is the score."""
    chance: float | None
    p_value: float | None
    trials: Sequence[Trial]
    """The data of the test against chance."""
    counts: Counter[str]
    """`planned`, `n` and `errors` count episodes, and `distinct` the clusters of the scored ones. `requests` and the
    faults count the requests of the scored ones to the model under test."""
    scored: SampleScores = field(default_factory=SampleScores)
    """The scored episodes of a task."""
    has_equal_weights: bool = True
    """Whether every episode counts equally in the score."""
    naive: float | None = None
    """The expected score of `--model naive`, if every scored episode has one."""

    def headline(self) -> TaskSummary:
        """Give the first score and the counts, as the results file holds them."""
        score, counts = next(iter(self.estimates.values()), Estimate()), self.counts
        headline: TaskSummary = {
            "score": score.value,
            "ci95": list(score.ci95) if score.ci95 else None,
            "n": counts["n"],
            "planned": counts["planned"],
            "distinct": counts["distinct"],
            "chance": self.chance,
            "p_value": self.p_value,
            "errors": counts["errors"],
            "incomplete": counts["n"] < counts["planned"],
            "requests": counts["requests"],
            "unparsed": counts["unparsed"],
            "illegal": counts["illegal"],
            "truncated": counts["truncated"],
            "refused": counts["refused"],
        }
        if self.naive is not None:
            headline["naive"] = self.naive
        return headline


def summarise_task(
    measures: Sequence[Measure],
    samples: SampleScores,
    planned: int,
    higher_is_better: bool,
    aggregations: Aggregations | None = None,
    macro_averages: MacroAverages | None = None,
) -> Summary:
    """Estimate each measure of a task, and test the first against chance. `higher_is_better` is about the first."""
    aggregations, first = aggregations or {}, measures[0].metric
    scored = scored_samples(samples, measures[0].filter)
    failed = sum(traits.filter == measures[0].filter for traits in samples.traits) - len(scored)
    verdicts = Counter(verdict for traits in scored.traits for verdict in traits.verdicts)
    chances = [traits.chance for traits in scored.traits if traits.chance is not None]
    has_chance = len(chances) == len(scored)
    can_test, scale = higher_is_better and has_chance and first not in aggregations, metric_scale(scored, first)
    trials = [
        Trial(sample.metrics[first], sample.traits.chance, sample.cluster, scale)
        for sample in scored
        if can_test and first in sample.metrics and sample.traits.chance is not None
    ]
    distinct = count_clusters(scored.clusters)
    counts = Counter(n=len(scored), distinct=distinct, errors=failed, requests=verdicts.total(), planned=planned)
    macros = {measure.metric: (macro_averages or {}).get(measure.metric, MacroAverage()) for measure in measures}
    estimates = {
        measure: _estimate(
            measure.metric, scored_samples(samples, measure.filter), aggregations, macros[measure.metric]
        )
        for measure in measures
    }
    strata = [macros[first].strata(traits.breakdowns) for traits in scored.traits]
    chance = mean_of(chances, strata, range(len(scored))).value if has_chance else None
    naives = [traits.naive for traits in scored.traits if traits.naive is not None]
    is_plain = has_equal_weights(strata)
    return Summary(
        estimates=estimates,
        chance=chance,
        p_value=p_value_of(trials, estimates[measures[0]], chance, is_plain),
        trials=trials,
        counts=counts + Counter({verdict: count for verdict, count in verdicts.items() if verdict}),
        scored=scored,
        has_equal_weights=is_plain,
        naive=mean_of(naives, strata, range(len(scored))).value if len(naives) == len(scored) else None,
    )


def p_value_of(trials: Sequence[Trial], score: Estimate, chance: float | None, is_plain: bool) -> float | None:
    """Test a score against chance. Unless it is the plain mean of the trials, the test uses its standard error."""
    if not trials or chance is None or score.value is None:
        return None
    if is_plain:
        return p_above_chance(trials)
    return p_above_zero(score.value - chance, score.stderr, len({trial.cluster for trial in trials}))


def shared_video(sample: SampleRecord, config: SavedConfig) -> str | None:
    """Name the sample's `cluster_by` value so that it is equal in two tasks only if it means the same video.

    Unrelated data sets number their videos alike. So a value holds within one set of the Hub, or else for one file.
    """
    requests, origin = sample["requests"][:1], config.get("dataset_path") or ""
    parts = (part for request in requests for message in request["messages"] for part in message["parts"])
    files = [part["sha256"] for part in parts if part["type"] == "video"]
    if not (files and origin and config.get("cluster_by") and (cluster := sample.get("cluster"))):
        return None
    return f"{origin if 'media' in config and '/' in origin else files[-1]} {cluster}"  # Any before it are examples.


def breakdowns(
    measure: Measure,
    scored: SampleScores,
    higher_is_better: bool,
    aggregations: Aggregations | None = None,
    macro_averages: MacroAverages | None = None,
) -> dict[str, dict[str, EstimateRecord]]:
    """Score the samples that have each value of each breakdown, as the task is scored. Numbers are sorted first."""

    def estimate(samples: SampleScores) -> EstimateRecord:
        part = summarise_task(
            [measure], samples, len(samples), higher_is_better, aggregations, macro_averages
        ).headline()
        return EstimateRecord(
            score=part["score"], ci95=part["ci95"], n=part["n"], chance=part["chance"], p_value=part["p_value"]
        )

    return {
        name: {value: estimate(by_value[value]) for value in sorted(by_value, key=_numbers_first)}
        for name, by_value in scored.by_breakdown().items()
    }


def answer_spread(scored: SampleScores) -> dict[str, AnswerCount]:
    """Count how often each letter was given, and how often it was the correct one."""
    questions = [question for traits in scored.traits for question in traits.questions]
    given = Counter(question["chosen"] for question in questions)
    right = Counter(index for question in questions for index in question["accepted"])
    most = max((len(question["choices"]) for question in questions), default=0)
    return {
        ascii_uppercase[index]: {"text": _common_text(questions, index), "given": given[index], "right": right[index]}
        for index in range(most)
    }


def scored_samples(samples: SampleScores, pipeline: str) -> SampleScores:
    """Keep the samples of one filter pipeline whose episodes didn't fail."""
    return samples.where(lambda sample: sample.traits.filter == pipeline and sample.traits.error is None)


def metric_scale(samples: SampleScores, metric: str) -> Scale:
    """Give the scale that the samples state for a metric. The default is a fraction."""
    return next((traits.scales for traits in samples.traits if traits.scales is not None), {}).get(metric, "fraction")


def _estimate(metric: str, scored: SampleScores, aggregations: Aggregations, macro: MacroAverage) -> Estimate:
    # A task's own `process_results` may give a metric for some documents only.
    samples = scored.where(lambda sample: metric in sample.metrics)
    values = [metrics[metric] for metrics in samples.metrics]
    if values and metric in aggregations:
        return Estimate(aggregations[metric](values))
    strata = [macro.strata(traits.breakdowns) for traits in samples.traits]
    return mean_of(values, strata, samples.clusters, metric_scale(samples, metric))


def _common_text(questions: Sequence[ChoiceDetails], index: int) -> str | None:
    """Give the text of the option at `index`, if it is the same in every question."""
    texts = {text for question in questions for text in question["choices"][index : index + 1]}
    return texts.pop() if len(texts) == 1 else None


def _numbers_first(value: str) -> tuple[float, str]:
    try:
        return (float(value) if value[-1].isdigit() else float("inf")), value
    except (ValueError, IndexError):
        return float("inf"), value
