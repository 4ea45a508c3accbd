"""What a person sees, read back from a real pseudo-terminal."""

import json
import os
import re
import subprocess
import sys
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stderr, redirect_stdout, suppress
from types import SimpleNamespace

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from harness import simple_evaluate
from harness.api import Reply
from harness.cli.main import main
from harness.cli.printing import print_study
from harness.config.catalog import Catalog
from harness.config.overrides import Overrides
from harness.config.presets import load_presets
from harness.config.selection import select
from harness.results.advice import advice
from harness.results.comparability import conditions
from harness.results.grid import score_grid
from harness.results.tables import metric_note, report
from harness.results.terminal import details, summary
from harness.task.task import Task
from tests.support import Scripted, quiz_rows, table_rows, text_of, write_task, write_yaml

termios = pytest.importorskip("termios")

KUHN = "vs_kuhn_poker_decision"
MEAN = [{"metric": "exact_match"}]


def columns_of(line):
    return sum(1 + (unicodedata.east_asian_width(character) in "WF") for character in line)


def on_terminal(action, columns=100, lines=24):
    """Call `action` with a terminal, and give the lines that are left on it."""
    reader, writer = os.openpty()
    termios.tcsetwinsize(writer, (lines, columns))

    def read():
        received = b""
        with suppress(OSError), os.fdopen(reader, "rb", buffering=0) as file:
            while chunk := file.read(4096):
                received += chunk
        return received.decode()

    with ThreadPoolExecutor(1) as pool:
        received = pool.submit(read)
        with os.fdopen(writer, "w", encoding="utf-8") as stream:
            status = action(stream)
    shown = [line.rpartition("\r")[2].rstrip() for line in received.result().split("\r\n")][:-1]
    text = re.sub(r"\s+", " ", " ".join(shown))
    return SimpleNamespace(status=status, lines=shown, text=text, width=max(map(columns_of, shown)))


@pytest.fixture
def terminal(workdir, monkeypatch):
    """Run a command, or a function, in this process with both streams on a terminal."""

    def call(*arguments, columns=100, lines=24):
        def action(stream):
            with redirect_stdout(stream), redirect_stderr(stream), monkeypatch.context() as patch:
                patch.setattr(sys, "__stdout__", stream)
                return arguments[0]() if callable(arguments[0]) else main([*map(str, arguments)])

        return on_terminal(action, columns, lines)

    monkeypatch.delenv("COLUMNS", raising=False)
    monkeypatch.delenv("LINES", raising=False)
    return call


def sweep(folder, name, size, **keys):
    points = {f"p{number}": {"description": f"{name} {number}. "} for number in range(size)}
    return write_task(folder, quiz_rows(2), name, matrix={"point": points}, **keys)


def line_with(shown, word):
    (line,) = (line for line in shown.lines if word in line.split())
    return line


@pytest.fixture(scope="module")
def nested(tmp_path_factory):
    """Two groups with a score and one without. One task failed, and another was mostly refused."""
    folder = tmp_path_factory.mktemp("nested")
    sweep(folder, "small", 2, aggregate_metric_list=MEAN)
    sweep(folder, "large", 9, aggregate_metric_list=MEAN)
    sweep(folder, "loose", 3)
    replies = {"large 7": Reply("", error="Down."), "large 8": Reply("", error="No.", refused=True)}
    model = Scripted(lambda request: replies.get(text_of(request)[:7], "A"))
    tasks = ["loose", "small", "large"]
    return simple_evaluate(model, tasks=tasks, include_path=folder, output_path=None, on_refusal="wrong")


@pytest.mark.slow
@pytest.mark.blender
@pytest.mark.games
def test_three_benchmarks_fit_one_screen(cli, workdir):
    # `on_terminal` can't follow the cursor through the nested bars of a first render.
    assert cli("render", "--tasks", "vet", "--limit", "1", "--output_path", "videos").status == 0
    command = [sys.executable, "-m", "harness", "run", "--tasks", "vet,vre,vs", "--model", "random", "--limit", "1"]
    environment = {name: value for name, value in os.environ.items() if name not in ("COLUMNS", "LINES")}
    shown = on_terminal(lambda stream: subprocess.call(command, stdout=stream, stderr=stream, env=environment))
    assert (shown.status, shown.width <= 100, len(shown.lines) <= 22) == (0, True, True)
    results = json.loads(next(workdir.glob("results/*/results_*.json")).read_bytes())
    for name in ("vet", "vet_cup", "vet_card", "vre", "vs_perception", "vs_reasoning", "vs_decision", KUHN):
        assert f"{results['summary'][name]['score']:.3f}" in line_with(shown, name).split()
    assert shown.lines[shown.lines.index(line_with(shown, KUHN)) + 1].strip() == "^ luck removed"


