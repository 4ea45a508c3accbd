"""Options, targets, rotation, clips, few-shot examples and prepared documents, at their edges."""

from string import ascii_uppercase

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness import simple_evaluate
from harness.api import Reply, UsageError
from harness.config.catalog import load_with_includes
from harness.config.fields import seconds
from harness.config.options import split_question, without_letters
from harness.config.overrides import Overrides
from harness.config.selection import select
from harness.task.dry_run import dry_run
from harness.task.task import Task
from tests.support import Scripted, quiz_rows, text_of, write_task

OPEN = {"doc_to_text": "question", "doc_to_choice": None, "filter_list": None}
COLUMNS = {
    "doc_to_choice": ["{{ a }}", "{{ b }}", "{{ c }}"],
    "choices": {"drop_empty": True},
    "doc_to_text": "{{ choices | lettered }}",
}


def run(folder, model, rows=None, limit=None, **keys):
    results = simple_evaluate(model, tasks=[write_task(folder, rows, **keys)], limit=limit, output_path=None)
    return results["summary"]["quiz"] | results["results"]["quiz"] | {"answers": results["answers"].get("quiz")}


def dry_run_file(path):
    """What a run does before it asks anything."""
    task = Task(load_with_includes(path), Overrides())
    dry_run(task, task.doc_ids())


def with_targets(targets, options=("red", "green", "blue", "pink")):
    return [{"question": f"{n}?", "options": list(options), "answer": target} for n, target in enumerate(targets)]


def test_numbers_that_cannot_count_from_0_are_asked_about_even_under_a_limit(tmp_path):
    targets = [1, 2, 3, 4]
    with pytest.raises(UsageError, match=r"No target is 0, and 4 is not.*index_from_1"):
        run(tmp_path, "oracle", with_targets(targets), limit=1)
    assert run(tmp_path, Scripted("red"), with_targets(targets), 1, choices={"target": "index_from_1"})["score"] == 1
    assert run(tmp_path, Scripted("green"), with_targets(targets), 1, choices={"target": "index"})["score"] == 1


@pytest.mark.parametrize(
    ("rows", "target", "is_ambiguous"),
    [
        (with_targets([1, 2, 3]), "answer", True),
        (with_targets([1, 2, 3] * 9), "{{ answer }}", True),
        (with_targets([1, 2, 3] * 9 + [0]), "answer", False),
        (with_targets([7] * 30, ["6", "7"]), "answer", False),
        (with_targets([0] * 30), "{{ 1 }}", False),
        (with_targets([2] * 30), "{{ answer - 1 }}", False),
        (with_targets(["green"] * 30), "{{ options.index(answer) }}", False),
    ],
)
def test_other_numbers_count_from_0_with_a_warning_if_ambiguous(tmp_path, caplog, rows, target, is_ambiguous):
    assert run(tmp_path, Scripted("B"), rows, limit=1, doc_to_target=target)["score"] == 1
    assert ("Do they count from 1?" in caplog.text) == is_ambiguous


@pytest.mark.parametrize(("way", "letter"), [("text", "A"), ("index", "C"), ("index_from_1", "B")])
def test_a_task_says_what_its_numbers_are(tmp_path, way, letter):
    assert run(tmp_path, Scripted(letter), with_targets([2], "234"), choices={"target": way})["score"] == 1


def test_0_for_yes_gets_a_warning(cli, workdir):
    assert "If 1 means yes" in cli("validate", "--tasks", write_task(workdir, with_targets([1, 0], ["Yes", "No"]))).err


