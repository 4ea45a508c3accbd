"""How quick is `harness view` on a large run? python benchmarks/viewer.py [SAMPLES]

A small real run is copied out to 50,000 samples, each with a reply of 2,000 characters. Times are this process's CPU
time, server and client together, and the ratios are to parsing the samples file once with `json.loads`.
"""

import json
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from harness import simple_evaluate
from harness.api import Model, Reply, Request
from harness.results.saved import SavedRun
from harness.web.server import Server
from harness.web.view.app import make_viewer_app
from harness.web.view.library import Library

REAL_SAMPLES = 100
CHECKED_SAMPLES = 1000


class Wordy(Model):
    def __init__(self, answer: str) -> None:
        self._answer = answer

    def identity(self) -> dict[str, str]:
        return {"answer": self._answer}

    def generate(self, requests: Sequence[Request]) -> Iterable[tuple[int, Reply]]:
        return enumerate([Reply(f"{'Let me think. ' * 142}Answer: {self._answer}")] * len(requests))


def large_run(folder: Path, answer: str, size: int) -> SavedRun:
    task = {
        "task": "large",
        "doc_source": {"type": "shell_game", "game": "cup", "count": REAL_SAMPLES},
        "doc_to_text": "Where is the ball?\n{{ options | lettered }}",
        "doc_to_choice": "options",
        "doc_to_target": "{{ options[start - 1] }}",
        "filter_list": [{"name": "choice", "filter": [{"function": "choice"}, {"function": "take_first"}]}],
    }
    lines = simple_evaluate(Wordy(answer), tasks=[task], output_path=folder)["samples"]["large"]
    run = SavedRun.open(folder)
    with run.samples_path("large").open("w") as file:
        file.writelines(json.dumps(lines[n % len(lines)] | {"doc_id": n}) + "\n" for n in range(size))
    run.results["summary"]["large"] |= {"n": size, "planned": size}
    scores = [lines[n % len(lines)]["exact_match"] for n in range(size)]
    run.results["results"]["large"]["exact_match,choice"] = sum(scores) / size  # Or the runs can't be tested.
    run.path.write_text(json.dumps(run.results))
    return run


def seconds(action: Callable[[], object]) -> float:
    start = time.process_time()
    action()
    return time.process_time() - start


def parse(path: Path) -> None:
    with path.open("rb") as file:
        for line in file:
            json.loads(line)


def main(folder: Path, size: int) -> None:
    run, _ = (large_run(folder / "runs" / answer, answer, size) for answer in "AB")
    checked = large_run(folder / "checked", "A", CHECKED_SAMPLES)
    path = run.samples_path("large")
    times = {"parsing the file": seconds(lambda: parse(path))}
    times["schema-checking it, as `harness compare` does (scaled up from 1,000)"] = (
        seconds(lambda: checked.episodes("large")) * size / CHECKED_SAMPLES
    )
    library = Library(folder / "runs")
    with Server(make_viewer_app(library)) as server, closing(HTTPConnection(server.host, server.port)) as connection:

        def get(address: str) -> Any:
            connection.request("GET", f"/api/{address}")
            if (answer := connection.getresponse()).status != 200:
                raise RuntimeError(answer.read())
            return json.loads(answer.read())

        times["leaderboard"] = seconds(lambda: get("overview"))
        a, b = (run["id"] for run in get("overview")["runs"])
        for name, address in {
            "table of models": "grid?tasks=large&quick=true",
            "its tests, which read both runs": "grid?tasks=large",
            "first page of samples, which builds the index": f"samples?run={a}&task=large",
            "a later page, filtered": f"samples?run={a}&task=large&show=wrong&page={size // 50}",
            "one sample": f"sample?run={a}&task=large&doc={size - 1}",
            "comparison, which indexes the second run": f"compare?a={a}&b={b}",
            "a later page of the comparison": f"compare?a={a}&b={b}&page={size // 50}",
        }.items():
            times[name] = seconds(lambda address=address: get(address))
    print(f"{size:,} samples, {path.stat().st_size / 1e6:.0f} MB")
    for name, taken in times.items():
        print(f"{taken:8.3f} s {taken / times['parsing the file']:8.3f} x  {name}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 50_000)
