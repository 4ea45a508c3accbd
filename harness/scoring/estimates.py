"""Means and their 95% intervals."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from statistics import NormalDist

from harness.api.environment import Scale
from harness.scoring import lm_eval_adapter

_QUANTILE = 0.975
_ROUNDING = 1e-12
_Z = NormalDist().inv_cdf(_QUANTILE)


@dataclass(frozen=True)
class Estimate:
    value: float | None = None
    stderr: float | None = None
    ci95: tuple[float, float] | None = None


Clusters = Sequence[Hashable] | None
"""A name for each value. Values that share one count as a single observation."""


def by_cluster(values: Sequence[float], clusters: Clusters) -> list[list[float]]:
    parts: dict[Hashable, list[float]] = {}
    for cluster, value in zip(clusters or range(len(values)), values, strict=True):
        parts.setdefault(cluster, []).append(value)
    return list(parts.values())


def estimate_mean(values: Sequence[float], clusters: Clusters = None, scale: Scale = "fraction") -> Estimate:
    """Wilson's interval for right-or-wrong scores, Student's t for the rest."""
    if not values:
        return Estimate()
    mean, parts = lm_eval_adapter.mean(values), by_cluster(values, clusters)
    stderr = _stderr(values, parts)
    is_fraction = scale == "fraction" and all(0 <= value <= 1 for value in values)
    # Equal scores would give t no width. Wilson's assumes the widest spread that a fraction can have.
    if (scale != "raw" and set(values) <= {0, 1}) or (is_fraction and not stderr):
        return Estimate(mean, stderr, _wilson(mean, _effective_size(parts)))
    if scale == "normalized" and stderr == 0:
        # Episodes of a kind that wasn't seen may be this common, and are taken to score 0 or 1.
        unseen = _wilson(0, _effective_size(parts))[1]
        return Estimate(mean, stderr, (mean - unseen * max(mean, 0), mean + unseen * max(1 - mean, 0)))
    if stderr is None or (scale == "raw" and not stderr):
        return Estimate(mean, stderr)
    margin = _t_margin(stderr, len(parts))
    low, high = mean - margin, mean + margin
    return Estimate(mean, stderr, (max(low, 0.0), min(high, 1.0)) if is_fraction else (low, high))


def estimate_difference(
    before: Sequence[float], after: Sequence[float], clusters: Clusters = None, scale: Scale = "fraction"
) -> Estimate:
    """The mean of paired changes: Bonett and Price's interval for right-or-wrong scores, Student's t for the rest."""
    changes = [new - old for old, new in zip(before, after, strict=True)]
    mean, parts = lm_eval_adapter.mean(changes), by_cluster(changes, clusters)
    stderr = _stderr(changes, parts)
    if scale != "raw" and {*before, *after} <= {0, 1}:
        weight = _effective_size(parts) / len(changes)
        size = weight * len(changes) + 2
        up, down = (weight * changes.count(1) + 1) / size, (weight * changes.count(-1) + 1) / size
        centre, margin = up - down, _Z * math.sqrt((up + down - (up - down) ** 2) / size)
    elif stderr:
        centre, margin = mean, _t_margin(stderr, len(parts))
    else:
        return Estimate(mean, stderr)
    bound = 1 if scale == "fraction" and all(0 <= value <= 1 for value in (*before, *after)) else math.inf
    return Estimate(mean, stderr, (max(centre - margin, -bound), min(centre + margin, bound)))


def combine(estimates: Sequence[Estimate], weights: Sequence[float]) -> Estimate:
    """The weighted mean of independent estimates. Their margins add in quadrature, each side apart (MOVER)."""
    parts = [
        (weight, each.value, each) for weight, each in zip(weights, estimates, strict=True) if each.value is not None
    ]
    if len(parts) < len(estimates):
        return Estimate()
    total = sum(weights)
    mean = math.fsum(weight * value for weight, value, _ in parts) / total
    errors = [weight * each.stderr for weight, _, each in parts if each.stderr is not None]
    below = [weight * (value - each.ci95[0]) for weight, value, each in parts if each.ci95]
    above = [weight * (each.ci95[1] - value) for weight, value, each in parts if each.ci95]
    interval = (mean - math.hypot(*below) / total, mean + math.hypot(*above) / total)
    return Estimate(
        mean,
        math.hypot(*errors) / total if len(errors) == len(parts) else None,
        interval if len(below) == len(parts) else None,
    )


def _stderr(values: Sequence[float], parts: Sequence[Sequence[float]]) -> float | None:
    """lm-eval's, or the cluster-robust one that generalises it."""
    if len(parts) < 2:
        return None
    mean = lm_eval_adapter.mean(values)
    if all(math.isclose(lm_eval_adapter.mean(part), mean, abs_tol=_ROUNDING) for part in parts):
        return 0.0
    if len(parts) == len(values):
        return lm_eval_adapter.mean_stderr(values)
    spread = math.hypot(*(math.fsum(value - mean for value in part) for part in parts))
    return spread * math.sqrt(len(parts) / (len(parts) - 1)) / len(values)


def _effective_size(parts: Sequence[Sequence[float]]) -> float:
    """Kish's: the number of clusters if they are of one size, and less if some outweigh the others."""
    return sum(map(len, parts)) ** 2 / sum(len(part) ** 2 for part in parts)


def _t_margin(stderr: float, size: int) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(size - 1, _QUANTILE)) * stderr


def _wilson(mean: float, size: float) -> tuple[float, float]:
    shrink = 1 + _Z**2 / size
    centre = (mean + _Z**2 / (2 * size)) / shrink
    margin = _Z * math.sqrt(mean * (1 - mean) / size + (_Z / (2 * size)) ** 2) / shrink
    return (centre - margin if mean > 0 else 0.0, centre + margin if mean < 1 else 1.0)
