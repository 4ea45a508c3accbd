import pytest

from harness import simple_evaluate
from harness.api import HarnessError, Reply
from tests.support import Scripted, quiz_rows, write_task


def by_seed(request):
    return "ABC"[request.seed % 3]


def test_questions_and_stateful_episodes_share_full_batches(tmp_path):
    model = Scripted(by_seed, batch_size=4)
    results = simple_evaluate(model, tasks=["vre", write_task(tmp_path, quiz_rows(3))], limit=3, output_path=None)
    assert len(model.batches[0]) == max(map(len, model.batches)) == 4
    assert any({len(request.messages) > 1 for request in batch} == {True, False} for batch in model.batches)
    assert (results["summary"]["quiz"]["requests"], results["summary"]["vre"]["requests"]) == (3, 45)


def test_batch_size_order_and_limit_change_no_sample(tmp_path):
    quiz = write_task(tmp_path, quiz_rows(9), repeats=2)

    def samples(tasks, batch_size, limit=3):
        model = Scripted(by_seed, batch_size=batch_size)
        return simple_evaluate(model, tasks=tasks, limit=limit, output_path=None)["samples"]

    expected = samples([quiz, "vre"], 1)
    assert samples(["vre", quiz], 5) == expected
    assert samples([quiz], 64, limit=None)["quiz"][:3] == expected["quiz"]


def test_the_seed_moves_random_play_but_not_the_documents(tmp_path):
    def run(seed):
        return simple_evaluate("random", tasks="vre", limit=2, seed=seed, output_path=None)["samples"]["vre"]

    assert run(1) == run(1) != run(2)
    assert [line["doc"] for line in run(1)] == [line["doc"] for line in run(2)]


def test_a_failure_midway_fails_only_its_episode():
    calls = iter(range(100))
    model = Scripted(lambda request: Reply(error="timeout") if next(calls) == 3 else "pass")
    results = simple_evaluate(model, tasks="vre", limit=2, output_path=None)
    assert results["failures"] == [{"task": "vre", "doc_id": 0, "error": "timeout"}]
    assert (results["summary"]["vre"]["n"], results["summary"]["vre"]["requests"]) == (1, 15)


@pytest.mark.parametrize("yielded", [[], [(0, "A")], [(0, Reply("A"))] * 2, [(7, Reply("A"))]])
def test_a_model_that_breaks_the_protocol_stops_the_run(tmp_path, yielded):
    model = Scripted()
    model.generate = lambda requests: yielded
    with pytest.raises(HarnessError, match="exactly once"):
        simple_evaluate(model, tasks=[write_task(tmp_path)], output_path=None)
