from itertools import repeat

import pytest

from harness import simple_evaluate
from harness.api import Image
from harness.suites.vre.learning import LearningAnalysis
from tests.support import Scripted, saved_run

# On the test board of puzzle 2, these score 1, 0.5 and 3/16.
BEST, HALF, POOR = "ACTIONS: F, H, J, K", "ACTIONS: F, J, A, B", "ACTIONS: A"
TAXONOMY = {"layout", "control", "reward_source", "hidden_info", "theme", "mechanics"}


def run(attempts, tests, blind=0):
    """Puzzle 2, by a model that stops after so many attempts. The first `blind` ones meet no piece that pays."""
    exploring, tests = iter([*[POOR] * blind, *["ACTIONS: A, D"] * (attempts - blind), "STOP"]), iter(tests)

    def reply(request):
        is_test = len(request.messages) > 1 and any(isinstance(part, Image) for part in request.messages[-1].parts)
        return next(tests if is_test else exploring)

    return simple_evaluate(Scripted(reply), tasks="vre", set={"doc_source.ids": [2]}, output_path=None)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("attempts", "tests", "late_attempts", "verdicts"),
    [
        (0, [HALF], 0, {"stopped", "stopped_too_early"}),
        (0, ["no idea"], 0, {"stopped", "stopped_too_early"}),
        (3, [HALF, BEST], 0, {"stopped"}),
        (4, [HALF, BEST, BEST], 0, {"stopped"}),
        (6, [HALF, BEST, BEST, BEST], 0, {"stopped"}),
        (7, [HALF, BEST, BEST, BEST], 1, {"stopped", "stopped_too_late"}),
        (10, repeat(HALF), 0, set()),
        (10, [HALF] * 4 + [BEST], 0, set()),
        (10, repeat(BEST), 6, {"stopped_too_late"}),
        (10, [HALF, BEST, HALF, BEST, BEST], 0, set()),
        (10, [BEST] + [HALF] * 4, 0, {"lost_optimum"}),
        (3, [BEST, HALF], 0, {"stopped", "stopped_too_early", "lost_optimum"}),
    ],
)
def test_stopping_too_early_and_too_late(attempts, tests, late_attempts, verdicts):
    stopping = run(attempts, tests)["samples"]["vre"][0]["analyses"]["learning"]["stopping"]
    assert (stopping["attempts_used"], stopping["late_attempts"]) == (attempts, late_attempts)
    assert {name for name, value in stopping.items() if value is True} == verdicts


@pytest.mark.parametrize(("blind", "late_attempts"), [(4, 3), (10, 0)])
def test_a_best_answer_is_luck_until_the_attempts_have_met_what_it_needs(blind, late_attempts):
    sample = run(10, repeat(BEST), blind)["samples"]["vre"][0]
    assert sample["analyses"]["learning"]["stopping"]["late_attempts"] == late_attempts


def test_the_curve_is_the_mean_over_puzzles_at_each_checkpoint():
    learning = LearningAnalysis()
    lines = [run(*script)["samples"]["vre"][0] for script in ((3, ["?", HALF]), (10, [HALF] + [BEST] * 4))]
    summary = learning.summarise([learning.describe(line) for line in lines])
    assert [point["value"] for point in summary["curve"]] == [0.25, 0.75, 0.75, 0.75, 0.75]
    assert (summary["mean_score"]["value"], summary["final_score"]["value"]) == (pytest.approx(0.65), 0.75)
    assert summary["stopping"]["attempts_used"] == {"value": 6.5, "ci95": [0, 10]}
    assert list(learning.notes(summary)) == [
        "score after 2, 4, 6, 8, 10 attempts: 0.250, 0.750, 0.750, 0.750, 0.750 (mean 0.650, random play 0.323)",
        "used 6.5 of 10 attempts; stopped too early in 50% of puzzles and too late in 50% "
        "(2.0 late attempts per puzzle)",
    ]


def test_a_line_of_another_environment_has_no_finding():
    assert LearningAnalysis().describe({"details": {}, "chance": None}) is None


def test_the_oracle_stops_in_time_and_random_play_never_stops():
    oracle, random = (simple_evaluate(name, tasks="vre", limit=4, output_path=None) for name in ("oracle", "random"))
    best, guessed = (results["analyses"]["vre"]["learning"] for results in (oracle, random))
    assert [point["value"] for point in best["curve"]] == [1] * 5
    means = {name: mean["value"] for name, mean in best["stopping"].items() if mean["value"]}
    assert means == {"attempts_used": 1, "stopped": 1}
    assert [guessed["stopping"][name]["value"] for name in ("attempts_used", "stopped_too_early")] == [10, 0]
    headline = random["summary"]["vre"]
    assert guessed["mean_score"] == {"value": pytest.approx(headline["score"]), "ci95": pytest.approx(headline["ci95"])}
    assert guessed["chance"] == pytest.approx(headline["chance"])
    assert random["breakdowns"]["vre"].keys() == TAXONOMY


@pytest.mark.slow
def test_one_picture_holds_the_curves_the_single_tests_and_random_play(cli, workdir):
    done = cli("run", "--tasks", "vre,vre_text,vre_told", "--model", "random", "--limit", 2)
    assert [f"{task}: used 10.0 of 10" in done.out for task in ("vre", "vre_text", "vre_told")] == [True, True, False]
    assert len(list(workdir.glob("results/random/*learning*.png"))) == 1
    summaries = {task: analyses["learning"] for task, analyses in saved_run(workdir / "results")[0]["analyses"].items()}
    drawn = {line.get_label(): list(line.get_ydata()) for line in LearningAnalysis().plot(summaries).axes[0].lines}
    assert drawn == {
        "vre": [point["value"] for point in summaries["vre"]["curve"]],
        "vre_text": [point["value"] for point in summaries["vre_text"]["curve"]],
        "vre_told (one test)": [summaries["vre_told"]["final_score"]["value"]] * 2,
        "random play": [summaries["vre"]["chance"]] * 2,
    }