@pytest.mark.parametrize("target", ["C", 2, "blue"])
def test_a_target_follows_its_option_past_an_empty_one(tmp_path, target):
    model = Scripted("B")
    assert run(tmp_path, model, [{"a": 0, "b": None, "c": "blue", "answer": target}], **COLUMNS)["score"] == 1
    assert text_of(model.requests[0]) == "(A) 0\n(B) blue"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (COLUMNS | {"doc_to_target": "{{ 'B' }}"}, "is an empty option"),
        (COLUMNS | {"doc_to_text": "(A) {{ a }} (C) {{ c }}"}, "The options' letters change"),
        (COLUMNS | {"doc_to_choice": ["{{ a }}", "{{ z }}"]}, "Unknown variable 'z'"),
        (COLUMNS | {"doc_to_choice": ["a", "c"]}, "would show the names of these columns"),
        ({"choices": {"rotate": True}, "doc_to_text": "question"}, "The options' letters change"),
        ({"choices": {"rotate": True}, "metric_list": [{"metric": "circular"}]}, "needs a metric such as"),
        ({"metric_list": [{"metric": "circular"}]}, "It needs choices: {rotate: true}"),
        ({"choices": {"lettered": True}}, "start with A, B, C"),
        ({"choices": {"lettered": True}, "doc_to_choice": "question"}, "Expected options such as"),
        ({"doc_filter": "{{ question }}"}, "Expected true or false"),
        ({"doc_filter": "kind == 'x'"}, "Expected true or false"),
        ({"doc_filter": "{{ answer > 5 }}"}, "has no documents"),
        ({"derived_columns": {"x": "{{ questoin }}"}}, "derived_columns.x: .*Did you mean 'question'"),
        ({"doc_to_video": "question", "clip": {"start": "c"}}, "clip.start: Expected seconds"),
        ({"clip": {"start": 1}}, "Add doc_to_video"),
        ({"num_fewshot": 1, "fewshot_split": "dev"}, "Unknown split 'dev'"),
        ({"num_fewshot": 1, "fewshot_config": {"sampler": "balanced"}}, "Unknown value 'balanced'"),
        ({"metric_list": [{"metric": "acc"}]}, "`acc` needs `output_type: multiple_choice`"),
        ({"metric_list": [{"metric": "exact_match", "aggregation": "bypass"}]}, "Unknown aggregation 'bypass'"),
        ({"metric_list": [{"metric": "f1", "hf_evaluate": True}]}, "hf_evaluate is not supported"),
        ({"metric_list": [{"metric": "f1"}]}, "f1 needs targets that are 1 and 0.*not 'A'"),
        ({"metric_list": [{"metric": "mcc"}], "doc_to_target": [0, 1]}, "one target for each document"),
        ({"metric_list": [{"metric": "bleu", "aggregation": "median"}]}, "Remove the aggregation"),
        ({"metric_list": [{"metric": "exact_match", "aggregation": "f1"}]}, "f1 needs the targets and answers"),
        ({"metric_list": [{"metric": "error"}]}, "can't hold a metric named 'error'"),
        ({"unsafe_code": True}, "unsafe_code: .*not supported"),
        (OPEN | {"doc_to_target": "c", "metric_list": [{"metric": "number_match"}]}, "'blue' is not one number"),
        (OPEN | {"metric_list": [{"metric": "json_match"}]}, "not a JSON object"),
    ],
)
def test_the_dry_run_names_the_fault(tmp_path, keys, message):
    with pytest.raises(UsageError, match=message):
        dry_run_file(write_task(tmp_path, [quiz_rows(1)[0] | {"a": "red", "b": " ", "c": "blue"}], **keys))


def test_f1_counts_an_unreadable_answer_as_wrong(tmp_path):
    cases = [("yes", "Yes"), ("yes", "Hm"), ("no", "Hm"), ("no", "no"), ("1", "true")]
    rows = [{"question": reply, "answer": target} for target, reply in cases]
    keys = OPEN | {"doc_to_text": "question", "metric_list": [{"metric": "f1"}]}
    assert run(tmp_path, Scripted(text_of), rows, **keys)["score"] == pytest.approx(2 * 2 / (2 * 2 + 1 + 1))


def test_rotation_takes_away_what_a_favourite_letter_gains(tmp_path):
    model = Scripted("A")
    found = run(tmp_path, model, with_targets([0, 0], "xyz"), choices={"rotate": True})
    assert [text_of(request)[3:] for request in model.requests[:3]] == [
        f"(A) {a}\n(B) {b}\n(C) {c}" for a, b, c in ("xyz", "yzx", "zxy")
    ]
    assert (found["score"], found["chance"], found["circular,choice"]) == (1 / 3, 1 / 3, 0)
    assert (found["n"], found["requests"], found["answers"]["A"]["given"]) == (2, 6, 6)


@pytest.mark.parametrize(
    "keys",
    [
        {"doc_to_text": "{{ both }}\n{{ choices | lettered }}"},
        {"doc_to_text": "{{ '' }}", "description": "{{ stem }}\n{{ choices | lettered }}"},
    ],
)
def test_rotated_options_are_shown_once(tmp_path, keys):
    rows, model = [{"both": "Which? (A) x (B) y", "answer": "A"}], Scripted()
    run(tmp_path, model, rows, doc_to_choice="both", choices={"lettered": True, "rotate": True}, **keys)
    assert text_of(model.requests[1]) == "Which?\n(A) y\n(B) x"


def test_letters_that_are_columns_too_stay_constants(tmp_path):
    keys = {"doc_to_choice": ["A", "B"], "doc_to_text": "{% set choices = [A, B] %}{{ choices | lettered }}"}
    assert run(tmp_path, Scripted("B"), [{"A": "x", "B": "y", "answer": 1}], **keys)["score"] == 1


