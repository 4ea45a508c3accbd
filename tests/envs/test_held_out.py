"""The less direct ways in which an evaluated problem could reach training."""

import json
from pathlib import Path

import pytest

from harness.api import UsageError
from harness.envs.draws import Draws
from harness.suites.vet.documents import game_entry
from harness.suites.vre.hard.source import GeneratedPuzzleSource
from tests.envs.test_draws import docs, evaluated, shuffles
from tests.suites.vet.support import write_set
from tests.support import quiz_rows, write_task, write_yaml


def examples(name, count, **settings):
    episodes = map(Draws(name, settings).episode, range(count))
    return [example for episode in episodes for example in episode.task.examples(episode.doc_id)]


@pytest.fixture
def table(workdir):
    """Questions 0 to 3 are the test split. They are also among the 12 of the training split."""
    for split, rows in {"train": quiz_rows(12), "validation": quiz_rows(12)[-2:]}.items():
        (workdir / f"{split}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    files = {"test": "quiz.jsonl", "train": "train.jsonl", "validation": "validation.jsonl"}
    return write_task(workdir, dataset_kwargs={"data_files": files}, training_split="train")


def numbers(rows):
    return {int(row["question"].strip("Question ?")) for row in rows}


def test_tasks_that_are_drawn_together_are_left_out_as_changed_too():
    changed = {"set": {"doc_source.seed": 7}}
    cups, _ = Draws.of_each(["vet_cup", "vet_card"], changed)
    drawn = shuffles(cups.episode(number).doc for number in range(100))
    assert not drawn & shuffles(evaluated("vet_card") + evaluated("vet_card", **changed))


def test_a_table_is_left_out_as_written_too(table):
    assert numbers(docs(table, 12, set={"test_split": "validation"})) == set(range(4, 10))


def test_no_evaluated_row_is_an_example(table):
    assert min(numbers(examples(table, 12, set={"num_fewshot": 1}))) >= 4
    with pytest.raises(UsageError, match="fewshot_split"):
        docs(table, 1, set={"num_fewshot": 1, "fewshot_split": "test"})


@pytest.mark.slow
def test_no_evaluated_shuffle_is_an_example():
    assert not shuffles(examples("vet_cup", 60, set={"num_fewshot": 3})) & shuffles(evaluated("vet_cup"))


def test_published_games_can_be_left_out(workdir):
    games = docs("vet_cup", 2)
    write_set(workdir / "cup", list(map(game_entry, games)))
    spec = {"task": "copy", "doc_to_text": "question", "doc_to_target": "answer"}
    copy = write_yaml(workdir / "copy.yaml", spec | {"doc_source": {"type": "vetbench", "game": "cup", "path": "cup"}})
    assert not shuffles(docs("vet_cup", 2, exclude=[str(copy)])) & shuffles(games)


@pytest.mark.games
def test_a_board_is_the_same_problem_whoever_sees_it_and_whichever_moves_led_to_it(workdir):
    source = {"type": "game_states", "game": "tic_tac_toe", "count": 60, "mix": [{"seats": ["random", "random"]}]}
    spec = {"task": "boards", "doc_to_text": "game", "doc_to_target": "action"}
    draws = Draws(write_yaml(workdir / "boards.yaml", spec | {"doc_source": source | {"either_view": True}}))
    boards = [draws.task.source.doc(index)["view"]["board"] for index in range(60)]
    assert [number for number in range(60) if draws.episode(number).doc["view"]["board"] in boards] == []


@pytest.mark.slow
def test_a_generated_rule_is_the_same_problem_on_any_board():
    """This is what holds the rules apart when the evaluation is itself on the `train` split."""
    source = GeneratedPuzzleSource(Path(), level=1, split="train")
    one, other = source.doc(0), source.doc(1)
    assert source.problem_identity(one) != source.problem_identity(other)
    assert source.problem_identity(one) == source.problem_identity(other | {"clauses": one["clauses"][::-1]})
