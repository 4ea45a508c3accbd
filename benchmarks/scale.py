"""Does a run hold at ten times the usual size, and under faults and kills? python benchmarks/scale.py

Each kind of work runs as a whole process against a loopback endpoint, at one size and at ten times that. Time counts as
linear if it takes at most 11 times the CPU, and memory as flat if the peak is at most 1.2 times as high, or 1.5
times for ten times the requests in flight.

In the run with faults and kills, the server numbers its answers, so the samples show which were scored.
"""

import json
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from loop.process import Measurement, Row, check, environment, measure, print_table, row
from loop.work import FRAMES, cup_clip, endpoint, expected_score, newest_results, write_questions

from harness.media.decoding import cut_copy

AT_ONCE = 64
CLIP_FRAMES = 40


def growth(work: str, small: Measurement, large: Measurement, most_memory: float = 1.2) -> Row:
    cpu, memory = large.cpu_seconds / small.cpu_seconds, large.megabytes / small.megabytes
    figures = f"{large}, {large.megabytes:.0f} MB: {cpu:.1f} times the CPU, {memory:.2f} times the memory"
    beside = f"a tenth of it {small}, {small.megabytes:.0f} MB"
    target = f"11 times the CPU, {most_memory} times the memory"
    return row(work, figures, beside, target, cpu <= 11 and memory <= most_memory, large.load)


def questions(count: int, times: int, clip: Path | None = None) -> list[Measurement]:
    """The same command so many times."""
    with tempfile.TemporaryDirectory() as name, endpoint(latency=0.01) as server:
        task, output = write_questions(Path(name, "work"), count, clip), Path(name, "results")
        runs = [measure(server.command(task, output), HARNESS_CACHE=Path(name, "cache")) for _ in range(times)]
        tally = server.tally()
        check(newest_results(output)["summary"]["questions"]["score"] == expected_score(count), "The score is wrong.")
        check((tally["answers"], tally["pictures"]) == (count, count * FRAMES if clip else 0), "Requests went astray.")
    return runs


def samples(count: int = 50_000) -> list[Row]:
    firsts, agains = zip(questions(count // 10, times=2), questions(count, times=2), strict=True)
    return [growth(f"{count:,} samples", *firsts), growth("the same, run again from the journal", *agains)]


def videos(count: int = 10 * AT_ONCE) -> Row:
    """The smaller run is just large enough to have as many requests in flight as the larger."""
    clip = cut_copy(cup_clip(), CLIP_FRAMES)
    runs = [questions(size, 1, clip)[0] for size in (count // 10, count)]
    return growth(f"{count:,} videos, as {FRAMES} frames each", *runs)


def live_episodes(count: int = 1000) -> Row:
    """The endpoint answers nothing until every episode has a request out.

    Replies are sampled, since identical greedy requests are sent only once.
    """
    runs = []
    for size in (count // 10, count):
        with tempfile.TemporaryDirectory() as name, endpoint(0.01, quorum=size) as server:
            flags = ["--set", f"doc_source.count={size}", "--gen_kwargs", "do_sample=true,temperature=1"]
            runs.append(measure(server.command("vs_kuhn_poker_decision", Path(name), *flags, at_once=size)))
            check((live := server.tally()["most_at_once"]) == size, f"Only {live} of {size} were live at once.")
    return growth(f"{count:,} live episodes of Kuhn poker", *runs, most_memory=1.5)


def in_flight(count: int = 1000) -> Row:
    """The same questions, a tenth of them at once and then all. The endpoint waits until that many are out."""
    runs = []
    for size in (count // 10, count):
        with tempfile.TemporaryDirectory() as name, endpoint(0.2, quorum=size) as server:
            task = write_questions(Path(name, "work"), count)
            runs.append(measure(server.command(task, Path(name, "results"), at_once=size)))
            check((out := server.tally()["most_at_once"]) == size, f"Only {out} of {size} were out at once.")
    few, many = runs
    memory = many.megabytes / few.megabytes
    figures = f"{many.threads} threads, {many.megabytes:.0f} MB: {memory:.2f} times the memory"
    beside = f"{count // 10:,} in flight: {few.threads} threads, {few.megabytes:.0f} MB"
    is_met = memory <= 1.5 and many.threads < count // 10
    return row(
        f"{count:,} requests in flight", figures, beside, "no thread each, 1.5 times the memory", is_met, many.load
    )


def faults_and_kills(count: int = 10_000, fault_rate: float = 0.1) -> Row:
    """Each answer has a serial number, so the samples tell which of the server's answers were scored."""
    with tempfile.TemporaryDirectory() as name, endpoint(0.01, fault_rate) as server:
        task, output = write_questions(Path(name, "work"), count), Path(name, "results")
        command = server.command(task, output, at_once=AT_ONCE)
        saved = [_kill_at(command, output, replies) for replies in (count // 3, 2 * count // 3)]
        last, tally = measure(command), server.tally()
        (path,) = output.rglob("samples_*")
        with path.open() as file:
            scored = [(line["doc_id"], _serial(line["requests"][0]["reply"])) for line in map(json.loads, file)]
        score = newest_results(output)["summary"]["questions"]["score"]
    given, by_doc = tally["serials"], dict(scored)
    lost = sum(by_doc.get(number) not in given.get(str(number), ()) for number in range(count))
    twice, again = len(scored) - len(by_doc), tally["answers"] - count
    ignored = sum(by_doc.get(doc_id) != serial for serials in saved for doc_id, serial in serials.items())
    is_met = lost == twice == ignored == 0 and again <= len(saved) * AT_ONCE and score == expected_score(count)
    figures = f"{lost} lost, {twice} scored twice, {ignored} saved replies replaced, {again} asked again"
    beside = f"the endpoint counted {tally['answers']:,} answers and {tally['faults']:,} faults"
    target = f"none, and at most the {len(saved) * AT_ONCE} in flight asked again"
    return row(
        f"{count:,} requests, {fault_rate:.0%} faults, two `kill -9`s", figures, beside, target, is_met, last.load
    )


def _kill_at(command: Sequence[str], output: Path, replies: int) -> dict[int, str]:
    """Gives the serial number of each reply that was saved."""

    def journal() -> list[bytes]:
        return [line for path in output.glob("*/journal/*.jsonl") for line in path.read_bytes().split(b"\n")[:-1]]

    with subprocess.Popen(command, env=environment(), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
        while len(journal()) < replies:
            check(run.poll() is None, "The run ended before it could be killed.")
            time.sleep(0.5)
        run.kill()
    return {entry["doc_id"]: _serial(entry["reply"]) for entry in map(json.loads, journal())}


def _serial(reply: dict) -> str:
    return reply["details"]["system_fingerprint"]


def rows() -> list[Row]:
    return [videos(), *samples(), in_flight(), live_episodes(), faults_and_kills()]


if __name__ == "__main__":
    print_table(rows())
