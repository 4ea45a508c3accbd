"""How quick are `harness ls`, and a finished run that is run again? python benchmarks/startup.py

Times are of whole processes, whose modules are already compiled. That of `harness ls` is the median of five. A run that
is run again must ask nothing, import neither torch nor our HTTP client, and write the same samples.
"""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from loop import peers
from loop.process import Row, check, measure, median, print_table, row
from loop.work import HARNESS, Endpoint, endpoint, write_questions

from harness.utils.hashing import file_digest

TIMES = 5
FINISHED = ("vre", "vet_cup", "vs_breakthrough_decision,vs_coin_dilemma_decision,vs_kuhn_poker_decision")
LOCAL_MODEL = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"


def listing(folder: Path) -> Row:
    own = median([measure([*HARNESS, "ls"], folder) for _ in range(1 + TIMES)][1:])
    peer = peers.lm_eval_ls(folder)
    ratio, counts = peer.seconds / own.seconds, [len(re.findall(r"^\|\w", run.output, re.M)) for run in (own, peer)]
    figures, beside = f"{own} for {counts[0]:,} rows: {ratio:.0f} times as fast", f"{peer} for {counts[1]:,} rows"
    return row("`harness ls`", figures, f"`lm-eval ls tasks` {beside}", "50 times", ratio >= 50, own.load)


def run_again(work: str, command: Sequence[str], output: Path, server: Endpoint) -> Row:
    first = measure(command)
    server.tally()
    imports = measure(command, PYTHONPROFILEIMPORTTIME=1).output
    loaded = re.search(r"\| +(torch|harness.models.api.transport)$", imports, re.M)
    again = measure(command)
    check(server.tally()["answers"] == 0, f"{work} asked again.")
    samples = {(path.name.rpartition("_")[0], file_digest(path)) for path in output.rglob("samples_*")}
    check(len(samples) == len(dict(samples)), f"{work} wrote other samples.")
    figures = f"{again}, {f'importing {loaded[1]}' if loaded else 'no model load'}"
    is_met = not loaded
    return row(f"{work}, run again", figures, f"the first run {first}", "no model load", is_met, again.load)


def finished_runs(folder: Path) -> list[Row]:
    found = []
    with endpoint(latency=0) as server:
        for number, tasks in enumerate(FINISHED):
            output = folder / str(number)
            found.append(run_again(f"`{tasks}`", server.command(tasks, output), output, server))
        task, output = write_questions(folder / "questions", 4), folder / "local"
        local = ["--model", "hf", "--model_args", f"pretrained={LOCAL_MODEL}", "--output_path", str(output)]
        found.append(
            run_again("4 questions on SmolVLM2", [*HARNESS, "run", "--tasks", str(task), *local], output, server)
        )
    return found


def rows() -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        return [listing(Path(folder)), *finished_runs(Path(folder))]


if __name__ == "__main__":
    print_table(rows())
