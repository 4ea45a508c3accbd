"""What each video of a set costs, from an empty cache."""

import os
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import psutil

from harness.suites.vet.documents import plan_of
from harness.suites.vet.motion import animation_of
from harness.suites.vet.scene import Animation, GameKind
from harness.suites.vet.source import ShellGameSource


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    """Of this process and all that descend from it, running or ended."""

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s (CPU {self.cpu_seconds:.2f})"


class Video(NamedTuple):
    animation: Animation
    path: Path
    cost: Cost


class ColdRun(NamedTuple):
    videos: list[Video]
    peak_gigabytes: float
    load: float
    """The machine's load average over the last minute, at the end."""


def cost_of(work: Callable[[], object]) -> Cost:
    cpu_before, started = _cpu_seconds(), time.perf_counter()
    work()
    return Cost(time.perf_counter() - started, _cpu_seconds() - cpu_before)


def render_cold(empty_cache: Path, game: GameKind, count: int, quality: str, varied: bool = False) -> ColdRun:
    """What `harness render` does, in a fresh process. The first video also pays for checking Blender."""
    print(
        f"{game}: rendering {count} {'varied ' * varied}videos at {quality} quality from a cold cache", file=sys.stderr
    )
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh_process:
        return fresh_process.submit(_render, empty_cache, game, count, quality, varied).result()


def _render(cache: Path, game: GameKind, count: int, quality: str, varied: bool) -> ColdRun:
    os.environ["HARNESS_CACHE"] = str(cache)
    source = ShellGameSource(Path(), game, count=count, quality=quality, varied=varied)
    docs = [source.doc(index) for index in range(count)]

    def render(index: int) -> None:
        if index == 0:
            source.check_renderer(docs)
        source.locate(docs[index], docs[index]["video"])

    costs = [cost_of(partial(render, index)) for index in range(count)]
    # One worker runs at a time, so the two peaks together bound the total.
    peak = sum(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    peak_bytes = peak if sys.platform == "darwin" else peak * 1024
    videos = [
        Video(animation_of(plan_of(doc)), source.locate(doc, doc["video"]), cost)
        for doc, cost in zip(docs, costs, strict=True)
    ]
    return ColdRun(videos, peak_bytes / 1e9, os.getloadavg()[0])


def _cpu_seconds() -> float:
    running = sum(sum(child.cpu_times()[:4]) for child in psutil.Process().children(recursive=True))
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + running + ended.ru_utime + ended.ru_stime
