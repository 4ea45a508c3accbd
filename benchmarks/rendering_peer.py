"""The shell game's renderer, from a cold cache, beside three.js drawing the same game in headless Chromium.

    python benchmarks/rendering_peer.py

Prints a Markdown table and exits with 1 if a target is missed. It needs npm, Playwright and `chromium`.

Our times include Blender's start and the encoding. three.js uses software GL, encodes nothing, and is timed on every
fourth frame.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Sequence
from operator import attrgetter
from pathlib import Path
from statistics import mean, median

from loop.process import Row, any_missed, print_table, row
from rendering_cold import ColdRun, Cost, cost_of, render_cold
from rendering_fidelity import against_full
from rendering_three import three_scene

from harness.suites.vet.scene import Animation

VIDEOS, VARIED_VIDEOS = 50, 3
TIMES_FASTER, TIMES_SLOWER, LEAST_DECIBELS = 10, 2, 38

_PEER_STRIDE = 4
# The cup sinking over the ball, and the first swap a little before its middle.
_SINKING, _PASSING = 44, 85


def rows(varied_videos: int = VARIED_VIDEOS) -> list[Row]:
    """Targets are judged by wall time."""
    with tempfile.TemporaryDirectory() as cache:
        standard = render_cold(Path(cache, "standard"), "cup", VIDEOS)
        peer = _three_js(standard.videos[0].animation)
        varied = render_cold(Path(cache, "varied"), "cup", varied_videos, varied=True)
        return [*_standard_rows(standard, peer), _varied_row(varied, peer), _fidelity_row(varied)]


def _three_js(animation: Animation) -> Cost:
    """For a whole video, scaled from some of its frames. Starting up and encoding are left out."""
    frames = animation.frames[::_PEER_STRIDE]
    with three_scene(animation.static_scene) as scene:
        scene.check(animation.frames[_SINKING - 10])
        scene.draw(frames[::10])  # Its shaders are compiled on first use.
        cost = cost_of(lambda: scene.draw(frames))
    per_frame = Cost(*(part / len(frames) for part in cost))
    print(
        f"three.js: {len(frames)} frames at {per_frame.seconds:.3f} s (CPU {per_frame.cpu_seconds:.3f}) each",
        file=sys.stderr,
    )
    return Cost(*(part * len(animation.frames) for part in per_frame))


def _standard_rows(run: ColdRun, peer: Cost) -> list[Row]:
    costs = [video.cost for video in run.videos]
    _log_costs(costs[:5])
    limit = peer.seconds / TIMES_FASTER
    slow = sum(cost.seconds > limit for cost in costs)
    figures = {
        "first video": costs[0],
        f"median of the other {len(costs) - 1}": Cost(*map(median, zip(*costs[1:], strict=True))),
        f"mean of all {len(costs)}": Cost(*map(mean, zip(*costs, strict=True))),
    }
    target = f"{TIMES_FASTER} times as fast"
    timed = [
        row(f"`vet_cup`, {name}", cost, _beside(cost, peer), target, cost.seconds <= limit, run.load)
        for name, cost in figures.items()
    ]
    within = f"{len(costs) - slow} of {len(costs)} within {limit:.2f} s"
    return [*timed, row("`vet_cup`, each video", within, "", f"all {target}", not slow, run.load)]


def _varied_row(run: ColdRun, peer: Cost) -> Row:
    costs = [video.cost for video in run.videos]
    _log_costs(costs)
    slowest = max(costs, key=attrgetter("seconds"))
    work, target = f"`vet_cup_varied`, slowest of {len(costs)}", f"at most {TIMES_SLOWER} times as slow"
    return row(work, slowest, _beside(slowest, peer), target, slowest.seconds <= TIMES_SLOWER * peer.seconds, run.load)


def _fidelity_row(run: ColdRun) -> Row:
    frames = [pair for video in run.videos for pair in against_full(video.animation, video.path, (_SINKING, _PASSING))]
    print("dB, composed and decoded:", *(f"{first:.1f}/{second:.1f}" for first, second in frames), file=sys.stderr)
    composed, decoded = map(min, zip(*frames, strict=True))
    work, ours = f"`vet_cup_varied`, worst of {len(frames)} frames", f"{composed:.1f} dB ({decoded:.1f} after H.264)"
    return row(work, ours, "`quality: full`", f"{LEAST_DECIBELS} dB", composed >= LEAST_DECIBELS, os.getloadavg()[0])


def _beside(ours: Cost, peer: Cost) -> str:
    wall, cpu = (theirs / own for own, theirs in zip(ours, peer, strict=True))
    return f"three.js {peer}, which is {wall:.2f} times ours (CPU {cpu:.2f})"


def _log_costs(costs: Sequence[Cost]) -> None:
    print("first videos:", ", ".join(map(str, costs)), file=sys.stderr)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--varied", type=int, choices=range(1, VIDEOS + 1), default=VARIED_VIDEOS, metavar="VIDEOS")
    table = rows(parser.parse_args().varied)
    print_table(table)
    return int(any_missed(table))


if __name__ == "__main__":
    sys.exit(main())
