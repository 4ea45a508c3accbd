import json

import pytest

from harness import simple_evaluate
from harness.api import Delivery, Reply
from tests.support import Scripted, quiz_rows, saved_run, table_rows, write_task, write_video, write_yaml


@pytest.fixture
def task(workdir):
    write_video(workdir / "a.mp4")
    return write_task(workdir, quiz_rows(30), doc_to_video="a.mp4", video={"fps": 2}, metadata={"version": 1})


def answering(mode, fps, temperature=0):
    return Scripted(Reply("A", videos=(Delivery(mode=mode, fps=fps),), details={"temperature": temperature}))


def test_paired_differences_of_tasks_and_groups(cli, workdir, task):
    write_task(workdir, quiz_rows(1), name="small")
    aggregate = [{"metric": "exact_match", "weight_by_size": False}]
    write_yaml(workdir / "both.yaml", {"group": "both", "task": ["quiz", "small"], "aggregate_metric_list": aggregate})
    for model, output in ((Scripted("B"), "a"), (Scripted("A", name="newer"), "a"), ("oracle", "b/mine.json")):
        simple_evaluate(model, tasks="both", include_path=workdir, output_path=output)
    done = cli("compare", "a", next(workdir.glob("b/mine_*.json")))
    assert (done.status, done.err) == (0, "")
    quiz, small, both = table_rows(done.out)
    # Bonett and Price, with 20 gains and no losses in 30: 20/32 +- 1.96 * sqrt((22/32 - (20/32)**2) / 32).
    assert list(quiz.values())[2:] == ["0.333", "1.000", "+0.667", "+0.436 to +0.814", "30", "20", "0"]
    assert (small["B - A"], both["B - A"], both["Pairs"]) == ("+0.000", "+0.333", "31")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "warning"),
    [
        ({"set": {"description": "Think. "}}, "The prompts of 30 documents differ"),
        ({"set": {"metadata.version": 2}}, "The task versions differ: 1 in A, 2 in B"),
        ({"set": {"doc_to_target": 0}}, "The targets of 20 documents differ"),
        ({"video_args": "fps=4"}, "The frame sampling settings differ"),
        ({"gen_kwargs": "temperature=1"}, "The generation settings differ"),
        ({"set": {"repeats": 3}}, "The repeats differ: 1 in A, 3 in B"),
        ({"model": answering("frames", 2, temperature=1)}, "temperatures that were used differ: 0 in A, 1 in B"),
        ({"limit": 10}, "20 documents are scored in only one run"),
        ({"model": answering("native", None)}, "files at a rate that the provider chose"),
    ],
)
def test_unlike_runs_get_a_warning(cli, task, change, warning):
    simple_evaluate(answering("frames", 2), tasks=[task], output_path="a")
    simple_evaluate(**{"model": answering("frames", 2), "tasks": [task], "output_path": "b", **change})
    assert warning in cli("compare", "a", "b").err


def test_two_variants_of_a_task_pair_up(cli, workdir):
    for name in ("plain", "variant"):
        simple_evaluate("oracle", tasks=[write_task(workdir, name=name)], output_path=name)
    assert table_rows(cli("compare", "plain", "variant").out)[0]["Tasks"] == "plain > variant"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("pattern", "damage", "message"),
    [
        ("results_*", lambda text: text[:50], "Not valid JSON"),
        ("results_*", lambda text: json.dumps({"results": {}}), "Not a results file of harness"),
        ("results_*", lambda text: text.replace('"format_version": 1', '"format_version": 2'), "A newer harness"),
        ("samples_*", lambda text: text.partition("\n")[2], "has 29 scored samples, but the run had 30"),
        ("samples_*", lambda text: text[:-20], "jsonl:30: Not valid JSON"),
    ],
)
def test_damaged_files_are_named(cli, workdir, task, pattern, damage, message):
    simple_evaluate("oracle", tasks=[task])
    (path,) = workdir.glob(f"results/oracle/{pattern}")
    path.write_text(damage(path.read_text()))
    done = cli("compare", "results", "results")
    assert (done.status, path.name in done.err, message in done.err) == (2, True, True)


def test_a_folder_of_several_models_is_not_guessed_at(cli, task):
    for model in ("oracle", "random"):
        simple_evaluate(model, tasks=[task])
    assert "Choose one of results/oracle, results/random" in cli("compare", "results", "results").err


@pytest.mark.games
def test_a_warning_names_only_the_part_of_long_settings_that_differs(cli):
    game = ["run", "--tasks", "vs_tic_tac_toe_decision", "--model", "random", "--limit", 2]
    cli(*game, "-o", "a")
    cli(*game, "-o", "b", "--set", "environment.fallback=first")
    assert "{fallback: random} in A, {fallback: first} in B" in cli("compare", "a", "b").err


def test_documents_are_paired_wherever_their_rows_are(cli, workdir):
    rows = quiz_rows(7)
    simple_evaluate(Scripted("A"), tasks=[write_task(workdir, rows[1:])], output_path="a")
    simple_evaluate(Scripted("A"), tasks=[write_task(workdir, rows)], output_path="b")
    done = cli("compare", "a", "b")
    (row,) = table_rows(done.out)
    assert (row["Pairs"], row["B higher"], row["B lower"]) == ("6", "0", "0")
    assert ("1 documents are scored in only one run" in done.err, "differ" in done.err) == (True, False)


@pytest.mark.parametrize(("rows", "distinct"), [(quiz_rows(12), 12), (quiz_rows(24)[12:], 24)])
def test_a_group_counts_a_shared_document_once(cli, workdir, rows, distinct):
    write_task(workdir, quiz_rows(12))
    write_task(workdir, rows, name="twin", description="Think. ", derived_columns={"extra": "{{ 1 }}"})
    aggregate = [{"metric": "exact_match"}]
    write_yaml(workdir / "both.yaml", {"group": "both", "task": ["quiz", "twin"], "aggregate_metric_list": aggregate})
    simple_evaluate(Scripted("A"), tasks="both", include_path=workdir, output_path="a")
    done = cli("run", "--model", "oracle", "--tasks", "both", "--include_path", workdir, "-o", "b")
    both = saved_run(workdir / "b")[0]["summary"]["both"]
    assert (both["n"], both["distinct"], both["p_value"]) == (24, distinct, pytest.approx(3**-distinct))
    assert both["ci95"][0] == pytest.approx(distinct / (distinct + 1.96**2), abs=1e-4)
    quiz, _, group = table_rows(cli("compare", "a", "b").out)
    is_shared = distinct == 12
    assert (group["95% CI"] == quiz["95% CI"], "both: the 24 documents form 12 clusters" in done.out) == (
        is_shared,
    ) * 2


@pytest.mark.slow
@pytest.mark.games
def test_a_group_keeps_its_interval_when_one_game_ties(cli, workdir):
    games = ["vs_tic_tac_toe_decision", "vs_hanabi_decision"]
    aggregate = [{"metric": "normalized_return"}]
    write_yaml(workdir / "two.yaml", {"group": "two", "task": games, "aggregate_metric_list": aggregate})
    for seed in (0, 1):
        simple_evaluate("random", tasks="two", include_path=workdir, seed=seed, limit=4, output_path=f"seed_{seed}")
    _, hanabi, two = table_rows(cli("compare", "seed_0", "seed_1").out)
    assert (hanabi["B higher"], hanabi["B lower"], " to " in two["95% CI"]) == ("0", "0", True)