def test_a_missing_letter_shifts_no_target(tmp_path):
    rows = [{"question": "?", "options": {"A": "x", "C": "y", "D": "z"}, "answer": "C"}]
    with pytest.raises(UsageError, match=r"means \(B\) .* and \(C\)"):
        run(tmp_path, "oracle", rows)
    assert run(tmp_path, Scripted("y"), rows, choices={"target": "text"})["score"] == 1
    with pytest.raises(ValueError, match="skip C"):
        split_question("Which?\nA. x\nB. y\nD. z")


@pytest.mark.parametrize(
    ("step", "target", "reply"),
    [
        ({"function": "number"}, 3.0, "3.0"),
        ({"function": "number"}, "1,200", "1200"),
        ({"function": "json", "field": "a.b"}, "cat", '{"a": {"b": "cat"}}'),
        ({"function": "json", "field": "a"}, True, '{"a": true}'),
        ({"function": "json", "field": "a"}, "True", '{"a": "True"}'),
        ({"function": "json", "field": "a"}, 2, '{"a": 2.0}'),
    ],
)
def test_a_target_is_spelt_as_the_filter_spells_answers(tmp_path, step, target, reply):
    keys = OPEN | {"filter_list": [{"name": "read", "filter": [step, {"function": "take_first"}]}]}
    models = [Scripted(reply), "oracle", Scripted('{"a": 7}')]
    assert [run(tmp_path, model, with_targets([target]), **keys)["score"] for model in models] == [1, 1, 0]


def test_random_play_scores_the_circular_chance(tmp_path):
    metrics = [{"metric": "circular"}, {"metric": "exact_match"}]
    found = run(tmp_path, "random", with_targets([0, 1] * 60, "xy"), choices={"rotate": True}, metric_list=metrics)
    assert found["ci95"][0] < found["chance"] == 1 / 4 < found["ci95"][1] < 1 / 2


def test_a_failed_rotation_fails_its_question_and_a_cut_one_is_wrong(tmp_path):
    replies = iter([Reply("x"), Reply(error="Down."), Reply("x"), Reply("x", finish_reason="length")])
    found = run(tmp_path, Scripted(lambda _: next(replies)), with_targets([0, 0], "xy"), choices={"rotate": True})
    assert (found["errors"], found["n"], found["score"], found["circular,choice"]) == (1, 1, 0.5, 0)


@pytest.mark.parametrize("sampler", ["default", "first_n"])
def test_a_question_is_never_its_own_example(tmp_path, sampler):
    model = Scripted()
    run(tmp_path, model, quiz_rows(4), num_fewshot=3, fewshot_config={"sampler": sampler})
    for request in model.requests:
        assert [text_of(request).count(f"Question {n}?") for n in range(4)] == [1] * 4
    assert "Question 1?\n(A) red\n(B) green\n(C) blue B\n\n" in text_of(model.requests[0])


def test_nor_is_a_copy_with_other_columns(tmp_path):
    model, copies = Scripted(), [row | {"why": "Because."} for row in quiz_rows(2)]
    run(tmp_path, model, quiz_rows(2), num_fewshot=1, fewshot_config={"sampler": "first_n", "samples": copies})
    assert [text_of(request).count("Question 0?") for request in model.requests] == [1, 1]


@pytest.mark.parametrize("target", ["B", False, 1.0])
def test_an_example_shows_the_answer_that_would_score(tmp_path, target):
    model = Scripted()
    run(
        tmp_path, model, with_targets([target] * 2, ["yes", "no"]), num_fewshot=1, **OPEN | {"doc_to_choice": "options"}
    )
    assert text_of(model.requests[0]) == "1? no\n\n0?"


def test_a_documents_examples_do_not_depend_on_which_others_are_asked(tmp_path):
    spec = select([write_task(tmp_path, quiz_rows(20), fewshot_split="test")]).tasks["quiz"]
    in_order, alone = (Task(spec, Overrides(num_fewshot=2)) for _ in range(2))
    assert [in_order.examples(n) for n in range(10)][9] == alone.examples(9) != []
    assert Task(spec.replace(("num_fewshot",), 0, spec.place()), Overrides(num_fewshot=2)).examples(0) == ()


def test_derived_columns_keep_their_types_and_build_on_each_other(tmp_path):
    model = Scripted()
    columns = {
        "loud": "{{ options | map('upper') }}",
        "size": "{{ loud | length }}",
        "text": "{{ size + 1 }} {{ loud }}",
    }
    run(tmp_path, model, derived_columns=columns, doc_filter="{{ answer == 1 }}", doc_to_text="text")
    assert list(map(text_of, model.requests)) == ["4 ['RED', 'GREEN', 'BLUE']"]