@pytest.mark.slow
def test_a_terminal_gets_a_summary_and_a_pipe_gets_the_tables(terminal, cli, workdir):
    task = yaml.safe_load(write_task(workdir, quiz_rows(1)).read_text())
    members = [task | {"task": f"quiz_p{number}"} for number in range(12)]
    group = write_yaml(workdir / "quiz.yaml", {"group": "quiz", "task": members, "aggregate_metric_list": MEAN})
    run = ["run", "--tasks", group, "--model", "oracle"]
    short, tall, whole = terminal(*run, lines=20), terminal(*run, lines=30), terminal(*run, "--details")
    assert re.search(r"quiz \(12 tasks\) exact_match 1.000 .* --details shows 12 more rows", short.text)
    assert ("quiz_p11" in short.text, "quiz_p11" in tall.text, "quiz_p11" in whole.text) == (False, True, True)
    assert ("Requests" in tall.text, "Requests" in whole.text, "predicted:" in whole.text) == (False, True, True)
    assert max(short.width, tall.width, whole.width) <= 100
    assert len(table_rows(piped := cli(*run).out)) == 13
    assert cli(*run, "--details").out == piped
    assert "quiz (12 tasks)" in terminal("score", "results", "-o", "again", lines=20).text


def test_warnings_follow_the_scores_once_each_with_their_fix(terminal, workdir):
    replies = [Reply("A", finish_reason="length"), "Hmm", Reply("", error="Gone\x1b[2J away."), "A"]
    model = Scripted(lambda request: replies[int(re.search(r"Question (\d)", text_of(request))[1])])
    tasks = [write_task(workdir, name=name, generation_kwargs={"max_gen_toks": 8}) for name in ("one", "two")]
    simple_evaluate(model, tasks=tasks)
    shown = terminal("score", "results", "-o", "again")
    scores, _, warnings = shown.text.partition("warning: ")
    assert (shown.status, scores.count("incomplete (3 of 4)"), "\x1b" in shown.text) == (1, 2, False)
    assert (len(shown.lines) <= 22, shown.width <= 100) == (True, True)
    for words in (
        "2 of 8 episodes failed: Gone",
        "2 of 6 replies reached",
        "max_gen_toks=16`",
        "2 of 6 replies had no",
    ):
        assert warnings.count(words) == 1
    assert (warnings.count("one, two: "), warnings.count("Gone")) == (3, 1)


@pytest.mark.parametrize(("lines", "is_repeated"), [(40, False), (8, True)])
def test_an_early_warning_is_repeated_only_if_it_may_have_scrolled_away(terminal, workdir, lines, is_repeated):
    path = write_task(workdir, quiz_rows(1), generation_kwargs={"do_sample": False, "temperature": 0.5})
    (workdir / "broken.yaml").write_text("{")
    shown = terminal("run", "--tasks", path, "--model", "oracle", "--include_path", ".", lines=lines)
    before, _, after = shown.text.partition("oracle, seed 0")
    assert (before.count("Skipped a file"), after.count("Skipped a file")) == (1, is_repeated)


def test_only_the_commonest_causes_of_failure_are_spelled_out(workdir):
    model = Scripted(lambda request: Reply("", error=text_of(request)[:10]))
    *_, third = advice([simple_evaluate(model, tasks=[write_task(workdir, quiz_rows(6))], output_path=None)])
    assert third.startswith("warning: quiz: 4 of 6 episodes failed for other reasons")


def test_large_groups_fold_first_and_keep_their_marked_tasks(nested):
    names = [line.split()[0] for line in summary(nested, 100, 13)[1:-1] if "^" not in line]
    assert names == ["loose", "loose_p0", "loose_p1", "loose_p2", "small", "small_p0", "small_p1", "large", *names[-2:]]
    assert names[-2:] == ["large_p7", "large_p8"]
    names = [line.split()[0] for line in summary(nested, 100, 8)[1:-1] if "^" not in line]
    assert names == ["loose", "small", "large", "large_p7", "large_p8"]


def test_a_group_speaks_for_its_tasks_if_all_are_marked_alike(workdir):
    path = sweep(workdir, "quiz", 9, aggregate_metric_list=MEAN)
    results = simple_evaluate(Scripted(Reply("", error="Down.")), tasks=[path], output_path=None)
    _, row, _ = summary(results, 100, 8)
    assert re.fullmatch(r"quiz \(9 tasks\) .* all incomplete \(0 of 18\)", row)


@settings(max_examples=25)
@given(st.integers(40, 100), st.integers(1, 30), st.text("a_ 漢字\x1b\n\r\t\u202e", max_size=150))
def test_any_name_fits_any_terminal_and_no_mark_is_hidden(nested, width, height, alias):
    renamed = {name: {**nested["results"][name], "alias": alias} for name in ("small", "loose_p0")}
    results = {**nested, "results": nested["results"] | renamed}
    lines = summary(results, width, height)
    assert all(line.isprintable() and columns_of(line) <= width for line in lines + details(results, width))
    assert len(lines) <= max(height, 11)
    text = " ".join(" ".join(lines).split())
    assert re.search(r"large_p7 .*incomplete \(0 of 2\).* large_p8 .*mostly refused", text)


