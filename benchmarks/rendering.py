"""The shell game's `fast` and `draft` qualities beside a plain frame-by-frame Cycles render of the same scene.

    python benchmarks/rendering.py

Prints a Markdown table and exits with 1 if a target is missed. It uses a temporary cache of its own, and takes about
8 minutes on 2 cores.

- Speed-up is relative to rendering every frame as `quality: full` does. Five such frames are timed, without Blender's
  start-up or encoding, and scaled. The other times include everything. Over a set, `full` itself is quicker than
  that estimate, because it also reuses swaps.
- dB is PSNR in 8-bit sRGB against a denoised render with 64 samples. The five frames are two from the start, the outer
  objects passing the middle one, that pair midway, and two neighbours passing. "Near" is within 10 pixels. In H.264,
  cards mostly lose the fine pattern of their backs, because colour is stored at half resolution.
- Popping plays two swaps and the cup's rise at a tenth of their speed. It finds the step that most exceeds its
  neighbours, and gives the excess as the shift that would change the picture as much.
- Memory is the sum of the peaks of the main process and the Blender worker, over the 50 videos.
"""

import argparse
import os
import sys
import tempfile
from statistics import mean
from typing import NamedTuple

from rendering_cold import ColdRun, render_cold
from rendering_fidelity import Comparison, compare_frames, popping

from harness.media.cache import cache_root
from harness.renderers.shell_game.compositor import DETAILS
from harness.suites.vet.scene import GameKind

GAMES: tuple[GameKind, ...] = ("cup", "card")
VIDEOS = 50

_DECIMALS = {"x": 0, "s": 1, "dB": 1, "px": 2, "GB": 2}


class Row(NamedTuple):
    name: str
    value: float
    unit: str
    at_least: float | None = None
    under: float | None = None

    @property
    def missed(self) -> bool:
        too_low = self.at_least is not None and self.value < self.at_least
        return too_low or (self.under is not None and self.value >= self.under)

    @property
    def cell(self) -> str:
        return f"{self.value:.{_DECIMALS[self.unit]}f} {self.unit}{' MISSED' if self.missed else ''}"

    @property
    def target(self) -> str:
        if self.at_least is not None:
            return f"at least {self.at_least:g} {self.unit}"
        return "" if self.under is None else f"under {self.under:g} {self.unit}"


def measure(game: GameKind) -> dict[str, list[Row]]:
    """A column for each quality. They share no shot, so the cache is cold for both."""
    runs = {quality: render_cold(cache_root(), game, VIDEOS, quality) for quality in DETAILS}
    frames = compare_frames(game)
    return {f"{game}, {name}": _rows(runs[name], frames[name], popping(game, name)) for name in DETAILS}


def _rows(cold: ColdRun, frames: list[Comparison], largest_jump: float) -> list[Row]:
    first_seconds, set_seconds = cold.videos[0].cost.seconds, sum(video.cost.seconds for video in cold.videos)
    plain_frame = mean(frame.plain_seconds for frame in frames)
    plain_video = plain_frame * len(cold.videos[0].animation.frames)
    return [
        Row("plain render, one frame", plain_frame, "s"),
        Row("first video, cold cache", first_seconds, "s"),
        Row(f"all {VIDEOS} videos, cold cache", set_seconds, "s"),
        Row("speed-up, first video", plain_video / first_seconds, "x", at_least=40),
        Row(f"speed-up, {VIDEOS} videos", plain_video * VIDEOS / set_seconds, "x", at_least=500),
        Row("composed frames, mean", mean(frame.composed for frame in frames), "dB", at_least=38),
        Row("composed frames, worst", min(frame.composed for frame in frames), "dB", at_least=38),
        Row("the same, only on and near the objects", min(frame.near_objects for frame in frames), "dB"),
        Row("after H.264, worst", min(frame.decoded for frame in frames), "dB"),
        Row("plain render, worst", min(frame.plain for frame in frames), "dB"),
        Row("popping, largest jump", largest_jump, "px", under=0.25),
        Row("peak memory, with the worker", cold.peak_gigabytes, "GB", under=2),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--game", choices=GAMES, help="measure only this one")
    chosen = parser.parse_args().game
    with tempfile.TemporaryDirectory() as cache:
        os.environ["HARNESS_CACHE"] = cache
        columns = {name: rows for game in GAMES if chosen in (game, None) for name, rows in measure(game).items()}
    print(f"| | {' | '.join(columns)} | target |\n|---|{'--:|' * len(columns)}---|")
    for rows in zip(*columns.values(), strict=True):
        cells = (row.cell for row in rows)
        print(f"| {rows[0].name} | {' | '.join(cells)} | {rows[0].target} |")
    return int(any(row.missed for rows in columns.values() for row in rows))


if __name__ == "__main__":
    sys.exit(main())
