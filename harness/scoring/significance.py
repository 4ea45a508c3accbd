"""The test against chance: how often random play would score at least as well."""

from collections import Counter
from collections.abc import Hashable, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from harness.api.environment import Scale
from harness.scoring.estimates import by_cluster, estimate_mean


class Trial(NamedTuple):
    score: float
    chance: float
    cluster: Hashable
    scale: Scale = "fraction"
    """On another, 0 and 1 aren't wrong and right, and chance is no probability."""


def p_above_chance(trials: Sequence[Trial]) -> float | None:
    """One-sided. Exact for right-or-wrong scores, where a cluster is won or lost as a whole. Otherwise a t-test."""
    if not trials:
        return None
    scores, chances, clusters, scales = zip(*trials, strict=True)
    if set(scores) <= {0, 1} and all(0 <= chance <= 1 for chance in chances) and set(scales) == {"fraction"}:
        return _tail(round(sum(scores)), Counter((len(each), fmean(each)) for each in by_cluster(chances, clusters)))
    lead = estimate_mean([trial.score - trial.chance for trial in trials], clusters)
    return p_above_zero(lead.value, lead.stderr, len(set(clusters)))


def p_above_zero(mean: float | None, stderr: float | None, size: int) -> float | None:
    from scipy.special import stdtr

    return float(stdtr(size - 1, -mean / stderr)) if mean is not None and stderr else None


def _tail(hits: int, bets: Counter[tuple[int, float]]) -> float:
    """The chance of `hits` or more, from so many bets of each (worth, chance)."""
    from scipy.special import gammaln, xlog1py, xlogy

    totals = np.ones(1)
    for (worth, chance), count in bets.items():
        # The binomial law by hand, since importing scipy.stats takes a second.
        wins = np.arange(count + 1)
        ways = gammaln(count + 1) - gammaln(wins + 1) - gammaln(count - wins + 1)
        spread = np.zeros(count * worth + 1)
        spread[::worth] = np.exp(ways + xlogy(wins, chance) + xlog1py(count - wins, -chance))
        totals = np.convolve(totals, spread)
    return min(float(totals[hits:].sum()), 1.0)
