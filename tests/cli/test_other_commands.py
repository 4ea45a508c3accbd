import subprocess
import sys

import pytest

from harness.config.fields import Fields
from harness.config.overrides import Overrides
from harness.config.selection import select
from harness.task.task import Task
from tests.support import quiz_rows, write_task, write_video


@pytest.mark.parametrize("arguments", [["--help"], ["run", "--help"], ["ls"]])
def test_help_and_ls_import_nothing_heavy(arguments):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "harness", *arguments], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert (done.returncode, "harness.cli.parser" in imported) == (0, True)
    assert not imported & {"torch", "datasets", "transformers", "lm_eval", "av", "bpy", "numpy", "jinja2"}


def test_ls(cli, workdir):
    write_task(workdir, tag="mine")
    out = cli("ls", "--include_path", workdir).out
    names = [line.split("|")[1].strip() for line in out.splitlines()[2:]]
    groups_tags_tasks = ["vet", "vet_swaps", "mine", "quiz", "vet_card", "vet_cup", "vet_swaps_0", "vre"]
    assert [name for name in names if name in groups_tags_tasks] == groups_tags_tasks
    assert "|task" not in cli("ls", "groups").out
    assert [line for line in out.splitlines() if line.endswith(" |")] == []


@pytest.mark.slow
def test_the_shipped_tasks_are_valid(cli):
    done = cli("validate")
    assert (done.status, done.err) == (0, "")
    assert "vet_cup: 50 documents are fine" in done.out


@pytest.mark.slow
@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"doc_to_vidoe": "v"}, "quiz.yaml:17: doc_to_vidoe: Unknown key 'doc_to_vidoe'. Did you mean 'doc_to_video'"),
        ({"doc_to_target": "anwser"}, "Unknown column 'anwser'. Did you mean 'answer'"),
        ({"doc_to_target": None}, "Add the missing key 'doc_to_target'"),
        ({"doc_to_text": "{{ questoin }}"}, "Did you mean 'question'? (quiz, document 0 and 3 more, at quiz.jsonl:1"),
        ({"doc_to_choice": "question"}, "Expected a list of 1 to 26 options"),
        ({"doc_to_choice": None}, "Add doc_to_choice"),
        ({"doc_to_video": "gone.mp4"}, "gone.mp4: No such video"),
        ({"doc_to_target": "An swer"}, "Did you mean 'answer'"),
        ({"doc_to_target": "answer.text"}, "Unknown column 'answer.text'"),
        ({"doc_to_text": "Tell me, please: {question}"}, "Unknown column"),
        ({"doc_to_choice": ["{{ frist }}", "x"]}, "Unknown variable 'frist'"),
        ({"doc_to_video": ["{{ '' }}"]}, "Expected the path of an image or video"),
        ({"video": {"fps": 1}}, "Add doc_to_video"),
        ({"metric_list": [{"metric": "exact_match", "ignore_cas": True}]}, "Did you mean 'ignore_case'"),
        ({"task": "../up"}, "Expected a name"),
        ({"test_split": None}, "Name the split"),
        ({"doc_source": {"type": "puzzles"}}, "one of dataset_path and doc_source"),
        ({"dataset_path": None, "doc_source": {"type": "shellgame"}}, "Did you mean 'shell_game'"),
        ({"environment": {"type": "hidden_rule"}}, "This key is for questions"),
        ({"output_type": "multiple_choice"}, "the model writes no reply"),
        ({"num_fewshot": 5}, "only 3 examples to draw from"),
        ({"metric_list": [{"metric": "exactmatch"}]}, "Did you mean 'exact_match'"),
        ({"metric_list": [{"metric": "exact_match", "regexes_to_ignore": ["("]}]}, "is not a regex"),
        ({"filter_list": [{"name": "x", "filter": [{"function": "choise"}]}]}, "Did you mean 'choice'"),
        ({"filter_list": [{"name": "x", "filter": [{"function": "regex", "regex_patern": "."}]}]}, "'regex_pattern'"),
        ({"filter_list": [{"name": "x", "filter": [{"function": "regex", "regex_pattern": "("}]}]}, "Wrong options"),
        ({"filter_list": [{"name": "x", "filter": [{"function": "take_first_k", "k": 2}]}]}, "Set k"),
        ({"filter_list": [{"name": "x", "filter": [{"function": "choice"}, {"function": "lowercase"}]}]}, "Move it"),
    ],
)
def test_validate_names_the_fault(cli, workdir, keys, message):
    done = cli("validate", "--tasks", write_task(workdir, **keys))
    assert done.status == 2
    assert message in done.err


@pytest.mark.slow
def test_validate_reports_every_task(cli, workdir):
    write_task(workdir, name="one", repeats=0)
    write_task(workdir, name="two", video={"fps": "fast"})
    (workdir / "three.yaml").write_text("task: [")
    done = cli("validate", "--include_path", workdir, "--limit", 1)
    assert done.status == 2
    assert all(f"{name}.yaml:" in done.err for name in ("one", "two", "three"))


def test_validate_warns_of_a_target_that_cannot_get_through(cli, workdir):
    digits = [{"name": "x", "filter": [{"function": "regex", "regex_pattern": "[0-9]+"}]}]
    assert "is changed by the filters" in cli("validate", "--tasks", write_task(workdir, filter_list=digits)).err


def test_lettered_options_without_the_choice_filter_get_a_warning(cli, workdir):
    assert "Add the choice filter" in cli("validate", "--tasks", write_task(workdir, filter_list=None)).err


def test_the_sgcot_prompt():
    variant = Task(select(["vet_card"]).tasks["vet_card"], Overrides(prompt="sgcot"))
    assert Fields(variant.config).text(variant.source.doc(0)) == (
        "Track the Queen of Hearts and answer where is the Queen of Hearts at the end of the video."
    )


def test_show_prints_the_prompt_and_the_sampled_times(cli, workdir):
    write_video(workdir / "a.mp4", frames=21)
    done = cli("show", "--tasks", write_task(workdir, quiz_rows(3), doc_to_video="a.mp4"), "--video_args", "fps=1")
    assert "a.mp4]\n[3 frames of its 2.1 s, at 0.00 1.00 2.00]\nQuestion 0?\n(A) red\n(B) green\n(C) blue\n" in done.out
    assert "Question 1?" not in done.out
    assert "[image: " in cli("show", "--tasks", "vre").out
