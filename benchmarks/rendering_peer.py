"""The shell game's renderer, from a cold cache, beside three.js drawing the same game in headless Chromium.

    python benchmarks/rendering_peer.py

Prints a Markdown table and exits with 1 if a target is missed. It needs npm, Playwright and `chromium`.

Our times include Blender's start and the encoding, and both sides run on the CPU. three.js uses software GL and encodes
nothing. It is timed on every fourth frame of the first `vet_cup` game, without its start. PSNR is against
`quality: full`, on two frames of each varied video.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Iterator, Mapping
from operator import attrgetter
from pathlib import Path
from statistics import mean
from unittest.mock import patch

from loop.process import Row, any_missed, print_table, row
from rendering_cold import ColdRun, Cost, cost_of, render_cold
from rendering_fidelity import against_full
from rendering_three import three_scene

from harness.suites.vet.scene import Animation

VIDEOS, VARIED_VIDEOS = 50, 3
LEAST_DECIBELS = 38
NEW_SCENE_TIMES_FASTER, SET_TIMES_FASTER = 2, 10

_PEER_STRIDE = 4
# The cup sinking over the ball, and the first swap a little before its middle.
_SINKING, _PASSING = 44, 85


def rows(varied_videos: int = VARIED_VIDEOS) -> list[Row]:
    """Targets are judged by wall time."""
    with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, HARNESS_BLENDER_DEVICE="cpu"):
        fast = render_cold(Path(cache, "fast"), "cup", VIDEOS, "fast")
        peer = _three_js(fast.videos[0].animation)
        draft = render_cold(Path(cache, "draft"), "cup", 1, "draft")
        varied = {
            quality: render_cold(Path(cache, "varied", quality), "cup", varied_videos, quality, varied=True)
            for quality in ("fast", "draft")
        }
        average = Cost(*map(mean, zip(*(video.cost for video in fast.videos), strict=True)))
        return [
            _row("`vet_cup`, first video", fast.videos[0].cost, peer, NEW_SCENE_TIMES_FASTER, fast.load),
            _row("`vet_cup`, first video, `draft`", draft.videos[0].cost, peer, NEW_SCENE_TIMES_FASTER, draft.load),
            _row(f"`vet_cup`, mean of {VIDEOS} videos", average, peer, SET_TIMES_FASTER, fast.load),
            *_varied_rows(varied, peer),
        ]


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


def _row(work: str, ours: Cost, peer: Cost, times_faster: int, load: float) -> Row:
    wall, cpu = (theirs / own for own, theirs in zip(ours, peer, strict=True))
    beside = f"three.js {peer}, which is {wall:.2f} times ours (CPU {cpu:.2f})"
    return row(work, ours, beside, f"{times_faster} times as fast", wall >= times_faster, load)


def _varied_rows(runs: Mapping[str, ColdRun], peer: Cost) -> Iterator[Row]:
    """The time and the fidelity of each quality."""
    frames = []
    for number, video in enumerate(runs["fast"].videos):
        paths = {quality: run.videos[number].path for quality, run in runs.items()}
        frames += against_full(video.animation, paths, (_SINKING, _PASSING))
    for quality, run in runs.items():
        label = "" if quality == "fast" else f", `{quality}`"
        slowest = max((video.cost for video in run.videos), key=attrgetter("seconds"))
        work = f"`vet_cup_varied`, slowest of {len(run.videos)}{label}"
        yield _row(work, slowest, peer, NEW_SCENE_TIMES_FASTER, run.load)
        decibels = [pair for name, *pair in frames if name == quality]
        composed, decoded = map(min, zip(*decibels, strict=True))
        work = f"`vet_cup_varied`, worst of {len(decibels)} frames{label}"
        ours = f"{composed:.1f} dB ({decoded:.1f} after H.264)"
        yield row(work, ours, "`quality: full`", f"{LEAST_DECIBELS} dB", composed >= LEAST_DECIBELS, run.load)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--varied", type=int, choices=range(1, VIDEOS + 1), default=VARIED_VIDEOS, metavar="VIDEOS")
    table = rows(parser.parse_args().varied)
    print_table(table)
    return int(any_missed(table))


if __name__ == "__main__":
    sys.exit(main())
