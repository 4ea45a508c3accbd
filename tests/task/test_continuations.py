"""`output_type: multiple_choice` and `loglikelihood`, with a scripted model."""

import math

import pytest

from harness import simple_evaluate
from harness.api import Reply, UsageError
from tests.support import Scripted, quiz_rows, saved_run, text_of, write_task

RANKED = {"output_type": "multiple_choice", "filter_list": None, "doc_to_text": "question"}
SCORED = RANKED | {"output_type": "loglikelihood", "doc_to_choice": None, "doc_to_target": " {{ options[answer] }}"}
CONTEXTS = RANKED | {"doc_to_text": "answer", "doc_to_target": "is a {{ 'colour' }}."}
LIKELIHOODS = {" red": -4.0, " green": -5.0, " blue": -9.0}


class Ranker(Scripted):
    gives_loglikelihoods = True

    def __init__(self, script=None):
        super().__init__(script or self.by_table)

    def is_deterministic(self, generation_kwargs):
        return True

    def by_table(self, request):
        return Reply.from_loglikelihoods((LIKELIHOODS.get(text, -1), False) for text in request.continuations.texts)


def run(folder, model, keys=RANKED, rows=None, **flags):
    return simple_evaluate(model, tasks=[write_task(folder, rows, **keys)], **{"output_path": None} | flags)


def test_acc_takes_the_likeliest_option_and_acc_norm_divides_by_its_length(workdir):
    results = run(workdir, model := Ranker())
    assert (results["results"]["quiz"]["acc,none"], results["results"]["quiz"]["acc_norm,none"]) == (0.5, 0.25)
    assert results["summary"]["quiz"]["chance"] == pytest.approx(1 / 3)
    assert results["summary"]["quiz"]["ci95"]
    assert [(text_of(request), request.continuations.texts) for request in model.requests] == [
        (f"Question {number}?", (" red", " green", " blue")) for number in range(4)
    ]


def test_a_macro_average_beside_an_option_that_lm_eval_ignores(workdir):
    metric = {"metric": "acc", "macro_average": "answer", "weight_by_size": True}
    results = run(workdir, Ranker(), RANKED | {"breakdowns": ["answer"], "metric_list": [metric]})
    assert results["summary"]["quiz"]["score"] == pytest.approx(1 / 3)


def test_perplexity(workdir):
    results = run(workdir, Ranker(), SCORED)
    assert results["summary"]["quiz"]["score"] == pytest.approx(math.exp(22 / 4))
    assert results["higher_is_better"]["quiz"] == {"perplexity": False, "acc": True}


def test_a_rerun_asks_nothing_whatever_the_generation_settings_but_new_options_are_asked(workdir):
    run(workdir, Ranker(), output_path="out")
    run(workdir, again := Ranker(), output_path="out", gen_kwargs="temperature=1,max_gen_toks=3")
    assert again.requests == []
    rows = quiz_rows(4)
    rows[2]["options"][0] = "pink"
    run(workdir, edited := Ranker(), rows=rows, output_path="out")
    assert [request.continuations.texts[0] for request in edited.requests] == [" pink"]


def test_the_same_prompt_with_other_options_is_another_request_and_another_cluster(workdir):
    rows = [{"question": "", "options": ["red", other], "answer": 0} for other in ("green", "pink", "pink")]
    results = run(workdir, model := Ranker(), rows=rows)
    assert len(model.requests) == results["summary"]["quiz"]["distinct"] == 2
    assert [line["acc"] for line in results["samples"]["quiz"]] == [1, 0, 0]


@pytest.mark.parametrize("keys", [RANKED, SCORED, CONTEXTS | {"num_fewshot": 1, "description": "Colours.\n"}])
def test_scoring_again_gives_the_same(cli, workdir, keys):
    run(workdir, Ranker(), keys, output_path="run")
    done = cli("score", "run", "-o", "again")
    assert done.status == 0, done.err
    (before, lines_before), (after, lines_after) = saved_run(workdir / "run"), saved_run(workdir / "again")
    assert (after["results"], lines_after) == (before["results"], lines_before)


