from random import Random

import pytest
from scipy import stats

from harness.scoring.estimates import Estimate, combine, estimate_difference, estimate_mean


@pytest.mark.parametrize(("right", "total"), [(0, 1), (0, 50), (17, 50), (50, 50), (1, 2)])
def test_right_or_wrong_scores_get_wilsons_interval(right, total):
    estimate = estimate_mean([1.0] * right + [0.0] * (total - right))
    assert estimate.value == right / total
    assert estimate.ci95 == pytest.approx(tuple(stats.binomtest(right, total).proportion_ci(method="wilson")))


def test_other_scores_get_students_interval():
    values = [3.0, -1.5, 4.0, 8.25]
    estimate = estimate_mean(values)
    assert estimate.stderr == pytest.approx(stats.sem(values))
    assert estimate.ci95 == pytest.approx(tuple(stats.ttest_1samp(values, 0).confidence_interval()))


def test_the_interval_of_fractions_stays_within_0_and_1_and_has_width():
    assert estimate_mean([0.1, 0.9]).ci95 == (0, 1)
    low, high = estimate_mean([0.4, 0.4]).ci95
    assert 0 < low < 0.3 < 0.5 < high < 1


def test_too_few_scores_give_no_figures():
    assert estimate_mean([]) == Estimate()
    assert estimate_mean([2.5]) == Estimate(2.5)
    assert combine([estimate_mean([1.0]), Estimate()], [1, 0]) == Estimate()


@pytest.mark.parametrize("weights", [(1, 1), (20, 60)])
def test_a_groups_interval_covers_the_truth_95_times_in_100(weights):
    rng, rates, sizes = Random(0), (0.3, 0.8), (20, 60)
    truth = sum(weight * rate for weight, rate in zip(weights, rates, strict=True)) / sum(weights)
    covered = 0
    for _ in range(2000):
        tasks = [[float(rng.random() < rate) for _ in range(size)] for rate, size in zip(rates, sizes, strict=True)]
        low, high = combine([estimate_mean(task) for task in tasks], weights).ci95
        covered += low <= truth <= high
    assert 0.93 < covered / 2000 < 0.97


def test_a_paired_difference_of_graded_scores_is_students():
    before, after = [3.0, 1.0, 4.0, 1.5], [3.5, 2.5, 4.0, 2.0]
    expected = stats.ttest_rel(after, before).confidence_interval()
    assert estimate_difference(before, after).ci95 == pytest.approx(tuple(expected))
    assert estimate_difference(before, before) == Estimate(0, 0, None)


def test_a_paired_difference_of_right_or_wrong_scores_covers_the_truth():
    rng, outcomes, weights = Random(0), [(0, 0), (0, 1), (1, 0), (1, 1)], [0.4, 0.2, 0.05, 0.35]
    intervals = [
        estimate_difference(*zip(*rng.choices(outcomes, weights, k=50), strict=True)).ci95 for _ in range(2000)
    ]
    assert 0.93 < sum(low <= 0.15 <= high for low, high in intervals) / 2000 < 0.97


def test_a_return_that_happens_to_look_like_a_fraction_is_not_taken_for_one():
    low, high = estimate_mean([0.0, 0.1, 0.9], scale="normalized").ci95
    assert low < 0 < 1 < high
    assert estimate_mean([0.0, 0.0, 1.0], scale="raw").ci95[0] < 0
    assert estimate_mean([0.0] * 10, scale="raw").ci95 is None


@pytest.mark.parametrize("value", [-0.01, 0.5, 1.2])
def test_equal_normalized_returns_still_get_an_interval(value):
    (low, high), (near_low, near_high) = (estimate_mean([value] * n, scale="normalized").ci95 for n in (10, 100))
    ends = [round(end, 12) for end in (low, near_low, value, near_high, high)]
    assert ends == sorted(ends)
    assert high - low > 0.25 > near_high - near_low > 0
