import pytest

from harness import simple_evaluate
from harness.api import UsageError
from harness.config.catalog import Catalog
from harness.config.selection import Selection, select
from tests.support import Scripted, text_of, write_task, write_yaml

MATRIX = {"repeats": [1, 2], "tone": {"kind": {"description": "Please. "}, "curt": {}}}


def test_a_matrix_is_a_group_with_a_task_for_each_point(workdir):
    write_task(workdir, matrix=MATRIX, aggregate_metric_list=[{"metric": "exact_match"}])
    results = simple_evaluate("oracle", tasks="quiz", include_path=workdir, limit=1)
    assert results["group_subtasks"] == {"quiz": ["quiz_1_kind", "quiz_1_curt", "quiz_2_kind", "quiz_2_curt"]}
    assert [summary["requests"] for summary in results["summary"].values()] == [1, 1, 2, 2, 6]
    assert results["summary"]["quiz"]["score"] == 1
    assert results["configs"]["quiz"]["matrix"] == {"repeats": [1, 2], "tone": ["kind", "curt"]}


def test_one_point_runs_alone_and_a_file_runs_whole(workdir):
    path = write_task(workdir, matrix=MATRIX)
    simple_evaluate(model := Scripted(), tasks="quiz_1_kind", include_path=workdir, limit=1)
    assert [text_of(request)[:16] for request in model.requests] == ["Please. Question"]
    assert len(simple_evaluate("oracle", tasks=[path], limit=1)["n-samples"]) == 4


def test_a_flag_may_not_change_what_a_point_is_named_after(workdir):
    write_task(workdir, matrix=MATRIX)
    with pytest.raises(UsageError, match="--set: repeats: quiz_1_kind is a point of a sweep that fixes this key at 1"):
        simple_evaluate("oracle", tasks="quiz", include_path=workdir, set={"repeats": 2})
    assert simple_evaluate("oracle", tasks="quiz", include_path=workdir, set={"doc_to_text": "question"})["summary"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"matrix": []}, "Expected keys and their values"),
        ({"matrix": {"repeats": 3}}, "Expected a list of values"),
        ({"matrix": {"repeats": []}}, "Expected a list of values"),
        ({"matrix": {"repeats": [[1]]}}, "named points"),
        ({"matrix": {"size": {"small": 1}}}, "named points"),
        ({"matrix": {"repeats": [1, 1]}}, "both be named quiz_1"),
        ({"matrix": {"repaets": [1]}}, "Did you mean 'repeats'"),
        ({"matrix": {"repeats": [0]}}, "less than the minimum"),
        ({"matrix": {f"metadata.k{n}": [1, 2, 3] for n in range(30)}}, "the limit is 256"),
        ({"aggregate_metric_list": [{"metric": "exact_match"}]}, "`task` and `matrix` at its top"),
    ],
)
def test_a_wrong_matrix_is_refused_with_its_line(workdir, keys, message):
    with pytest.raises(UsageError, match=rf"quiz\.yaml:\d+: .*{message}"):
        simple_evaluate("oracle", tasks=[write_task(workdir, **keys)])


@pytest.mark.parametrize(
    "keys", [{"task": ["quiz"], "matrix": {"repeats": [1]}}, {"task": [{"task": "quiz", "matrix": {"repeats": [1]}}]}]
)
def test_a_matrix_in_a_group_is_never_ignored(workdir, keys):
    write_task(workdir)
    with pytest.raises(UsageError, match=r"matrix: .*Move"):
        simple_evaluate("oracle", tasks=[write_yaml(workdir / "all.yaml", {"group": "all", **keys})], include_path=".")


def test_a_token_cap_is_swept_under_any_of_its_names(workdir):
    matrix = {"generation_kwargs.max_new_tokens": [16, 64]}
    path = write_task(workdir, generation_kwargs={"max_gen_toks": 2048}, matrix=matrix)
    simple_evaluate(model := Scripted(), tasks=[path], limit=1)
    assert [request.generation_kwargs["max_gen_toks"] for request in model.requests] == [16, 64]


