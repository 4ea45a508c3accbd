"""When each frame of a clip appears: read from the container where that can be trusted, or else found by decoding."""

import json
import logging
import os
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import lru_cache
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING

from harness.media.cache import cache_path, cached
from harness.media.decoding import VideoHeader, decode, opened
from harness.media.files import MAX_HOURS, check_file
from harness.utils.errors import SampleError
from harness.utils.hashing import file_digest

if TYPE_CHECKING:
    from av import VideoFrame

MAX_OVERRUN_SECONDS = 2
"""Annotations often end a little after their video does."""

# In these, a packet is one frame. VP8 and MPEG-4 part 2 also have packets that show nothing.
_TRUSTED_CODECS = ("h264", "hevc", "vp9", "av1")
_SLOW_TO_HASH_BYTES = 2**20
_SAME_TIME = 1e-4
_VERSION = 4

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Timeline:
    """When each frame of a clip appears, and where decoding can start."""

    sha256: str
    times: list[float]
    """Seconds from the first frame."""
    duration: float
    size: Sequence[int]
    """The width and height of the first frame, upright and in square pixels."""
    declared_frames: int
    first_stamp: float
    """The first frame's time stamp in the file."""
    key_frames: list[int]
    """The indices of the frames that can be sought. Empty if the clip must be decoded from its start."""

    def window(self, path: Path, start: float, end: float | None) -> range:
        """The frames that are on the screen from `start` until `end`."""
        asked = f"{path}: The clip from {start:g} s to {'the end' if end is None else f'{end:g} s'}"
        if end is not None and not start < end:
            raise SampleError(f"{asked} is empty. Its end must come after its start.")
        if not (0 <= start < self.duration and (end or 0) <= self.duration + MAX_OVERRUN_SECONDS):
            raise SampleError(f"{asked} is outside the video, which lasts {self.duration:g} s. Give times in seconds.")
        first = bisect_right(self.times, start + _SAME_TIME) - 1
        stop = len(self.times) if end is None else bisect_left(self.times, end - _SAME_TIME)
        return range(first, max(stop, first + 1))


def read_timeline(path: Path) -> Timeline:
    """The timeline of a clip, from the cache if it is there."""
    sha256 = video_digest(path)
    timeline = known_timeline(sha256) or _cached(
        sha256, "first", lambda: _from_packets(path, sha256) or _measure(path, sha256)
    )
    if timeline.declared_frames > len(timeline.times):
        logger.warning(
            "%s declares %d frames but holds %d. Sampling from the frames that it holds. Check that the file is "
            "complete.",
            *(path, timeline.declared_frames, len(timeline.times)),
        )
    return timeline


def distrust_container(path: Path) -> None:
    """Replace a clip's timeline with one that comes from decoding all of it, and that allows no seeking."""
    sha256 = video_digest(path)
    _cached(sha256, "corrected", lambda: replace(_measure(path, sha256), key_frames=[]))


def known_timeline(sha256: str) -> Timeline | None:
    """The timeline of the clip with this digest, if it is in the cache."""
    files = (cache_path("timelines", [sha256, _VERSION, kind], ".json") for kind in ("corrected", "first"))
    return next((_parsed(file) for file in files if os.path.exists(file)), None)  # noqa: PTH110 (Path.exists can raise)


def video_digest(path: Path) -> str:
    """The SHA-256 of a video file."""
    status = check_file(path, "video")
    try:
        is_large = status.st_size > _SLOW_TO_HASH_BYTES
        return _digest_once(path, (status.st_size, status.st_ctime_ns)) if is_large else file_digest(path)
    except OSError as error:
        raise SampleError(f"{path}: Can't read this video ({error}).") from error


def first_frame_size(path: Path) -> tuple[int, int]:
    """`Timeline.size`, without reading the rest of the clip."""
    with closing(decode(path)) as frames:
        for frame, header in frames:
            return _upright_size(frame, header)
    raise SampleError(f"{path}: The video has no frames. Replace the file.")


def _cached(sha256: str, kind: str, make: Callable[[], Timeline]) -> Timeline:
    recipe = [sha256, _VERSION, kind]
    return _parsed(cached("timelines", recipe, ".json", lambda scratch: scratch.write_text(json.dumps(vars(make())))))


