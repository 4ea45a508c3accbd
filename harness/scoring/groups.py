"""The scores of a group: the mean of its tasks (`aggregate_metric_list`), and their differences (`contrasts`)."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence

from harness.api.records import Contrast
from harness.config.node import listed
from harness.config.task import GroupConfig
from harness.scoring.estimates import Estimate, combine, shared_clusters
from harness.scoring.macro import MacroAverage, difference_of
from harness.scoring.sample_scores import SampleScores
from harness.scoring.summary import (
    MacroAverages,
    Measure,
    Summary,
    metric_scale,
    p_value_of,
    scored_samples,
)
from harness.utils.errors import unknown_name

MeasuresByTask = Mapping[str, Sequence[Measure]]

logger = logging.getLogger(__name__)


def group_measures(group: GroupConfig, members: MeasuresByTask) -> dict[Measure, bool]:
    """Map each measure that a group aggregates to whether it weighs the tasks by size. Every task must have it."""
    spec, wanted = group.spec, {}
    first, *others = members.values()
    for index, entry in enumerate(group.aggregate_metric_list):
        path, metric = ("aggregate_metric_list", index), entry["metric"]
        for task, measures in members.items():
            if metric not in (metrics := {measure.metric for measure in measures}):
                raise spec.error(path, f"In {task}: {unknown_name('metric', metric, metrics)}")
        common = [measure for measure in first if all(measure in other for other in others)]
        filters = [measure.filter for measure in common if measure.metric == metric]
        if not filters:
            raise spec.error(path, "The tasks have no filter name in common. Give their pipelines the same name.")
        for name in listed(entry.get("filter_list") or filters):
            if name not in filters:
                raise spec.error([*path, "filter_list"], unknown_name("filter of all the tasks", name, filters))
            wanted[Measure(metric, name)] = entry.get("weight_by_size", True)
    return wanted


def summarise_group(measures: Mapping[Measure, bool], tasks: Sequence[Summary]) -> Summary:
    """Combine the summaries of a group's tasks. A document or a video that several share is one observation."""

    def weights(measure: Measure) -> list[int]:
        return [task.counts["n"] if measures[measure] else 1 for task in tasks]

    documents = [((sample.cluster, sample.row_hash, sample.traits.video) for sample in task.scored) for task in tasks]
    shared = shared_clusters(documents)
    estimates = {
        measure: combine([task.estimates[measure] for task in tasks], weights(measure), shared) for measure in measures
    }
    counts = sum((task.counts for task in tasks), Counter[str]())
    counts["distinct"] = len({number for numbers in shared for number in numbers.values()})
    score = next(iter(measures), None)
    # A task's chance belongs to its first metric.
    if not score or any(next(iter(task.estimates)).metric != score.metric for task in tasks):
        return Summary(estimates, chance=None, p_value=None, trials=(), counts=counts)
    chance = combine([Estimate(task.chance) for task in tasks], weights(score)).value
    trials = [
        trial._replace(cluster=numbers[trial.cluster])
        for task, numbers in zip(tasks, shared, strict=True)
        for trial in task.trials
    ]
    can_test = all(task.trials and next(iter(task.estimates)) == score for task in tasks)
    is_by_size = measures[score] or len({task.counts["n"] for task in tasks}) == 1
    is_plain = is_by_size and all(task.has_equal_weights for task in tasks)
    p_value = p_value_of(trials, estimates[score], chance, is_plain) if can_test else None
    naive = combine([Estimate(task.naive) for task in tasks], weights(score)).value
    return Summary(estimates, chance, p_value, trials, counts, naive=naive)


def check_contrasts(group: GroupConfig, members: MeasuresByTask) -> None:
    """Raise `UsageError` if a contrast names a task or a metric that the group doesn't have."""
    for label in group.contrasts:
        _sides(group, label, members)


def contrasts(
    group: GroupConfig,
    members: MeasuresByTask,
    samples: Mapping[str, SampleScores],
    macro_averages: Mapping[str, MacroAverages] | None = None,
) -> dict[str, Contrast]:
    """Estimate `to - from` for each contrast, over the documents that both tasks scored."""
    return {str(label): _contrast(group, label, members, samples, macro_averages or {}) for label in group.contrasts}


def _contrast(
    group: GroupConfig,
    label: str,
    members: MeasuresByTask,
    samples: Mapping[str, SampleScores],
    macro_averages: Mapping[str, MacroAverages],
) -> Contrast:
    start, end = group.contrasts[label]["from"], group.contrasts[label]["to"]
    sides = _sides(group, label, members)
    metric = sides[start].metric
    firsts = _measured(samples[start], sides[start])
    if isinstance(end, str):
        seconds = {sample.doc_id: sample for sample in _measured(samples[end], sides[end])}
        firsts = firsts.where(lambda sample: sample.doc_id in seconds)
        after = [seconds[sample.doc_id].metrics[metric] for sample in firsts]
        if unlike := sum(sample.traits.target != seconds[sample.doc_id].traits.target for sample in firsts):
            problem = f"The targets of {unlike} pairs differ. Check that the tasks share their documents."
            logger.warning(group.spec.describe(["contrasts", label], problem))
    else:
        after = [end] * len(firsts)
    before, clusters = [sample.metrics[metric] for sample in firsts], firsts.clusters
    macro = macro_averages.get(start, {}).get(metric, MacroAverage())
    strata = [macro.strata(sample.traits.breakdowns) for sample in firsts]
    change = difference_of(before, after, strata, clusters, metric_scale(firsts, metric)) if firsts else Estimate()
    return {
        "from": start,
        "to": end,
        "metric": metric,
        "difference": change.value,
        "ci95": list(change.ci95) if change.ci95 else None,
        "pairs": len(firsts),
    }


def _measured(samples: SampleScores, measure: Measure) -> SampleScores:
    return scored_samples(samples, measure.filter).where(lambda sample: measure.metric in sample.metrics)


def _sides(group: GroupConfig, label: str, members: MeasuresByTask) -> dict[str, Measure]:
    """Find the measure that a contrast compares, in each task that it names."""
    spec, contrast = group.spec, group.contrasts[label]
    tasks = {key: side for key, side in (("from", contrast["from"]), ("to", contrast["to"])) if isinstance(side, str)}
    for key, task in tasks.items():
        if task not in members:
            raise spec.error(["contrasts", label, key], unknown_name("task of this group", task, members))
    metric = contrast.get("metric", members[contrast["from"]][0].metric)
    sides = {}
    for task in tasks.values():
        by_metric = {measure.metric: measure for measure in reversed(members[task])}
        if metric not in by_metric:
            raise spec.error(["contrasts", label], f"In {task}: {unknown_name('metric', metric, by_metric)}")
        sides[task] = by_metric[metric]
    return sides
