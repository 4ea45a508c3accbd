"""From the lines of a samples file to the scores of a task, and from tasks to groups."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from harness.api.errors import unknown_name
from harness.scoring.estimates import Estimate, combine, estimate_mean
from harness.spec.catalog import listed
from harness.spec.located import Located

_FAULTS = ("unparsed", "illegal", "truncated")


class Measure(NamedTuple):
    metric: str
    filter: str

    def __str__(self) -> str:
        return f"{self.metric},{self.filter}"


@dataclass(frozen=True)
class Summary:
    estimates: Mapping[Measure, Estimate]
    """The first is the score."""
    chance: float | None
    counts: Counter[str]
    """`planned`, `n` and `errors` count episodes. `requests` and the faults count the requests of the scored ones."""

    def headline(self) -> dict[str, Any]:
        score = next(iter(self.estimates.values()), Estimate())
        return {
            "score": score.value,
            "ci95": score.ci95 and list(score.ci95),
            "n": self.counts["n"],
            "chance": self.chance,
            "errors": self.counts["errors"],
            "incomplete": self.counts["n"] < self.counts["planned"],
            **{name: self.counts[name] for name in ("requests", *_FAULTS)},
        }


def summarise_task(measures: Sequence[Measure], lines: Sequence[Mapping[str, Any]], planned: int) -> Summary:
    episodes = [line for line in lines if line["filter"] == measures[0].filter]
    scored = [line for line in episodes if line["error"] is None]
    verdicts = [request["verdict"] for line in scored for request in line["requests"]]
    chances = [line["chance"] for line in scored]
    return Summary(
        estimates={
            measure: estimate_mean(
                [line[measure.metric] for line in lines if line["filter"] == measure.filter and line["error"] is None]
            )
            for measure in measures
        },
        chance=None if None in chances else estimate_mean(chances).value,
        counts=Counter(verdicts)
        + Counter(n=len(scored), errors=len(episodes) - len(scored), requests=len(verdicts), planned=planned),
    )


def group_measures(group: Located, members: Mapping[str, Sequence[Measure]]) -> dict[Measure, bool]:
    """What a group aggregates, and whether it weighs its tasks by size. Every task must have each measure."""
    wanted = {}
    first, *others = members.values()
    for index, entry in enumerate(group.data.get("aggregate_metric_list", [])):
        path = ("aggregate_metric_list", index)
        for task, measures in members.items():
            if entry["metric"] not in (metrics := {measure.metric for measure in measures}):
                raise group.error(path, f"In {task}: {unknown_name('metric', entry['metric'], metrics)}")
        shared = [m.filter for m in first if m.metric == entry["metric"] and all(m in other for other in others)]
        if not shared:
            raise group.error(path, "The tasks have no filter name in common. Give their pipelines the same name.")
        for name in listed(entry.get("filter_list") or shared):
            if name not in shared:
                raise group.error([*path, "filter_list"], unknown_name("filter of all the tasks", name, shared))
            wanted[Measure(entry["metric"], name)] = entry.get("weight_by_size", True)
    return wanted


def summarise_group(measures: Mapping[Measure, bool], tasks: Sequence[Summary]) -> Summary:
    def weights(measure: Measure) -> list[int]:
        return [task.counts["n"] if measures[measure] else 1 for task in tasks]

    chance = None
    score = next(iter(measures), None)
    # A task's chance belongs to its first metric.
    if score and all(next(iter(task.estimates)).metric == score.metric for task in tasks):
        chance = combine([Estimate(task.chance) for task in tasks], weights(score)).value
    return Summary(
        estimates={each: combine([task.estimates[each] for task in tasks], weights(each)) for each in measures},
        chance=chance,
        counts=sum((task.counts for task in tasks), Counter()),
    )
