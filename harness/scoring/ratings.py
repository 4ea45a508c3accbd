"""Bradley-Terry ratings on the Elo scale, around players whose ratings are fixed, with a bootstrap over deals."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple, TypedDict

import numpy as np
from numpy.typing import NDArray

ELO = 400 / math.log(10)
"""Rating points for each unit of log-odds. A lead of 400 means odds of 10 to 1."""
RESAMPLES = 2000

_PRIOR = 0.5
"""Each player gets this much of a win and of a loss, spread over its opponents. For one pair it is Jeffreys' prior."""
_RIDGE = 1e-6
"""Keeps a resample finite in which the prior happens to have next to no weight."""
_FEW_DEALS = 4
"""Fewer deals widen an interval no further. The prior then gives it its width, which t would multiply by up to 11."""

Floats = NDArray[np.float64]
_Pair = tuple[str, str]


class MatchResult(NamedTuple):
    """A finished match. Two players always come in the same order."""

    first: str
    second: str
    deal: int
    """Matches with the same number share their cards and their random numbers."""
    points: float
    """Of the first player: 1, 0.5 or 0."""
    moves: str
    """Equal for two matches of a pair that went the same way, move for move."""


class Rating(TypedDict):
    """A rating and its 95% interval. An end is None where the matches set no limit."""

    rating: float
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Strength:
    """A player's rating, with its resampled values."""

    value: float
    resamples: Floats
    has_low: bool
    has_high: bool

    @classmethod
    def mean(cls, games: Sequence["Strength"]) -> "Strength":
        """The mean over several games, each with the same weight."""
        return cls(
            fmean(game.value for game in games),
            np.mean([game.resamples for game in games], axis=0),
            all(game.has_low for game in games),
            all(game.has_high for game in games),
        )

    def rating(self) -> Rating:
        """The rating with its interval."""
        low, high = map(float, np.quantile(self.resamples, [0.025, 0.975]))
        return {"rating": self.value, "low": low if self.has_low else None, "high": high if self.has_high else None}


def strengths(
    matches: Sequence[MatchResult], fixed: Mapping[str, float], rng: np.random.Generator, resamples: int = RESAMPLES
) -> dict[str, Strength]:
    """Rate the players of one game. One that no chain of matches links to a `fixed` player is left out."""
    linked = _reach(fixed, {pair for match in matches for pair in (match[:2], match[1::-1])})
    by_pair: dict[_Pair, list[MatchResult]] = defaultdict(list)
    for match in sorted(matches):
        if match.first in linked and not {match.first, match.second} <= fixed.keys():
            by_pair[match.first, match.second].append(match)
    if not (free := sorted(linked - fixed.keys())):
        return {}
    ratings = _fit(list(by_pair), *_weighted_points(by_pair, free, rng, resamples), free, fixed)
    took_points = {match[:2] for match in matches if match.points > 0}
    took_points |= {match[1::-1] for match in matches if match.points < 1}
    has_high, has_low = _reach(fixed, took_points), _reach(fixed, {pair[::-1] for pair in took_points})
    found = {}
    for name, (value, *resampled) in zip(free, ratings.T.tolist(), strict=True):
        deals = len({match.deal for match in matches if name in match[:2]})
        widened = value + (np.array(resampled) - value) * _widening(max(deals, _FEW_DEALS))
        found[name] = Strength(value, widened, name in has_low and deals > 1, name in has_high and deals > 1)
    return found


def _weighted_points(
    by_pair: Mapping[_Pair, Sequence[MatchResult]], free: Collection[str], rng: np.random.Generator, resamples: int
) -> tuple[Floats, Floats]:
    """The points of each pair's first and second player, in a column. Row 0 is the data, and the others are resamples.

    It is the Bayesian bootstrap: a deal gets a random weight, so no resample loses a pair or an outcome altogether.
    """

    def weights(mean: float = 1) -> Floats:
        return np.append(mean, rng.gamma(mean, size=resamples))

    of_deal: dict[int, Floats] = defaultdict(weights)
    opponents = Counter(name for pair in by_pair for name in pair)
    won, lost = np.zeros((2, 1 + resamples, len(by_pair)))
    for column, (pair, matches) in enumerate(by_pair.items()):
        prior = _PRIOR / max(opponents[name] for name in pair if name in free)
        won[:, column], lost[:, column] = weights(prior), weights(prior)
        # Repeats keep their share of the pair's score, but the pair counts only as many matches as were distinct.
        copies = Counter(match.moves for match in matches)
        for moves, match in {match.moves: match for match in matches}.items():
            weight = of_deal[match.deal] if copies[moves] == 1 else weights()
            weight = weight * copies[moves] * len(copies) / len(matches)
            won[:, column] += weight * match.points
            lost[:, column] += weight * (1 - match.points)
    return won, lost


def _fit(pairs: Sequence[_Pair], won: Floats, lost: Floats, free: Sequence[str], fixed: Mapping[str, float]) -> Floats:
    """The maximum-likelihood ratings of the `free` players for each row. All the rows are solved as one problem."""
    from scipy.optimize import minimize
    from scipy.special import expit, log_expit

    signs = np.array([[(name == first) - (name == second) for first, second in pairs] for name in free], dtype=float)
    offsets = np.array([fixed.get(first, 0) - fixed.get(second, 0) for first, second in pairs]) / ELO

    def loss(flat: Floats) -> tuple[float, Floats]:
        leads = flat.reshape(len(won), -1) @ signs + offsets
        log_likelihood = np.sum((won + lost) * log_expit(leads) - lost * leads)
        slopes = ((won + lost) * expit(leads) - won) @ signs.T
        return _RIDGE * np.sum(flat**2) / 2 - log_likelihood, _RIDGE * flat + slopes.ravel()

    start = np.full(len(won) * len(free), fmean(fixed.values()) / ELO)
    solution: Floats = minimize(loss, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-11}).x
    return ELO * solution.reshape(len(won), -1)


def _widening(deals: int) -> float:
    """With few deals a bootstrap is too narrow. This gives it the width of Student's t interval."""
    from scipy.special import ndtri, stdtrit

    return float(math.sqrt((deals + 1) / (deals - 1)) * stdtrit(deals - 1, 0.975) / ndtri(0.975))


def _reach(start: Collection[str], steps: Collection[_Pair]) -> set[str]:
    """All that can be reached from `start`, itself included."""
    reached = set(start)
    while new := {end for origin, end in steps if origin in reached} - reached:
        reached |= new
    return reached