def test_scoring_again_takes_another_metric_but_no_other_options(cli, workdir):
    run(workdir, Ranker(), output_path="run")
    assert cli("score", "run", "-o", "again", "--set", "metric_list=[{metric: acc_bytes}]").status == 0
    assert saved_run(workdir / "again")[0]["summary"]["quiz"]["score"] == 0.25
    done = cli("score", "run", "--set", "doc_to_choice=[blue, green, red]")
    assert done.status == 2
    assert "The texts to score are not those" in " ".join(done.err.split())


@pytest.mark.parametrize("keys", [RANKED, CONTEXTS])
def test_the_oracle_gets_1_and_random_gets_chance(workdir, keys):
    rows = [row | {"options": ["a", "bb", "a far longer one"], "answer": 0} for row in quiz_rows(150)]
    for name, expected in {"oracle": 1, "random": pytest.approx(1 / 3, abs=0.1)}.items():
        scores = run(workdir, name, keys, rows)["results"]["quiz"]
        assert (scores["acc,none"], scores["acc_norm,none"]) == (expected, expected)


def test_a_question_or_options_that_are_numbers_are_read_as_any_others(workdir):
    rows = [{"question": "2", "options": ["2", "0", "1"], "answer": 1}]
    results = run(workdir, model := Ranker(), RANKED | {"doc_to_text": "{{ question }}"}, rows)
    assert (len(model.requests), results["samples"]["quiz"][0]["target"]) == (1, "0")


def test_a_model_that_has_not_opted_in_gets_no_request(workdir):
    model = Scripted()
    model.loglikelihood = lambda requests: []  # As an adapter of lm-eval's class has it.
    with pytest.raises(UsageError, match=r"quiz.yaml:\d+.*Scripted doesn't provide them. Use --model hf"):
        run(workdir, model)
    assert model.requests == []


@pytest.mark.parametrize("model", [["human"], ["openai", "--model_args", "model=gpt-4o", "--dry_run"]])
def test_a_person_and_an_api_are_refused(cli, workdir, model):
    done = cli("run", "--tasks", str(write_task(workdir, **RANKED)), "--model", *model)
    assert done.status == 2
    assert "needs the probabilities" in " ".join(done.err.split())


@pytest.mark.parametrize("text", ["B", "[[-1, false]]", "[[NaN, false], [-1, false], [-2, true]]", "[1, 2, 3]"])
def test_a_reply_without_a_finite_value_for_each_option_fails_its_sample(workdir, text):
    assert run(workdir, Ranker(text))["summary"]["quiz"]["errors"] == 4


def test_a_refusal_can_count_as_wrong_but_has_no_perplexity(workdir):
    model = Ranker(Reply(error="Too long.", refused=True))
    ranked, scored = (run(workdir, model, keys, on_refusal="wrong")["summary"]["quiz"] for keys in (RANKED, SCORED))
    assert (ranked["score"], ranked["refused"], scored["errors"]) == (0, 4, 4)


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        (RANKED | {"output_type": "loglikelihood_rolling"}, "loglikelihood_rolling is not supported"),
        (RANKED | {"doc_to_choice": None}, "Add that key"),
        (RANKED | {"repeats": 2}, "writes no reply"),
        (RANKED | {"choices": {"rotate": True}}, "writes no reply"),
        (RANKED | {"metric_list": [{"metric": "acc_mutual_info"}]}, "Unknown multiple_choice metric"),
        (SCORED | {"metric_list": [{"metric": "perplexity", "aggregation": "mean"}]}, "not a mean"),
        (SCORED | {"doc_to_target": "options"}, "one text to score"),
    ],
)
def test_keys_that_would_be_ignored_are_errors(workdir, keys, problem):
    with pytest.raises(UsageError, match=problem):
        run(workdir, "oracle", keys)


def test_show_lists_the_continuations(cli, workdir):
    assert "' red'\n' green'\n' blue'\n" in cli("show", "--tasks", str(write_task(workdir, **RANKED))).out
