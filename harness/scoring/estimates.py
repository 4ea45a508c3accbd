"""Means and their 95% intervals."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

from harness.scoring import lm_eval_adapter

_QUANTILE = 0.975


@dataclass(frozen=True)
class Estimate:
    value: float | None = None
    stderr: float | None = None
    ci95: tuple[float, float] | None = None


def estimate_mean(values: Sequence[float]) -> Estimate:
    """Wilson's interval for right-or-wrong scores, Student's t for the rest."""
    if not values:
        return Estimate()
    mean = lm_eval_adapter.mean(values)
    stderr = lm_eval_adapter.mean_stderr(values) if len(values) > 1 else None
    is_fraction = all(0 <= value <= 1 for value in values)
    # Equal scores would give t no width. Wilson's assumes the widest spread that a fraction can have.
    if set(values) <= {0, 1} or (is_fraction and len(set(values)) == 1):
        return Estimate(mean, stderr, _wilson(mean, len(values)))
    if stderr is None:
        return Estimate(mean)
    from scipy.special import stdtrit

    margin = float(stdtrit(len(values) - 1, _QUANTILE)) * stderr
    low, high = mean - margin, mean + margin
    return Estimate(mean, stderr, (max(low, 0.0), min(high, 1.0)) if is_fraction else (low, high))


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


def _wilson(mean: float, size: int) -> tuple[float, float]:
    z = NormalDist().inv_cdf(_QUANTILE)
    centre = (mean + z * z / (2 * size)) / (1 + z * z / size)
    margin = z * math.sqrt(mean * (1 - mean) / size + (z / (2 * size)) ** 2) / (1 + z * z / size)
    return (centre - margin if mean > 0 else 0.0, centre + margin if mean < 1 else 1.0)
