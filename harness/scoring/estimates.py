"""Means, their 95% intervals, and the test against chance. docs/results.md gives the methods and their coverage."""

import math
from array import array
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import InitVar, dataclass, replace
from statistics import NormalDist, fmean
from typing import NamedTuple

import numpy as np

from harness.api.environment import Scale
from harness.config import lm_eval_compat

_QUANTILE = 0.975
_ROUNDING = 1e-12
_UNBOUNDED = (-math.inf, math.inf)
# These two and the factors in `_reach` were chosen by simulation: see benchmarks/intervals.py.
_SMALL_SAMPLE = 10
_MISSED_CHANGE = 0.5

Interval = tuple[float, float]
Clusters = Sequence[Hashable] | None
"""A name for each value. Values that share one count as a single observation."""


@dataclass(frozen=True)
class _Sample:
    """The values behind an estimate."""

    values: Sequence[float]
    clusters: Sequence[Hashable]
    weights: Sequence[float]
    scale: Scale
    is_difference: bool
    is_binary: bool
    """Whether the scores, or both scores of each difference, are right or wrong."""
    bounds: Interval
    quantile: float = _QUANTILE
    """Of the interval's upper end."""


class _Spread(NamedTuple):
    """The inputs of `_interval`. Right-or-wrong scores in one sample use Wilson's interval instead."""

    variance: float
    """Of the mean."""
    degrees_of_freedom: float
    size: float
    below: float
    """How far under the mean a score may lie that the sample has missed."""
    above: float


@dataclass(frozen=True)
class Estimate:
    """A score with its standard error and 95% interval. A figure that can't be computed is None."""

    value: float | None = None
    stderr: float | None = None
    ci95: Interval | None = None
    samples: InitVar[Sequence[_Sample]] = ()
    """What it is the weighted mean of. Kept for `combine`, but not as a field, so never saved or compared."""

    def __post_init__(self, samples: Sequence[_Sample]) -> None:
        self._samples: Sequence[_Sample]
        object.__setattr__(self, "_samples", samples)


class Trial(NamedTuple):
    """One scored episode, as the test against chance needs it."""

    score: float
    chance: float
    cluster: Hashable
    scale: Scale = "fraction"
    """Only for a fraction do 0 and 1 mean wrong and right, and is `chance` a probability."""


def estimate_mean(
    values: Sequence[float], clusters: Clusters = None, scale: Scale = "fraction", wilson: bool = True
) -> Estimate:
    """Estimate the mean of a task's scores. Without `wilson`, right-or-wrong ones get the interval of any others."""
    if not values:
        return Estimate()
    sample = _sample(values, values, clusters, scale, is_difference=False)
    return _estimate(replace(sample, is_binary=sample.is_binary and wilson), lm_eval_compat.mean(values))


def estimate_difference(
    before: Sequence[float],
    after: Sequence[float],
    clusters: Clusters = None,
    scale: Scale = "fraction",
    comparisons: int = 1,
) -> Estimate:
    """Estimate the mean of the paired differences `after - before`.

    With several `comparisons`, the interval is widened so that all of theirs hold together at 95% (Bonferroni).
    """
    changes = [new - old for old, new in zip(before, after, strict=True)]
    sample = _sample(changes, [*before, *after], clusters, scale, is_difference=True)
    return _estimate(replace(sample, quantile=1 - (1 - _QUANTILE) / comparisons), lm_eval_compat.mean(changes))


def combine(
    estimates: Sequence[Estimate], weights: Sequence[float], shared: Sequence[Mapping[Hashable, int]] | None = None
) -> Estimate:
    """Estimate the weighted mean of tasks. They count as independent, except for the clusters in `shared`."""
    values = [estimate.value for estimate in estimates if estimate.value is not None]
    if len(values) < len(estimates):
        return Estimate()
    mean = fmean(values, weights)
    if not all(estimate._samples for estimate in estimates):
        return Estimate(mean)
    samples = [
        sample
        for task, (estimate, weight) in enumerate(zip(estimates, weights, strict=True))
        for sample in _as_part(estimate._samples, weight / sum(weights), task, shared[task] if shared else None)
    ]
    strata = _independent(samples)
    combined = _estimate(strata[0], mean) if len(strata) == 1 else _stratified(mean, strata)
    # A further `combine` names the clusters as these estimates did, so only the weights are handed on.
    own = (sample for estimate in estimates for sample in estimate._samples)
    parts = [replace(sample, weights=weighted.weights) for sample, weighted in zip(own, samples, strict=True)]
    return Estimate(mean, combined.stderr, combined.ci95, parts)


