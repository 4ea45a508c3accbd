"""Training draws are endless, repeatable, and never the evaluation's documents."""

import json
import pickle
from collections import Counter

import pytest

from harness.api import UsageError
from harness.envs.draws import Draws
from harness.suites.vet.documents import plan_of
from tests.support import quiz_rows, write_task


def docs(name, count, **settings):
    draws = Draws(name, settings)
    return [draws.episode(number).doc for number in range(count)]


def evaluated(name, **settings):
    source = Draws(name, settings).task.source
    return [source.doc(index) for index in range(len(source))]


def shuffles(games):
    return {(plan.start, *map(frozenset, plan.swaps)) for plan in map(plan_of, games)}


def test_no_shuffle_of_the_evaluation_is_drawn_though_there_are_only_729():
    drawn = docs("vet_cup", 400)
    assert not shuffles(drawn) & shuffles(evaluated("vet_cup"))
    assert len(shuffles(drawn)) > 250
    assert min(Counter(plan_of(doc).answer for doc in drawn).values()) > 110


def test_other_tasks_are_left_out_on_request():
    cards = shuffles(evaluated("vet_card"))
    assert shuffles(docs("vet_cup", 150)) & cards
    assert not shuffles(docs("vet_cup", 150, exclude=["vet_card"])) & cards


def test_the_task_is_left_out_both_as_written_and_as_changed():
    changed = {"set": {"doc_source.seed": 7}}
    assert not shuffles(docs("vet_cup", 150, **changed)) & shuffles(
        evaluated("vet_cup") + evaluated("vet_cup", **changed)
    )


def test_a_task_with_splits_is_drawn_from_train():
    assert not shuffles(docs("vet_cup_mini", 200)) & shuffles(evaluated("vet_cup_mini"))
    assert docs("vre_hard", 1)[0]["split"] == "train"


def test_a_task_that_evaluates_every_problem_has_none_for_training():
    with pytest.raises(UsageError, match="leaves none for training"):
        Draws("vet_swaps_0").episode(0)


@pytest.mark.games
@pytest.mark.slow
def test_a_position_that_is_evaluated_is_not_drawn_from_another_game():
    small = {"set": {"doc_source.count": 4}}
    assert len({json.dumps(doc["view"]) for doc in evaluated("vs_kuhn_poker_perception", **small)}) <= 4
    with pytest.raises(UsageError, match="leaves none for training"):  # The task as it is written has them all.
        docs("vs_kuhn_poker_perception", 1, **small)


@pytest.mark.games
def test_games_have_new_seeds_and_still_change_seats():
    name = "vs_tic_tac_toe_decision"
    drawn = docs(name, 30)
    assert len({doc["seed"] for doc in drawn} - {doc["seed"] for doc in evaluated(name)}) == 15
    assert [doc["swapped"] for doc in drawn] == [False, True] * 15


@pytest.mark.slow
def test_puzzles_get_new_boards_and_a_warning_about_their_rules(caplog):
    (drawn,), first = docs("vre", 1), Draws("vre").task.source.doc(0)
    assert drawn["id"] == first["id"]
    assert drawn["test"]["board"] != first["test"]["board"]
    assert "same rules as the evaluation" in caplog.text


def test_a_draw_depends_only_on_the_settings_and_its_number():
    draws = Draws("vet_cup", {"seed": 1})
    far = draws.episode(10**12).doc
    assert pickle.loads(pickle.dumps(draws)).episode(10**12).doc == far
    assert draws.episode(2).doc == docs("vet_cup", 3, seed=1)[2] != docs("vet_cup", 3)[2]


def test_a_table_is_drawn_from_its_training_split_without_the_rows_that_leaked_into_it(workdir):
    files = {"data_files": {"test": "quiz.jsonl", "train": "train.jsonl"}}
    path = write_task(workdir, dataset_kwargs=files, training_split="train")
    (workdir / "train.jsonl").write_text("".join(json.dumps(row) + "\n" for row in quiz_rows(7)))
    assert Counter(doc["question"] for doc in docs(path, 6)) == {f"Question {n}?": 2 for n in (4, 5, 6)}
    with pytest.raises(UsageError, match="Every document of this split is evaluated"):
        docs(path, 1, set={"training_split": "test"})


def test_a_table_without_a_training_split_is_never_trained_on_by_accident(workdir):
    with pytest.raises(UsageError, match=r'training_split.*split="test"'):
        docs(write_task(workdir), 1)
