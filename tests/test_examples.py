"""Every task in examples/ does what it says."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest

from harness import simple_evaluate
from harness.api import Image, Text, Video
from harness.config.catalog import Catalog
from harness.config.functions import named_functions
from tests.support import Scripted, saved_run

EXAMPLES = Path(__file__).parents[1] / "examples"
WAY = "Which way does the shape move?\n(A) left\n(B) right\n(C) up\n(D) down\nAnswer with a letter."
SHAPE = "What shape is it?\n{}\nAnswer with a letter."

# The first prompt with its media in brackets, a right reply to it, and replies that are wrong for each document.
CASES = {
    "categories": (f"[video]{WAY}", "It moves right.", "ABAAA"),
    "clip": ("[video]What colour is the lamp?\n(A) red\n(B) green\n(C) blue\nAnswer with a letter.", "red", "BCA"),
    "few_shot": (
        "Count the shapes.\n\n[two.png]How many squares?\nAnswer: 2\n\n[five.png]How many circles?\nAnswer: 5\n\n"
        "[three.png]How many circles?\nAnswer:",
        "There are three.",
        "25",
    ),
    "filter_and_derive": (
        "[video]Along which axis does the shape move?\n(A) horizontal\n(B) vertical\nAnswer with a letter.",
        "A",
        "BA",
    ),
    "json_answer": (
        '[three.png]Describe the shapes as JSON, such as {"kind": "star", "colour": "black", "count": 1}.',
        'Sure:\n```json\n{"count": 3, "colour": "Red", "kind": "circle"}\n```',
        ['{"kind": "circle", "colour": "red", "count": 4}', '{"kind": "square", "colour": "red"}'],
    ),
    "judge": ("[three.png]Describe the picture in one sentence.", "3 red circles", ["2 red circles", "4 red stars"]),
    "nested_json": ("[video]Which way does the shape move?\nA. left\nB. right\nAnswer with a letter.", "right", "ABA"),
    "number": (
        "[bar_30.png]What percentage of the bar is filled? End with 'Answer:' and one number.",
        "About 1/3 of it. Answer: 35%",
        ["35.1", "67"],
    ),
    "options_in_columns": (f"[video]{WAY}", "B", "CB"),
    "options_in_one_column": (f"[video]{WAY}", "(B)", "ABAAA"),
    "options_in_question": ("[video]" + SHAPE.format("(A) a square\n(B) a circle"), "a circle", "AB"),
    "options_lettered": ("[video]" + SHAPE.format("A. a square\nB. a circle"), "a circle", "AB"),
    "python_function": (
        "[three.png]Name the colour and the kind of the shapes, in two words.",
        "Circles, red",
        ["blue squares", "green circles"],
    ),
    "rotation": (f"[video]{WAY}", "right", [*["left"] * 4, *["green"] * 3, *["left"] * 4, *["green"] * 6]),
    "several_images": (
        "First: [two.png]\nSecond: [five.png]\nWhich has more shapes?\n(A) the first\n(B) the second\n"
        "Answer with a letter.",
        "B",
        "AB",
    ),
    "point": (
        "[bar_30.png]Point to the filled part of the bar. Give (x, y), each from 0 to 1000.",
        '[{"point_2d": [200, 500]}]',
        ["(500, 500)", "(200, 100)"],
    ),
    "time_span": (
        "[video]When is the lamp red? Give the start and the end in seconds.",
        "From 0:00 to 0:02.",
        ["2 - 4", "[4, 6]"],
    ),
    "video_column": (f"[video]{WAY}", "B", "AA"),
    "videos_in_zip": (f"[video]{WAY}", "B", "ABAA"),
    "yes_no": ("[video]Does the circle move to the right? Answer yes or no.", "Yes, it does.", ["No.", "Yes."]),
}
NAMES = {*CASES, "option_probabilities"}


def outline(request):
    (message,) = request.messages
    words = {Text: lambda part: part.text, Image: lambda part: f"[{part.path.name}]", Video: lambda part: "[video]"}
    return "".join(words[type(part)](part) for part in message.parts)


def run(name, model, **flags):
    flags |= {"set": {"judge.model": "oracle"}} if name == "judge" else {}
    results = simple_evaluate(model, tasks=[EXAMPLES / f"{name}.yaml"], **{"output_path": None} | flags)
    return results, results["summary"][f"example_{name}"]


def test_the_index_and_these_tests_cover_every_example():
    names = {path.stem for path in EXAMPLES.glob("*.yaml")}
    assert set(re.findall(r"\]\((\w+)\.yaml\)", (EXAMPLES / "README.md").read_text())) == names == NAMES


def test_only_the_python_examples_and_no_shipped_task_name_a_function():
    tasks = Catalog.load([EXAMPLES]).tasks
    named = {name for name, spec in tasks.items() if any(named_functions(spec.data))}
    assert named == {"example_python_function", "example_tallest_bar"}


def test_the_commands_of_the_index_validate_them_all_and_the_oracle_gets_1(cli, workdir):
    (workdir / "examples").symlink_to(EXAMPLES)
    lines = re.findall(r"^harness (.*)", (EXAMPLES / "README.md").read_text(), re.MULTILINE)
    _, validated, _ = runs = [cli(*shlex.split(line)) for line in lines]
    assert [run.status for run in runs] == [0, 0, 0]
    assert validated.err == ""
    scores = {name: summary["score"] for name, summary in saved_run(workdir / "results")[0]["summary"].items()}
    assert scores == {f"example_{name}": 1 for name in (*NAMES, "tallest_bar")}


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_prompts_scores_and_scoring_again(cli, workdir, name):
    prompt, right, wrong = CASES[name]
    replies = iter(wrong)
    _, summary = run(name, model := Scripted(lambda request: next(replies)))
    assert outline(model.requests[0]) == prompt
    assert (summary["score"], summary["unparsed"], summary["requests"]) == (0, 0, len(wrong))

    results, _ = run(name, Scripted(right), output_path="run")
    first = results["samples"][f"example_{name}"][0]
    assert first[first["metrics"][0]] == 1
    named = ["--set", f"functions_from={EXAMPLES / name}.yaml"] if name == "python_function" else []
    assert cli("score", "run", "-o", "again", *named).status == 0
    (before, lines_before), (after, lines_after) = saved_run(workdir / "run"), saved_run(workdir / "again")
    assert lines_after == lines_before
    assert all(after[key] == before[key] for key in ("results", "summary", "breakdowns", "configs", "n-shot"))


def test_a_model_that_looks_at_each_window_sees_only_its_colour():
    def look(request):
        frames = request.messages[0].parts[0].load()
        (colour,) = set(np.argmax(frames[:, 32, 48], axis=1))
        return "ABC"[colour]

    assert run("clip", Scripted(look))[1]["score"] == 1


def test_categories_and_clusters():
    results, summary = run("categories", Scripted("blue"))
    by_kind = results["breakdowns"]["example_categories"]["kind"]
    assert {kind: estimate["score"] for kind, estimate in by_kind.items()} == {"colour": 2 / 3, "motion": 0}
    assert (summary["n"], summary["distinct"]) == (5, 3)