def shared_clusters(tasks: Sequence[Iterable[Sequence[Hashable]]]) -> list[dict[Hashable, int]]:
    """Number each task's clusters, so that those with a document or a video in common get the same number.

    A task is given as the cluster and the document of each episode, and perhaps a name for its video, or None.
    """
    links: list[list[Hashable]] = []
    owners = []
    for task, episodes in enumerate(tasks):
        # Equal documents within one task stay apart, as in that task's own interval.
        copies = Counter[Hashable]()
        for cluster, document, *videos in episodes:
            copies[document] += 1
            owners.append((task, cluster))
            named = (("video", video) for video in videos if video is not None)
            links.append([(task, cluster), ("document", document, copies[document]), *named])
    numbered: list[dict[Hashable, int]] = [{} for _ in tasks]
    for (task, cluster), number in zip(owners, components(links), strict=True):
        numbered[task][cluster] = number
    return numbered


def p_above_chance(trials: Sequence[Trial]) -> float | None:
    """Give the one-sided p-value of the scores against random play.

    It is exact for right-or-wrong scores, where a cluster is won or lost as a whole. Otherwise it is a t-test.
    """
    if not trials:
        return None
    scores, chances, clusters, scales = zip(*trials, strict=True)
    if set(scores) <= {0, 1} and all(0 <= chance <= 1 for chance in chances) and set(scales) == {"fraction"}:
        return _tail(round(sum(scores)), Counter((len(part), fmean(part)) for part in by_cluster(chances, clusters)))
    lead = estimate_mean([trial.score - trial.chance for trial in trials], clusters)
    return p_above_zero(lead.value, lead.stderr, len(set(clusters)))


def p_above_zero(mean: float | None, stderr: float | None, size: int) -> float | None:
    """Give the one-sided p-value of a t-test on `size` observations, or None if they have no spread."""
    from scipy.special import stdtr

    return float(stdtr(size - 1, -mean / stderr)) if mean is not None and stderr else None


def by_cluster(values: Sequence[float], clusters: Sequence[Hashable]) -> Iterator[list[float]]:
    """Group the values by their cluster, in the order of each cluster's first value."""
    # Most clusters have one value. Sorting their hashes finds the others, without an object for each cluster.
    hashes = np.sort(np.fromiter(map(hash, clusters), np.int64))
    repeated = set(hashes[1:][hashes[1:] == hashes[:-1]].tolist())
    parts: dict[Hashable, list[float]] = {}
    for cluster, value in zip(clusters, values, strict=True):
        if hash(cluster) in repeated:
            parts.setdefault(cluster, []).append(value)
    for cluster, value in zip(clusters, values, strict=True):
        if hash(cluster) not in repeated:
            yield [value]
        elif cluster in parts:
            yield parts.pop(cluster)


def count_clusters(clusters: Sequence[Hashable]) -> int:
    """The number of different clusters."""
    return sum(1 for _ in by_cluster(range(len(clusters)), clusters))


def components(items: Sequence[Iterable[Hashable]]) -> list[int]:
    """A number for each item, the same for all that a chain of common keys connects."""
    from scipy.cluster.hierarchy import DisjointSet

    connected, first_with = DisjointSet(range(len(items))), dict[Hashable, int]()
    for index, keys in enumerate(items):
        for key in keys:
            connected.merge(index, first_with.setdefault(key, index))
    return [connected[index] for index in range(len(items))]


def _sample(
    values: Sequence[float], scores: Sequence[float], clusters: Clusters, scale: Scale, is_difference: bool
) -> _Sample:
    is_binary = scale != "raw" and set(scores) <= {0, 1}
    is_fraction = scale == "fraction" and 0 <= min(scores) <= max(scores) <= 1
    bounds = (-1.0 if is_difference else 0.0, 1.0) if is_fraction else _UNBOUNDED
    return _Sample(values, clusters or range(len(values)), [1] * len(values), scale, is_difference, is_binary, bounds)


def _as_part(
    samples: Sequence[_Sample], share: float, task: int, numbers: Mapping[Hashable, int] | None
) -> list[_Sample]:
    """Scale one task's weights to sum to `share`, and name its clusters so that they hold among all tasks."""
    total = math.fsum(weight for sample in samples for weight in sample.weights)
    return [
        replace(
            sample,
            weights=[share * weight / total for weight in sample.weights],
            clusters=[(task, cluster) if numbers is None else numbers[cluster] for cluster in sample.clusters],
        )
        for sample in samples
    ]


def _independent(samples: Sequence[_Sample]) -> list[_Sample]:
    """Join the samples that have a cluster in common."""
    connected: dict[int, list[_Sample]] = {}
    for sample, number in zip(samples, components([sample.clusters for sample in samples]), strict=True):
        connected.setdefault(number, []).append(sample)
    return [
        replace(
            parts[0],
            values=[value for part in parts for value in part.values],
            clusters=[cluster for part in parts for cluster in part.clusters],
            weights=[weight for part in parts for weight in part.weights],
            is_binary=all(part.is_binary for part in parts),
            bounds=_widest_bounds(parts),
        )
        for parts in connected.values()
    ]