def test_a_filter_that_keeps_everything_gets_a_warning(tmp_path, caplog):
    assert run(tmp_path, Scripted(), doc_filter="{{ answer != '1' }}")["n"] == 4
    assert "This filter keeps every document" in caplog.text


def test_a_generated_task_can_be_filtered_and_rotated_without_rendering(cli):
    changes = ["--set", "doc_filter={{ answer == 'A' }}", "--set", "choices.rotate=true", "--set", "doc_source.count=6"]
    done = cli("validate", "--tasks", "vet_cup", *changes)
    assert (done.status, done.out) == (0, "vet_cup: 2 documents are fine.\n")


@pytest.mark.parametrize(
    ("keys", "assumed"),
    [
        (OPEN, r'until: ["\n\n"] and max_gen_toks: 256,'),
        (OPEN | {"generation_kwargs": {"until": []}}, "max_gen_toks: 256,"),
        (OPEN | {"generation_kwargs": {"max_new_tokens": 9}, "fewshot_delimiter": "|"}, 'until: ["|"],'),
        (OPEN | {"generation_kwargs": {"until": [], "max_gen_toks": None}}, ""),
        ({}, ""),
    ],
)
def test_a_file_that_leans_on_lm_evals_defaults_gets_a_warning(cli, workdir, keys, assumed):
    warning = cli("validate", "--tasks", write_task(workdir, quiz_rows(1), **keys)).err
    assert f"lm-eval would assume {assumed}" in warning if assumed else warning == ""


@pytest.mark.parametrize(
    ("written", "expected"),
    [(3, 3), (1e-05, 1e-05), (" 2.5 ", 2.5), ("12s", 12), ("1:05", 65), ("90:00", 5400), ("01:02:03.5", 3723.5)],
)
def test_times(written, expected):
    assert seconds(written) == expected


@pytest.mark.parametrize("written", ["-1", "1:75", "1:60:00", "1,5", "1:2:3:4", "nan", True, "0-2"])
def test_what_is_not_a_time(written):
    with pytest.raises(ValueError, match="Expected seconds"):
        seconds(written)


@settings(max_examples=40)
@given(
    st.lists(st.from_regex(r"[a-z0-9]{2,5}( [a-z]{2,5})?", fullmatch=True), min_size=2, max_size=6),
    st.sampled_from(["({}) ", "{}. ", "{}) ", "{}: ", "[{}] ", "({}). "]),
    st.sampled_from([" ", "\n", "\r\n"]),
    st.sampled_from([str.upper, str.lower]),
)
def test_lettered_options_come_back_as_they_were(options, label, between, case):
    lettered = [label.format(case(letter)) + option for letter, option in zip(ascii_uppercase, options, strict=False)]
    assert without_letters(lettered) == options
    question = between.join(["A cat sits. Where?", *lettered]) + "\nAnswer with a letter."
    assert split_question(question) == ("A cat sits. Where?", tuple(options), "Answer with a letter.")


def test_letters_in_the_question_are_no_options():
    assert split_question("Is (A) over (B)?\nA. yes\nB. no") == ("Is (A) over (B)?", ("yes", "no"), "")
    with pytest.raises(ValueError, match="letters repeat"):
        split_question("Is (A) over (B)? (A) yes (B) no")


def test_the_flag_for_examples(cli, workdir):
    task = write_task(workdir, quiz_rows(5), fewshot_split="test")
    assert cli("show", "--tasks", task, "--num_fewshot", 2).out.count("Question") == 3


def test_spaces_around_a_category_or_a_cluster_do_not_make_another(tmp_path):
    rows = [row | {"kind": kind} for row, kind in zip(quiz_rows(3), ["doors", "doors ", " "], strict=True)]
    task = write_task(tmp_path, rows, breakdowns=["kind"], cluster_by="kind")
    results = simple_evaluate("oracle", tasks=[task], output_path=None)
    assert {kind: part["n"] for kind, part in results["breakdowns"]["quiz"]["kind"].items()} == {
        "doors": 2,
        "unknown": 1,
    }
    assert results["summary"]["quiz"]["distinct"] == 2


def test_details_of_a_metric_that_has_no_score_for_one_document(cli, workdir):
    keys = {"doc_to_text": "question", "doc_to_choice": None, "filter_list": None, "metric_list": [{"metric": "bleu"}]}
    cli("run", "--tasks", write_task(workdir, doc_to_target="question", **keys), "--model", "oracle")
    done = cli("score", "results", "--details")
    assert (done.status, "Question 3?" in done.out) == (0, True)