@lru_cache(maxsize=8)
def _parsed(file: Path) -> Timeline:
    return Timeline(**json.loads(file.read_bytes()))


@lru_cache(maxsize=1024)
def _digest_once(path: Path, version: tuple[int, int]) -> str:
    """A long video is opened for each of its questions, and should be hashed only once."""
    return file_digest(path)


def _from_packets(path: Path, sha256: str) -> Timeline | None:
    """The timeline that the container states. None if it can't be trusted, or if anything in it is irregular."""
    stamps: list[float] = []
    key_stamps: set[float] = set()
    last_shown, last_stamp = 0.0, -inf
    with opened(path) as (container, stream, header):
        unit = stream.time_base
        if not (header.is_indexed and unit and stream.codec_context.codec.canonical_name in _TRUSTED_CODECS):
            return None
        numerator, denominator = unit.as_integer_ratio()
        for packet in container.demux(stream):
            if not packet.size and packet.pts is None:  # The end of the stream.
                continue
            if packet.is_corrupt or packet.pts is None or not packet.size:
                return None
            if packet.is_discard:  # An edit list hides it.
                continue
            stamps.append(stamp := packet.pts * numerator / denominator)
            if packet.is_keyframe:
                key_stamps.add(stamp)
            if stamp > last_stamp:
                last_shown, last_stamp = (packet.duration or 0) * numerator / denominator, stamp
    stamps.sort()
    with closing(decode(path)) as frames:
        first, _ = next(frames, (None, None))
    if first is None or not stamps or first.time != stamps[0] or len(set(stamps)) < len(stamps):
        return None
    key_frames = [index for index, stamp in enumerate(stamps) if index == 0 or stamp in key_stamps]
    return _timeline(path, sha256, header, _upright_size(first, header), stamps, last_shown, key_frames)


def _measure(path: Path, sha256: str) -> Timeline:
    """The timeline of the frames that decode."""
    stamps: list[float] = []
    key_frames = [0]
    for frame, header in decode(path):
        if not stamps:
            size = _upright_size(frame, header)
        elif frame.key_frame:
            key_frames.append(len(stamps))
        stamps.append(frame.time if frame.pts is not None else stamps[-1] + header.period if stamps else 0.0)
        _check_span(path, abs(stamps[-1] - stamps[0]))
    if not stamps:
        raise SampleError(f"{path}: The video has no frames. Replace the file.")
    last_shown = float(frame.duration * frame.time_base) if frame.duration and frame.time_base else 0
    can_seek = header.is_indexed and stamps == sorted(set(stamps))
    # AVI stamps frames in decoding order, while the decoder gives them in display order.
    return _timeline(path, sha256, header, size, sorted(stamps), last_shown, key_frames if can_seek else [])


def _timeline(
    path: Path,
    sha256: str,
    header: VideoHeader,
    size: tuple[int, int],
    stamps: Sequence[float],
    last_shown: float,
    key_frames: list[int],
) -> Timeline:
    """`stamps` ascend. `last_shown` is how long the last frame lasts, or 0 if that isn't stated."""
    _check_span(path, stamps[-1] - stamps[0])
    last_shown = last_shown or header.period
    # A Matroska file that was cut off just ends early, without an error.
    if stamps[-1] + last_shown < header.duration - max(1, 0.05 * header.duration):
        raise SampleError(
            f"{path}: The video ends at {stamps[-1]:.1f} s of its {header.duration:.1f}. Replace the file."
        )
    return Timeline(
        sha256=sha256,
        times=[round(stamp - stamps[0], 6) for stamp in stamps],
        duration=round(stamps[-1] - stamps[0] + last_shown, 6),
        size=size,
        declared_frames=header.frames,
        first_stamp=stamps[0],
        key_frames=key_frames,
    )


def _upright_size(frame: "VideoFrame", header: VideoHeader) -> tuple[int, int]:
    width = round(frame.width * header.pixel_aspect)
    return (frame.height, width) if round(frame.rotation / 90) % 2 else (width, frame.height)


def _check_span(path: Path, seconds: float) -> None:
    if seconds > MAX_HOURS * 3600:
        raise SampleError(f"{path}: The video's times span over {MAX_HOURS} hours. Cut it, or encode it again.")