@pytest.mark.slow
def test_a_study_has_a_row_for_each_model(terminal, workdir):
    tasks = [write_task(workdir, quiz_rows(12), f"quiz_{number}") for number in range(5)]
    scripts = {"right": lambda request: "ABC"[int(re.search(r"\d+", text_of(request))[0]) % 3], "wrong": "?"}
    scripts["漢" * 60] = lambda request: Reply("", error="Down.") if "n 0?" in text_of(request) else "A"
    runs = [
        {**simple_evaluate(Scripted(script, label), tasks=tasks, output_path=None), "label": label}
        for label, script in scripts.items()
    ]
    tall, short = (terminal(lambda: print_study(score_grid(runs), runs), lines=lines) for lines in (50, 24))
    assert max(tall.width, short.width) <= 100
    assert (tall.text.count("1.000 (0.758 to 1.000) **"), short.text.count("1.000 **"), len(short.lines) <= 20) == (
        5,
        5,
        True,
    )
    assert (short.text.count("0.273 !"), "! incomplete: 漢" in short.text) == (5, True)
    assert short.text.count("warning: wrong on quiz_0 and 4 more tasks: 60 of 60 replies had no answer") == 1


@pytest.mark.slow
@pytest.mark.games
def test_removed_luck_is_said_beside_the_normalised_return(terminal, cli, workdir):
    run = ["run", "--tasks", KUHN, "--model", "random", "--limit", "2"]
    assert line_with(terminal(*run), "normalized_return").endswith("luck removed")
    results = json.loads(next(workdir.glob("results/*/results_*.json")).read_bytes())
    assert f"|\n\n{KUHN}: normalized_return {results['summary'][KUHN]['score']:.3f} (luck removed)\n" in report(results)
    for layout, form in [("long", "csv"), ("long", "markdown"), ("wide", "csv"), ("wide", "latex")]:
        assert cli("export", "results", "--format", form, "--layout", layout).out.count("luck removed") == 1
    assert metric_note(results, KUHN, "return") == ""
    del results["analyses"][KUHN]["moves"]["luck_removed"]  # As in older results.
    assert metric_note(results, KUHN, "normalized_return") == "luck removed"


@pytest.mark.games
@pytest.mark.parametrize(("opponent", "note"), [("random", "luck removed"), ("model", "")])
def test_luck_is_removed_only_against_a_known_policy(opponent, note):
    seats = {"environment.seats": ["model", opponent]}
    results = simple_evaluate("random", tasks=KUHN, limit=2, set=seats, output_path=None)
    assert metric_note(results, KUHN, "normalized_return") == note
    assert "Use the raw `return`" in advice([results])[0]


def test_ls_describes_everything_and_folds_sweeps(terminal):
    catalog, shown = Catalog.load(), terminal("ls", columns=200)
    points = {name for spec in catalog.groups.values() if "matrix" in spec.data for name in spec.data["task"]}
    for name, spec in (catalog.tasks | catalog.groups).items():
        assert "about" in spec.data, f"Add one line under `about` to {spec.place()}."
        assert (f" {name} {spec.data['about']}" in shown.text) == (name not in points)
    assert (shown.width <= 100, "frame rate: 1, 2, 3, 4, 8, 15, 30" in shown.text) == (True, True)
    assert "vet_fps_15 vet_cup, by sampled frame rate (fps 15)" in terminal("ls", "subtasks").text


def test_ls_models_describes_everything(terminal):
    shown = terminal("ls", "models", columns=80)
    assert all(f" {name} {preset.description}" in shown.text for name, preset in load_presets().items())
    assert (shown.width <= 80, "random Replies at random" in shown.text) == (True, True)
    assert "It was retired by Google" in terminal("ls", "models", "gemini-2.5-pro").text


def test_ls_searches_names_and_descriptions(terminal, cli, workdir):
    write_task(workdir, name="n" * 110, about="Zebra\x1b[2J\n" + "縞" * 80)
    write_yaml(workdir / "child.yaml", {"include": f"{'n' * 110}.yaml", "task": "child"})
    shown = terminal("ls", "ZEBRA", "--include_path", ".")
    assert (shown.text.count("縞"), shown.width <= 100) == (80, True)
    assert not re.search("\x1b|child|vet", shown.text)
    assert [row["Name"] for row in table_rows(cli("ls", "groups", "vs", "predict").out)] == ["vs_reasoning"]
    missing = cli("ls", "modles")
    assert (missing.status, missing.out, "Did you mean 'models'?" in missing.err) == (2, "", True)


def test_a_description_changes_no_request_key_or_ranking(workdir):
    seen = []
    for about in (None, "{{ Not a prompt"):
        path, model = write_task(workdir, about=about), Scripted()
        results = simple_evaluate(model, tasks=[path], output_path=None)
        task = Task(select([path]).tasks["quiz"], Overrides())
        seen.append(([*map(text_of, model.requests)], task.settings_key, conditions(results, "quiz")))
    assert seen[0] == seen[1]
