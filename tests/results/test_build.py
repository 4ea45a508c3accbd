import json
import tracemalloc

import pytest

from harness import simple_evaluate
from harness.api import Model, Reply
from harness.results.build import SampleTotals
from harness.utils.hashing import digest
from tests.support import Scripted, quiz_rows, write_task

REPLY_BYTES = 200_000


class Wordy(Model):
    def identity(self):
        return {}

    def generate(self, requests):
        return enumerate(Reply("A", reasoning="x" * REPLY_BYTES) for _ in requests)


@pytest.mark.parametrize("count", [0, 1, 3])
def test_the_hash_is_the_digest_of_the_lines_hashes(tmp_path, count):
    lines = simple_evaluate(Scripted(), tasks=[write_task(tmp_path)], output_path=None)["samples"]["quiz"][:count]
    hashes = [[line[f"{kind}_hash"] for kind in ("doc", "prompt", "media", "target")] for line in lines]
    assert SampleTotals(lines, "choice", {}).hash == digest(hashes)


@pytest.mark.slow
def test_a_run_never_holds_all_its_replies(workdir):
    count = 100
    task = write_task(workdir, quiz_rows(count))
    simple_evaluate(Wordy(), tasks=[task], limit=50, log_samples=False)  # It also imports what a run needs.
    tracemalloc.start()
    results = simple_evaluate(Wordy(), tasks=[task], log_samples=False)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert results["summary"]["quiz"]["n"] == count
    assert peak < count * REPLY_BYTES / 2


def test_a_sample_leaves_few_bytes_in_memory(tmp_path):
    line = simple_evaluate(Scripted(), tasks=[write_task(tmp_path)], output_path=None)["samples"]["quiz"][0]
    count = 1000
    lines = (json.loads(json.dumps(line | {"doc_id": number, "cluster": str(number)})) for number in range(count))
    tracemalloc.start()
    totals = SampleTotals(lines, "choice", {})
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert [sample.doc_id for sample in totals.scores] == list(range(count))
    assert peak < 150 * count
