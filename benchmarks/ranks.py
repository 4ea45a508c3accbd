"""Two ranks under torchrun, one five times slower than the other. python benchmarks/ranks.py

The model only sleeps, so the machine's load matters little. The time runs from the first request until rank 0 has
saved the results. In the ideal time, both ranks are busy until the same moment and nothing else takes any.
"""

import os
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from loop.process import Row, any_missed, check, measure, print_table, row
from loop.work import newest_results, write_questions

from harness import simple_evaluate
from harness.api import Model, Reply, Request

EPISODES = 120
SECONDS_A_REPLY = (0.25, 1.25)
"""By rank."""


class Sleeper(Model):
    def identity(self) -> dict[str, str]:
        return {"model": "sleeper"}

    def generate(self, requests: Sequence[Request]) -> Iterator[tuple[int, Reply]]:
        for position in range(len(requests)):
            with Path("asked").open("a") as log:
                print(time.time(), os.environ["RANK"], file=log)
            time.sleep(SECONDS_A_REPLY[int(os.environ["RANK"])])
            yield position, Reply("A")


def play(task: str) -> None:
    if simple_evaluate(Sleeper(), tasks=task):
        Path("ended").write_text(str(time.time()))


def rows() -> list[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name, "work")
        torchrun = [
            sys.executable,
            "-m",
            "torch.distributed.run",
            "--nproc_per_node",
            "2",
            "--master_addr",
            "127.0.0.1",
        ]
        process = measure([*torchrun, Path(__file__).resolve(), write_questions(folder, EPISODES)], folder)
        times, ranks = zip(*map(str.split, (folder / "asked").read_text().splitlines()), strict=True)
        seconds = float((folder / "ended").read_text()) - min(map(float, times))
        summary = newest_results(folder / "results")["summary"]["questions"]
    check((len(times), summary["n"], summary["score"]) == (EPISODES, EPISODES, 1), "Requests went astray.")
    ideal, in_turn = EPISODES / sum(1 / wait for wait in SECONDS_A_REPLY), EPISODES / 2 * max(SECONDS_A_REPLY)
    ours = f"{seconds:.1f} s, {seconds / ideal:.2f} times the ideal; the slow rank played {ranks.count('1')}"
    beside = f"computed: {ideal:.1f} s at best, and {in_turn:.1f} s with equal shares"
    work = f"{EPISODES} episodes on two ranks, one 5 times slower"
    return [row(work, ours, beside, "1.15 times", seconds <= 1.15 * ideal, process.load)]


if __name__ == "__main__":
    if "RANK" in os.environ:
        play(sys.argv[1])
    else:
        print_table(table := rows())
        sys.exit(any_missed(table))
