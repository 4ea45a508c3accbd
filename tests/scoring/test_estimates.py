from math import inf
from random import Random
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchmarks.intervals import FAMILIES, measure
from harness.scoring.estimates import Estimate, by_cluster, combine, estimate_difference, estimate_mean, shared_clusters

SCORES = st.sampled_from([0.0, 1.0, 1.0, 0.25, 0.6])
# For each family. Wilson's is 0.19 wide at 100 documents and 0.53 at 10. Raw returns have no common unit.
WIDEST = (0.21, 0.21, 0.27, 0.53, 0.7, 0.75, 1.4, inf, 0.2, 2.2)


@pytest.mark.parametrize(("right", "total"), [(0, 1), (0, 50), (17, 50), (50, 50), (1, 2)])
def test_right_or_wrong_scores_get_wilsons_interval(right, total):
    estimate = estimate_mean([1.0] * right + [0.0] * (total - right))
    assert estimate.value == right / total
    assert estimate.ci95 == pytest.approx(tuple(stats.binomtest(right, total).proportion_ci(method="wilson")))


@pytest.mark.parametrize(("size", "most"), [(4, 1.5), (10, 2), (100, 1.15), (2000, 1.01)])
def test_other_scores_get_students_interval_widened_less_as_they_grow(size, most):
    values = list(stats.norm.ppf([(index + 0.5) / size for index in range(size)], loc=3, scale=4))
    estimate, (low, high) = estimate_mean(values), stats.ttest_1samp(values, 0).confidence_interval()
    assert estimate.stderr == pytest.approx(stats.sem(values))
    assert sum(estimate.ci95) / 2 == pytest.approx(3)
    assert 1 - 1e-9 < (estimate.ci95[1] - estimate.ci95[0]) / (high - low) < most


def test_the_interval_reaches_further_on_the_side_of_a_long_tail():
    estimate = estimate_mean([1, 1, 2, 2, 2, 3, 3, 4, 6, 16], scale="raw")
    assert estimate.ci95[1] - estimate.value > 1.5 * (estimate.value - estimate.ci95[0])


@pytest.mark.slow
@pytest.mark.parametrize(("family", "widest"), list(zip(FAMILIES, WIDEST, strict=True)))
def test_the_truth_is_covered_93_times_in_100_by_a_useful_interval(family, widest):
    for case in FAMILIES[family]():
        measured = measure(case, draws=300 if "tasks" in family or "games" in family else 1000)
        assert measured.coverage >= 0.93, case.name
        assert measured.width <= widest, case.name


@given(st.lists(st.lists(SCORES, min_size=1, max_size=5), min_size=1, max_size=4), st.booleans(), st.booleans())
def test_a_group_of_fractions_has_an_interval_around_its_mean(tasks, by_size, share_documents):
    weights = [len(task) if by_size else 1 for task in tasks]
    shared = shared_clusters([[(doc, doc) for doc in range(len(task))] for task in tasks]) if share_documents else None
    group = combine(list(map(estimate_mean, tasks)), weights, shared)
    assert group.value == pytest.approx(fmean(map(fmean, tasks), weights))
    assert -1e-9 <= group.ci95[0] <= group.value + 1e-9
    assert group.ci95[0] < group.ci95[1]
    assert group.value - 1e-9 <= group.ci95[1] <= 1 + 1e-9


@given(st.lists(SCORES, min_size=2, max_size=8), st.integers(1, 4))
def test_copies_of_a_task_say_no_more_than_one(scores, copies):
    task, shared = estimate_mean(scores), shared_clusters([[(doc, doc) for doc in range(len(scores))]] * copies)
    group = combine([task] * copies, [1] * copies, shared)
    assert (group.value, group.stderr, *group.ci95) == pytest.approx((task.value, task.stderr, *task.ci95), abs=1e-9)


def test_clusters_are_shared_through_their_documents_and_not_their_names():
    tasks = [[("x", "a"), ("x", "b"), ("y", "c")], [("x", "d"), ("z", "b")], [(0, "e"), (1, "e")]]
    first, second, third = shared_clusters(tasks)
    assert first["x"] == second["z"]
    assert len({first["x"], first["y"], second["x"], third[0], third[1]}) == 5


@pytest.mark.parametrize("scale", ["normalized", "raw"])
def test_a_tie_in_one_game_leaves_a_group_its_interval(scale):
    before, after = [0.1, 0.4, 0.2, 0.3] * 3, [0.7, 0.9, 0.6, 1.1] * 3
    games = [estimate_difference(before, scores, scale=scale) for scores in (before, after)]
    low, high = combine(games, [1, 1]).ci95
    assert 0 < low < 0.575 / 2 < high < 0.575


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


def test_a_paired_difference_of_graded_scores_is_the_mean_of_the_changes():
    before, after = [3.0, 1.0, 4.0, 1.5], [3.5, 2.5, 4.0, 2.0]
    (low, high), students = (
        estimate_difference(before, after).ci95,
        stats.ttest_rel(after, before).confidence_interval(),
    )
    assert (low, high) == pytest.approx(estimate_mean([0.5, 1.5, 0, 0.5]).ci95)
    assert low <= students.low < students.high <= high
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


def test_questions_on_one_video_count_for_as_much_as_their_scores_differ():
    videos = [question // 8 for question in range(4000)]
    rng = Random(0)
    unrelated, alike = [float(rng.random() < 0.5) for _ in videos], [float(video % 2) for video in videos]

    def width(*arguments):
        low, high = estimate_mean(*arguments).ci95
        return high - low

    assert width(unrelated) <= width(unrelated, videos) < 1.4 * width(unrelated)
    assert width(alike, videos) == pytest.approx(width(alike[::8]))


@given(st.lists(st.integers(-2, 7)))  # -1 and -2 have the same hash.
def test_values_are_grouped_in_the_order_of_each_clusters_first(clusters):
    expected = [[index for index, own in enumerate(clusters) if own == name] for name in dict.fromkeys(clusters)]
    assert list(by_cluster(range(len(clusters)), clusters)) == expected
