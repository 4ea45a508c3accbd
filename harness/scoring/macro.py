"""`macro_average`: a score that is the mean of the means of a breakdown's values, and not of the documents.

Each document knows its strata, and a document of a plain mean has none. So all code that scores samples calls
`mean_of` or `difference_of`, and need not know which kind of score it has.
"""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple, Self, TypeVar

from harness.api.environment import Scale
from harness.api.records import Results
from harness.config.lm_eval_compat import MEANS
from harness.config.node import ConfigNode, listed
from harness.scoring.estimates import Estimate, combine, estimate_difference, estimate_mean
from harness.utils.errors import UsageError, unknown_name

Breakdowns = Mapping[str, Sequence[str]]
"""A document's values for each breakdown."""

_T = TypeVar("_T")


class Stratum(NamedTuple):
    """The documents that have one value at each level of a macro average."""

    values: tuple[str, ...]
    weight: float
    """Of its outermost value."""

    def __str__(self) -> str:
        return "/".join(dict.fromkeys(self.values))


Strata = tuple[Stratum, ...]
"""Those of one document. It has several if a breakdown gives it a list of values."""


@dataclass(frozen=True)
class MacroAverage:
    """How a metric's values are averaged. With no breakdowns, it is the plain mean over the documents."""

    by: Sequence[str] = ()
    """Names of breakdowns, the outermost first."""
    weights: Mapping[str, float] = field(default_factory=dict)
    """For each value of the outermost breakdown. Empty if they count equally."""

    @classmethod
    def from_entry(cls, entry: ConfigNode) -> Self:
        """Read an entry of `metric_list`."""
        by, weights = entry.data.get("macro_average", []), entry.data.get("macro_weights", {})
        if weights and not by:
            raise entry.error(["macro_weights"], "Add macro_average, to name the breakdown that has these values.")
        if by and entry.data.get("aggregation", "mean") not in MEANS:
            raise entry.error(["macro_average"], "A macro average is a mean of means. Remove it, or the aggregation.")
        return cls(tuple(listed(by)), {str(value): weight for value, weight in weights.items()})

    @classmethod
    def from_results(cls, results: Results, task: str, metric: str) -> Self:
        """Read how a saved run averaged one metric of a task."""
        saved = results.get("macro_averages", {}).get(task, {}).get(metric)
        return cls(tuple(saved["by"]), saved["weights"]) if saved else cls()

    def strata(self, breakdowns: Breakdowns) -> Strata:
        """Give the strata of a document. Raises `UsageError` if it has no value, or a value that has no weight."""
        if not self.by:
            return ()
        for name in self.by:
            if not breakdowns.get(name):
                raise UsageError(f"macro_average: A document has no value for the breakdown {name}. Give it one.")
        for value in breakdowns[self.by[0]] if self.weights else ():
            if value not in self.weights:
                known = ", ".join(self.weights)
                raise UsageError(f"macro_weights: The {self.by[0]} {value!r} has no weight. Add it to {known}.")
        paths = product(*(breakdowns[name] for name in self.by))
        return tuple(Stratum(values, self.weights.get(values[0], 1.0)) for values in paths)

    def missing(self, scored: Iterable[Breakdowns], others: Iterable[Breakdowns]) -> list[str]:
        """Name the values that no scored document has, although other documents have them or they have a weight."""
        present, absent = (
            {stratum for breakdowns in documents for stratum in self.strata(breakdowns)}
            for documents in (scored, others)
        )
        unseen = self.weights.keys() - {stratum.values[0] for stratum in present | absent}
        return sorted({*map(str, absent - present), *unseen})


def check_breakdowns(spec: ConfigNode, breakdowns: Collection[str]) -> None:
    """Raise `UsageError` if a task's `macro_average` names something that is not one of its `breakdowns`."""
    for index, entry in enumerate(spec.data.get("metric_list", [])):
        for name in listed(entry.get("macro_average", [])):
            if name not in breakdowns:
                problem = unknown_name("breakdown", name, breakdowns) if breakdowns else f"{name!r} is not a breakdown."
                raise spec.error(["metric_list", index, "macro_average"], f"{problem} List it under `breakdowns`.")


def mean_of(
    values: Sequence[float],
    strata: Sequence[Strata],
    clusters: Sequence[Hashable],
    scale: Scale = "fraction",
    wilson: bool = True,
) -> Estimate:
    """Estimate a task's score from the value, the strata and the cluster of each document."""

    def estimate(indices: Sequence[int]) -> Estimate:
        return estimate_mean(_at(values, indices), _at(clusters, indices), scale, wilson)

    return _over_strata(estimate, strata, clusters)


def difference_of(
    before: Sequence[float],
    after: Sequence[float],
    strata: Sequence[Strata],
    clusters: Sequence[Hashable],
    scale: Scale = "fraction",
    comparisons: int = 1,
) -> Estimate:
    """Estimate the paired difference `after - before` of a task's score."""

    def estimate(indices: Sequence[int]) -> Estimate:
        return estimate_difference(
            _at(before, indices), _at(after, indices), _at(clusters, indices), scale, comparisons
        )

    return _over_strata(estimate, strata, clusters)


def has_equal_weights(strata: Sequence[Strata]) -> bool:
    """Tell whether every document counts as much as any other, so that the score is their plain mean."""
    members = _members(strata)
    weights = {round(len(strata) * share / len(members[stratum]), 9) for stratum, share in _shares(members).items()}
    return weights <= {1} and all(len(own) <= 1 for own in strata)


def _over_strata(
    estimate: Callable[[Sequence[int]], Estimate], strata: Sequence[Strata], clusters: Sequence[Hashable]
) -> Estimate:
    """The strata are combined as the tasks of a group are, so a cluster that spans several is one observation."""
    if len(members := _members(strata)) < 2:
        return estimate(range(len(strata)))
    shares, numbers = _shares(members), {cluster: number for number, cluster in enumerate(clusters)}
    parts = [estimate(indices) for indices in members.values()]
    return combine(parts, [shares[stratum] for stratum in members], [numbers] * len(parts))


def _at(values: Sequence[_T], indices: Sequence[int]) -> Sequence[_T]:
    """The values at these indices. No copy is made of all of them."""
    return values if indices == range(len(values)) else [values[index] for index in indices]


def _members(strata: Sequence[Strata]) -> dict[Stratum, list[int]]:
    members: dict[Stratum, list[int]] = {}
    for index, own in enumerate(strata):
        for stratum in own:
            members.setdefault(stratum, []).append(index)
    return members


def _shares(strata: Collection[Stratum], level: int = 0) -> dict[Stratum, float]:
    """Give each stratum's part of the score. The values that are present at a level divide their parent's part."""
    branches: dict[str, list[Stratum]] = {}
    for stratum in strata:
        if level == len(stratum.values):
            return {stratum: 1.0}
        branches.setdefault(stratum.values[level], []).append(stratum)
    weights = {value: 1.0 if level else branch[0].weight for value, branch in branches.items()}
    total = sum(weights.values())
    return {
        stratum: share * weights[value] / total
        for value, branch in branches.items()
        for stratum, share in _shares(branch, level + 1).items()
    }