def _widest_bounds(samples: Sequence[_Sample]) -> Interval:
    return min(sample.bounds[0] for sample in samples), max(sample.bounds[1] for sample in samples)


def _stratified(mean: float, strata: Sequence[_Sample]) -> Estimate:
    shares, means = (
        [sum(stratum.weights) for stratum in strata],
        [fmean(stratum.values, stratum.weights) for stratum in strata],
    )
    parts = list(map(_estimate, strata, means))
    errors = [share * part.stderr for share, part in zip(shares, parts, strict=True) if part.stderr is not None]
    stderr = math.hypot(*errors) if len(errors) == len(strata) else None
    spreads = list(filter(None, map(_spread, strata, (part.stderr for part in parts))))
    if len(spreads) < len(strata):
        return Estimate(mean, stderr)
    if not (ends := _interval(mean, _pooled(spreads, shares), _widest_bounds(strata), strata[0].quantile)):
        return Estimate(mean, stderr)
    # A task with few documents and much weight may move the mean further by itself.
    alone = [
        mean + share * (end - own)
        for share, own, part in zip(shares, means, parts, strict=True)
        for end in part.ci95 or ()
    ]
    low, high = _widest_bounds(strata)
    return Estimate(mean, stderr, (max(low, min([*ends, *alone])), min(high, max([*ends, *alone]))))


def _estimate(sample: _Sample, mean: float) -> Estimate:
    stderr = _stderr(sample)
    interval: Interval | None
    if sample.is_binary:
        interval = _bonett_price(sample) if sample.is_difference else _wilson(mean, sample)
    else:
        spread = _spread(sample, stderr)
        interval = _interval(mean, spread, sample.bounds, sample.quantile) if spread else None
    return Estimate(mean, stderr, interval, [sample])


def _stderr(sample: _Sample) -> float | None:
    """Give lm-eval's standard error, or the cluster-robust one that generalises it."""
    weights = list(map(sum, by_cluster(sample.weights, sample.clusters)))
    if (count := len(weights)) < 2:
        return None
    mean = fmean(sample.values, sample.weights)
    residuals = array(
        "d", (weight * (value - mean) for weight, value in zip(sample.weights, sample.values, strict=True))
    )
    totals = array("d", map(math.fsum, by_cluster(residuals, sample.clusters)))
    if all(abs(total) <= _ROUNDING * weight for total, weight in zip(totals, weights, strict=True)):
        return 0.0
    if count == len(sample.values) and len(set(weights)) == 1:
        return lm_eval_compat.mean_stderr(sample.values)
    return math.hypot(*totals) * math.sqrt(count / (count - 1)) / sum(weights)


def _effective_size(sample: _Sample) -> float:
    """Give the number of independent values that would be as precise.

    It is Kish's size of the clusters if the values in each agree, and nears that of the values as they disagree more.
    """
    of_clusters = sum(sum(part) ** 2 for part in by_cluster(sample.weights, sample.clusters))
    parts = zip(by_cluster(sample.weights, sample.clusters), by_cluster(sample.values, sample.clusters), strict=True)
    # The summed weight of each cluster's pairs of values, and the variance within it.
    pairs = [
        (sum(part) ** 2 - sum(weight**2 for weight in part), float(np.var(values, ddof=1)))
        for part, values in parts
        if len(set(values)) > 1
    ]
    within = [weight * variance for weight, variance in pairs]
    # Less two standard errors, so that disagreement in a few clusters counts for nothing.
    if (surely_within := sum(within) - 2 * math.hypot(*within)) <= 0:
        return sum(sample.weights) ** 2 / of_clusters
    mean = fmean(sample.values, sample.weights)
    total = fmean([(value - mean) ** 2 for value in sample.values], sample.weights)
    of_values = sum(weight**2 for weight in sample.weights)
    return sum(sample.weights) ** 2 / max(of_clusters - surely_within / total, of_values)


def _spread(sample: _Sample, stderr: float | None) -> _Spread | None:
    mean = fmean(sample.values, sample.weights)
    if stderr is None:  # One observation says nothing of the variance, so it is the largest that the bounds allow.
        if sample.bounds == _UNBOUNDED and not sample.is_binary:
            return None
        variance, freedom = 1.0 if sample.is_difference else 0.25, math.inf
    else:
        variance, freedom = stderr**2, count_clusters(sample.clusters) - 1
    return _Spread(variance, freedom, _effective_size(sample), *_reach(sample, mean, is_constant=not stderr))


