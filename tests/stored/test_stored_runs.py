"""What a release stored must open in every later one. Never edit these folders: add one for each new format."""

import shutil
from pathlib import Path

import pytest

from harness import simple_evaluate
from tests.support import Scripted, table_rows


@pytest.mark.parametrize("folder", sorted(Path(__file__).parent.glob("format_*")), ids=lambda folder: folder.name)
def test_a_stored_run_resumes_without_a_request_and_compares(cli, workdir, folder):
    shutil.copytree(folder / "run", workdir / "run")
    results = simple_evaluate(model := Scripted("A"), tasks=[folder / "stored.yaml"], output_path="run")
    assert (model.requests, results["summary"]["stored"]["score"], results["usage"]["stored"]["cost"]) == ([], 0.5, 1)
    done = cli("compare", folder / "run", "run")
    assert (table_rows(done.out)[0]["B - A"], done.err) == ("+0.000", "")
