"""Bradley-Terry ratings and their intervals."""

import math
from itertools import combinations

import numpy as np
import pytest

from harness.scoring.ratings import ELO, MatchResult, Strength, strengths


def series(first, second, points, moves=None):
    return [MatchResult(first, second, deal, one, moves or str(deal)) for deal, one in enumerate(points)]


def rate(matches, fixed=None, resamples=400):
    found = strengths(matches, fixed or {"zero": 0}, np.random.default_rng(0), resamples)
    return {name: strength.rating() for name, strength in found.items()}


def width(rating):
    return rating["high"] - rating["low"]


def test_one_pair_has_the_log_odds_of_its_points_above_the_fixed_player():
    rating = rate(series("a", "anchor", [1] * 6 + [0.5] * 2 + [0] * 2), {"anchor": 300})["a"]
    assert rating["rating"] == pytest.approx(300 + 400 * math.log10(7.5 / 3.5), abs=0.5)


@pytest.mark.slow
def test_the_fit_is_that_of_a_logistic_regression():
    from sklearn.linear_model import LogisticRegression

    rng, true = np.random.default_rng(1), {"a": 300, "b": 120, "c": -80, "zero": 0}
    matches = [
        match
        for first, second in combinations(true, 2)
        for match in series(first, second, 1.0 * (rng.logistic(size=400) < (true[first] - true[second]) / ELO))
    ]
    signs = [[(name == match.first) - (name == match.second) for name in "abc"] for match in matches]
    fitted = LogisticRegression(C=1e9, fit_intercept=False, tol=1e-8).fit(signs, [match.points for match in matches])
    ours = rate(matches, resamples=20)
    assert [ours[name]["rating"] for name in "abc"] == pytest.approx(ELO * fitted.coef_[0], abs=2)


def test_an_end_is_open_unless_a_chain_of_points_leads_to_a_fixed_player():
    matches = [*series("a", "zero", [1] * 9), *series("b", "zero", [1] * 9), *series("a", "b", [1, 0] * 4)]
    ratings = rate([*matches, *series("c", "zero", [0] * 9), *series("d", "e", [1, 0])])
    assert {name: (own["low"] is None, own["high"] is None) for name, own in ratings.items()} == {
        "a": (False, True),
        "b": (False, True),
        "c": (True, False),
    }
    assert ratings["a"]["low"] < ratings["a"]["rating"] - 100 < 1000
    assert None not in rate([*matches, MatchResult("b", "zero", 9, 0.5, "draw")])["a"].values()


def test_two_matches_a_pair_rule_out_a_rating_far_above_an_opponent_that_won_both():
    fixed = {"random": 0, "noisy": 215, "oracle": 703}
    matches = [*series("a", "random", [0, 0.5]), *series("a", "noisy", [0, 0.5]), *series("a", "oracle", [0, 0])]
    rating = rate(matches, fixed)["a"]
    assert -1000 < rating["low"] < -300
    assert 300 < rating["high"] < 1000


def test_repeats_of_a_match_dont_narrow_the_interval():
    def field(count, moves):
        return [*series("a", "zero", [1, 0] * 5), *series("b", "zero", [1, 0] * 5), *series("a", "b", count, moves)]

    cases = ([1], "x"), ([1] * 10, "x"), ([1] * 10, None)
    once, repeated, varied = (rate(field(*case), resamples=5000)["a"] for case in cases)
    assert repeated["rating"] == pytest.approx(once["rating"], abs=0.5)
    assert width(repeated) == pytest.approx(width(once), rel=0.15)
    assert varied["rating"] > once["rating"] + 50


def test_repeats_keep_their_share_of_the_score():
    rating = rate([*series("a", "zero", [1] * 9, "x"), MatchResult("a", "zero", 9, 0, "y")])["a"]
    assert rating["rating"] == pytest.approx(400 * math.log10((1.8 + 0.5) / (0.2 + 0.5)), abs=0.5)


def test_matches_on_one_deal_are_resampled_together():
    fixed, points = dict.fromkeys("wxyz", 0), [1, 0] * 10
    shared = [match for name in fixed for match in series("a", name, points)]
    apart = [match._replace(deal=deal) for deal, match in enumerate(shared)]
    assert width(rate(shared, fixed)["a"]) > 1.7 * width(rate(apart, fixed)["a"])


def test_games_weigh_equally_however_many_matches_they_have():
    rng = np.random.default_rng(0)
    long, short = (strengths(series("a", "z", one), {"z": 0}, rng, 50)["a"] for one in ([1, 1, 0] * 50, [0, 0]))
    overall = Strength.mean([long, short]).rating()
    assert (overall["rating"], overall["low"]) == (pytest.approx((long.value + short.value) / 2), None)


@pytest.mark.slow
def test_the_intervals_cover_known_strengths_and_tell_them_apart():
    rng, fixed, true = np.random.default_rng(2), {"x": 0, "y": 250, "z": 600}, {"a": -50, "b": 200, "c": 500}
    everyone, covered, widths = true | fixed, [], []
    for _ in range(60):
        matches = [
            match
            for first, second in combinations(everyone, 2)
            for match in series(first, second, 1.0 * (ELO * rng.logistic(size=10) < everyone[first] - everyone[second]))
        ]
        for name, own in rate(matches, fixed, resamples=200).items():
            low, high = own["low"] or -math.inf, own["high"] or math.inf
            covered.append(low <= true[name] <= high)
            widths.append(high - low)
    assert np.mean(covered) >= 0.92
    assert np.median(widths) < 400