def _reach(sample: _Sample, mean: float, is_constant: bool) -> tuple[float, float]:
    """How far below and above the mean a score may lie that the sample has missed."""
    low, high = sample.bounds
    if sample.bounds != _UNBOUNDED and (sample.is_binary or not sample.is_difference):
        return mean - low, high - mean
    means = [mean] if is_constant else list(map(fmean, by_cluster(sample.values, sample.clusters)))
    under, over = mean - min(means), max(means) - mean
    # The sample's range, and more on its longer side. A larger sample has missed less of the tail.
    fade = min(1, math.sqrt(_SMALL_SAMPLE / len(means)))
    below, above = (fade * (under + over + 3 * max(excess, 0)) for excess in (under - over, over - under))
    if sample.scale != "normalized" and sample.bounds == _UNBOUNDED:
        return below, above
    if sample.is_difference:
        return max(below, _MISSED_CHANGE), max(above, _MISSED_CHANGE)
    # The anchors, 0 and 1, give a long tail its scale, so it is cut at twice the mean's distance from the other one.
    below, above = min(below, under + 2 * abs(1 - mean)), min(above, over + 2 * abs(mean))
    # A player that always draws may yet win, which scores more than the oracle's average of 1.
    return max(below, mean), max(above, 1 - mean, mean if is_constant else 0)


def _pooled(spreads: Sequence[_Spread], shares: Sequence[float]) -> _Spread:
    """Give the spread of a weighted sum of independent means, with Satterthwaite's degrees of freedom."""
    variances = [share**2 * spread.variance for share, spread in zip(shares, spreads, strict=True)]
    denominator = sum(
        variance**2 / spread.degrees_of_freedom for variance, spread in zip(variances, spreads, strict=True)
    )
    influences = [share**2 / spread.size for share, spread in zip(shares, spreads, strict=True)]
    return _Spread(
        variance=sum(variances),
        degrees_of_freedom=sum(variances) ** 2 / denominator if denominator else math.inf,
        size=1 / sum(influences),
        below=fmean([spread.below for spread in spreads], influences),
        above=fmean([spread.above for spread in spreads], influences),
    )


def _interval(mean: float, spread: _Spread, bounds: Interval, quantile: float) -> Interval | None:
    """Student's t, widened as Wilson's is: each end takes the variance that the scores would have if it were true."""
    from scipy.special import stdtrit

    z = NormalDist().inv_cdf(quantile)
    students = float(stdtrit(spread.degrees_of_freedom, quantile)) * math.sqrt(spread.variance)

    def margin(reach: float) -> float:
        if reach <= _ROUNDING:
            return students
        # Scores at `reach` move the mean by m if their share is m / reach. The variance is then a quadratic in m.
        square, linear = spread.size + z**2, z**2 * (reach - spread.size * spread.variance / reach)
        return max(students, (linear + math.sqrt(linear**2 + 4 * square * spread.size * students**2)) / (2 * square))

    low, high = mean - margin(spread.below), mean + margin(spread.above)
    return (max(low, bounds[0]), min(high, bounds[1])) if low < high else None


def _wilson(mean: float, sample: _Sample) -> Interval:
    size, z = _effective_size(sample), NormalDist().inv_cdf(sample.quantile)
    shrink = 1 + z**2 / size
    centre = (mean + z**2 / (2 * size)) / shrink
    margin = z * math.sqrt(mean * (1 - mean) / size + (z / (2 * size)) ** 2) / shrink
    return (centre - margin if mean > 0 else 0.0, centre + margin if mean < 1 else 1.0)


def _bonett_price(changes: _Sample) -> Interval:
    size = _effective_size(changes)
    gains, losses = (size * fmean([value == sign for value in changes.values], changes.weights) for sign in (1, -1))
    up, down = (gains + 1) / (size + 2), (losses + 1) / (size + 2)
    margin = NormalDist().inv_cdf(changes.quantile) * math.sqrt((up + down - (up - down) ** 2) / (size + 2))
    return max(up - down - margin, changes.bounds[0]), min(up - down + margin, changes.bounds[1])


def _tail(hits: int, clusters: Counter[tuple[int, float]]) -> float:
    """Give the probability of `hits` or more. `clusters` counts the clusters of each (size, chance)."""
    from scipy.special import gammaln, xlog1py, xlogy

    totals = np.ones(1)
    for (size, chance), count in clusters.items():
        # The binomial law by hand, since importing scipy.stats takes a second.
        wins = np.arange(count + 1)
        ways = gammaln(count + 1) - gammaln(wins + 1) - gammaln(count - wins + 1)
        spread = np.zeros(count * size + 1)
        spread[::size] = np.exp(ways + xlogy(wins, chance) + xlog1py(count - wins, -chance))
        totals = np.convolve(totals, spread)
    return min(float(totals[hits:].sum()), 1.0)
