"""Metrics over all the replies that `repeats` asks for: their mean, and pass@k."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from harness.config.node import ConfigNode, listed
from harness.config.task import MEAN_OVER_REPEATS, PASS_AT_K
from harness.scoring.metric_list import SHARED_KEYS


@dataclass(frozen=True)
class OverRepeats:
    """Gives a question one value, from the value that each of its replies gets by itself."""

    k: int | None = None
    """The k of pass@k. None for the mean."""

    @property
    def name(self) -> str:
        return MEAN_OVER_REPEATS if self.k is None else f"pass@{self.k}"

    def score(self, values: Sequence[float]) -> float:
        """Give the mean, or the share of all the sets of k replies that hold a right one.

        That share is the unbiased estimator of pass@k (Chen et al., 2021). A reply is right if its value is 1.
        """
        if self.k is None:
            return fmean(values)
        wrong = sum(value != 1 for value in values)
        return 1 - math.comb(wrong, self.k) / math.comb(len(values), self.k)

    def chance(self, values: Sequence[float]) -> float:
        """Give the expected score of replies that are drawn at random from guesses with these values."""
        return fmean(values) if self.k is None else 1 - fmean(value != 1 for value in values) ** self.k


def over_repeats(entry: ConfigNode, repeats: int) -> list[OverRepeats]:
    """Read an entry of `metric_list` that is `mean_over_repeats`, `pass@4`, or `pass_at_k` with its `k`."""
    name = entry.data["metric"]
    allowed = ("metric", *SHARED_KEYS, *(["k"] if name == PASS_AT_K else []))
    if options := entry.without(*allowed).data:
        hint = "Put scoring options on the metric that scores each reply, such as exact_match."
        raise entry.error([], f"{name} doesn't take {', '.join(options)}. {hint}")
    if name == MEAN_OVER_REPEATS:
        return [OverRepeats()]
    if name == PASS_AT_K:
        place, sizes = "k", listed(entry.data.get("k", []))
    else:
        written = name.removeprefix("pass@")
        place, sizes = "metric", [int(written) if written.isdecimal() and len(written) < 10 else written]
    if not sizes or not all(type(k) is int and k >= 1 for k in sizes):
        raise entry.error([place], "k is a whole number from 1. Write `metric: pass@4`, or pass_at_k with `k: [1, 4]`.")
    if (most := max(sizes)) > repeats:
        problem = f"pass@{most} needs at least {most} replies to each question, but repeats is {repeats}."
        raise entry.error([place], f"{problem} Lower k, or run the task with `repeats: {most}` or more.")
    return list(map(OverRepeats, sizes))