def test_a_prompt_variant_may_not_make_two_points_one(workdir, cli):
    points = {"terse": {"doc_to_text": "Be brief."}, "slow": {"doc_to_text": "Think first."}}
    path = write_task(workdir, prompts={"own": {"doc_to_text": "Track it."}}, matrix={"wording": points})
    model = Scripted()
    model.trained_prompt = lambda: "own"
    with pytest.raises(UsageError, match="quiz_terse and quiz_slow would be the same task"):
        simple_evaluate(model, tasks=[path])
    assert model.requests == []
    assert "would be the same task" in cli("validate", "--tasks", path, "--prompt", "own").err


def sweep_with_main(folder, **keys):
    write_task(folder)
    points = {1: {"description": "Hm. "}, 2: {"same_as": "quiz"}}
    return write_yaml(folder / "hints.yaml", {"include": "quiz.yaml", "task": "hints", "matrix": {"n": points}} | keys)


def test_a_point_that_is_the_same_as_a_task_shares_its_replies(workdir):
    sweep_with_main(workdir, group_version=3, metadata={"version": 2}, generation_kwargs={"temperature": 1})
    write_task(workdir, generation_kwargs={"temperature": 1}, metadata={"version": 2})
    simple_evaluate(Scripted(), tasks="quiz", include_path=workdir)
    results = simple_evaluate(model := Scripted(), tasks="hints", include_path=workdir)
    assert [text_of(request)[:3] for request in model.requests] == ["Hm."] * 4
    assert results["group_subtasks"] == {"hints": ["hints_1", "quiz"]}
    assert results["versions"] == {"hints_1": 2, "quiz": 2, "hints": 3}


def test_a_point_that_was_changed_stays_a_task_of_its_own(workdir):
    sweep_with_main(workdir)
    write_yaml(workdir / "terse.yaml", {"include": "hints.yaml", "task": "terse", "doc_to_text": "question"})
    write_yaml(workdir / "all.yaml", {"group": "all", "task": ["quiz", {"task": "hints", "repeats": 2}]})
    groups = select(["terse", "all"], [workdir]).groups
    assert (groups["terse"].tasks, groups["all"].tasks) == (("terse_1", "terse_2"), ("quiz", "hints_1", "hints_2"))


@pytest.mark.parametrize(
    ("wanted", "names"),
    [
        ("hints_2", ["hints_2"]),
        ("hints_*", ["hints_1", "hints_2"]),
        ("hints,hints_2", ["hints_1", "hints_2"]),
        ("*", ["hints_1", "quiz"]),
    ],
)
def test_a_point_that_is_asked_for_keeps_its_name(workdir, wanted, names):
    sweep_with_main(workdir)
    (catalog := Catalog()).add_folder(workdir)
    selection = Selection(catalog)
    for entry in wanted.split(","):
        selection.add(entry)
    assert list(selection.tasks) == names


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    "other",
    [
        {"include": "quiz.yaml", "task": "quiz", "repeats": 2},
        {"group": "mine", "task": [{"task": "quiz", "repeats": 2}]},
        {"group": "quiz", "task": [{"include": "quiz.yaml", "task": "mine"}]},
    ],
)
def test_a_sweep_runs_beside_a_changed_main_task(workdir, other, order):
    sweep_with_main(workdir)
    selection = Selection(catalog := Catalog())
    catalog.add_folder(workdir)
    for entry in ["hints", other][::order]:
        selection.add(entry)
    assert selection.groups["hints"].tasks == ("hints_1", "hints_2")
    assert len(selection.tasks) == 3


def test_a_users_metadata_may_have_the_names_of_later_keys(workdir):
    metadata = {"same_as": "the paper", "about": "sums"}
    sweep_with_main(workdir, matrix={"repeats": [1, 2]}, metadata=metadata)
    assert select(["hints"], [workdir]).tasks["hints_1"].data["metadata"].items() >= metadata.items()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"matrix": {"n": {1: {"same_as": "quizz"}}}}, "Did you mean 'quiz'"),
        ({"axis_labels": {"m": "Hints"}}, "axis_labels.m: Unknown axis"),
        ({"axis_labels": {"n": 3}}, "axis_labels.n: "),
    ],
)
def test_a_wrong_name_in_a_sweep_is_refused(workdir, keys, message):
    with pytest.raises(UsageError, match=rf"hints\.yaml:\d+: .*{message}"):
        select(["hints"], [sweep_with_main(workdir, **keys).parent])
