"""How near is a run to the endpoint's own time? python benchmarks/endpoint.py [--requests N] [--videos N]

Each harness is a whole process that asks a loopback endpoint with 200 ms of latency, 64 requests at a time, and saves
its samples. The bare client only posts the questions with aiohttp, and keeps nothing.
Each first runs two questions, unmeasured, so that its modules are compiled. No video has been seen before.
The scores and the requests that arrived are checked. lmms-eval is set to send JPEGs like ours.
"""

import argparse
import math
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from loop import peers
from loop.process import Measurement, Row, check, measure, median, print_table, row
from loop.work import FRAMES, Endpoint, cup_clip, endpoint, expected_score, newest_results, write_questions

LATENCY, AT_ONCE = 0.2, 64
WARM_UP = 2

Harness = Callable[[Path, Endpoint], peers.Outcome]


def ours(task: Path, server: Endpoint) -> peers.Outcome:
    output = task.parent / "harness"
    run = measure(server.command(task, output), HARNESS_CACHE=task.parent / "cache")
    return run, newest_results(output)["summary"]["questions"]["score"]


def bare_client(task: Path, server: Endpoint) -> peers.Outcome:
    script = Path(__file__).parent / "loop" / "bare_client.py"
    run = measure([sys.executable, script, task.with_suffix(".jsonl"), server.url, str(AT_ONCE)])
    return run, float(run.output)


def timed(harness: Harness, count: int, clip: Path | None = None, times: int = 1) -> tuple[Measurement, float]:
    """The median run, and its seconds from the first request to the last answer."""
    runs = {}
    with endpoint(LATENCY) as server:
        for size in (WARM_UP, *[count] * times):
            with tempfile.TemporaryDirectory() as folder:
                run, score = harness(write_questions(Path(folder, "work"), size, clip), server)
            tally, name = server.tally(), harness.__name__
            check(math.isclose(score, expected_score(size)), f"{name} scored {score}, not {expected_score(size)}.")
            sent = (tally["answers"], tally["pictures"])
            check(sent == (size, size * FRAMES if clip else 0), f"{name} sent (requests, frames) = {sent}.")
            check(tally["most_at_once"] <= AT_ONCE, f"{name} had {tally['most_at_once']} requests out at once.")
            runs[run] = tally["busy_seconds"]
    middle = median(list(runs)[1:])
    return middle, runs[middle]


def short_requests(count: int = 2000) -> Row:
    (own, _), (bare, _) = timed(ours, count, times=3), timed(bare_client, count, times=3)
    others = f"lm-eval {timed(peers.lm_eval, count)[0]}, Inspect AI {timed(peers.inspect_ai, count)[0]}"
    ratio = own.seconds / bare.seconds
    figures, beside = f"{own}: {ratio:.2f} times the bare client", f"bare aiohttp client {bare}, {others}"
    return row(f"{count:,} short requests", figures, beside, "1.3 times the bare client", ratio <= 1.3, own.load)


def video_requests(count: int) -> Row:
    clip = cup_clip()
    (own, own_busy), (peer, peer_busy) = timed(ours, count, clip), timed(peers.lmms_eval, count, clip)
    whole, busy = peer.seconds / own.seconds, peer_busy / own_busy
    work = f"{count:,} requests with a 12 s video each, as {FRAMES} frames"
    figures = f"{own}: {whole:.1f} times as fast, and {busy:.1f} from the first request on"
    return row(work, figures, f"lmms-eval {peer}", "2 times", min(whole, busy) >= 2, own.load)


def rows(requests: int = 2000, videos: int = 100) -> list[Row]:
    return [short_requests(requests), video_requests(videos)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=2000)
    parser.add_argument("--videos", type=int, default=100)
    print_table(rows(**vars(parser.parse_args())))
