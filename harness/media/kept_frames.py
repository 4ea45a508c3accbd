"""Sampled frames from the pass that measured a new clip, kept for a short while so that it is decoded only once."""

from collections.abc import Sequence
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

from harness.media.decoding import Header
from harness.media.limits import check_file

if TYPE_CHECKING:
    from av import VideoFrame

Frames = dict[int, "tuple[VideoFrame, Header]"]
"""By their index in the clip, in order."""

MAX_BYTES = 2**28

_clips: dict[tuple[Path, int, int], Frames] = {}
_lock = Lock()


def keep(path: Path, frames: Frames) -> None:
    """The oldest make room. A model that takes files, or replies from the journal, never fetches its own."""
    with _lock:
        _clips[_version(path)] = frames
        while sum(map(size_of, _clips.values())) > MAX_BYTES:
            del _clips[next(iter(_clips))]


def take(path: Path, indices: Sequence[int]) -> Frames | None:
    with _lock:
        frames = _clips.pop(_version(path), None) if _clips else None
    return frames if frames and frames.keys() >= set(indices) else None


def forget_all() -> None:
    with _lock:
        _clips.clear()


def size_of(frames: Frames) -> int:
    """In bytes, if all are like the first."""
    return len(frames) * sum(plane.buffer_size for plane in frames[0][0].planes)


def _version(path: Path) -> tuple[Path, int, int]:
    status = check_file(path, "video")
    return path, status.st_size, status.st_ctime_ns
