"""Reading clips with PyAV, in one sequential pass. Headers are not trusted: only frames that decode count."""

import json
import logging
import re
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from harness.api.errors import SampleError
from harness.api.hashing import file_digest
from harness.api.messages import Video
from harness.media.cache import cached
from harness.media.sampling import Sampling

if TYPE_CHECKING:
    from av import VideoFrame

MAX_SAMPLED_BYTES = 4 * 2**30

# FFmpeg would also "decode" text files, and follow playlists to other files and hosts.
_CONTAINERS = "mov,matroska,webm,avi,gif,apng,mpeg,mpegts,flv,ogg,asf"
_TIMELINE_VERSION = 1

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Header:
    frames: int
    period: float
    pixel_aspect: float
    duration: float
    """0 if it isn't stated."""


@dataclass(frozen=True)
class _Timeline:
    times: list[float]
    duration: float
    pixels: int
    declared_frames: int


def open_video(path: Path, sampling: Sampling) -> Video:
    """A message part that says which frames of a sound clip a model gets."""
    try:
        sha256 = file_digest(path)
    except FileNotFoundError as error:
        raise SampleError(f"{path}: No such video. Relative paths start at the task's file.") from error
    except (OSError, ValueError) as error:
        raise SampleError(f"{path}: Can't read this video ({error}).") from error

    def save_timeline(scratch: Path) -> None:
        scratch.write_text(json.dumps(asdict(_read_timeline(path))))

    timeline = _Timeline(
        **json.loads(cached("timelines", [sha256, _TIMELINE_VERSION], ".json", save_timeline).read_bytes())
    )
    if timeline.declared_frames > len(timeline.times):
        logger.warning(
            "%s declares %d frames but holds %d. Sampling from those; check that the clip is whole.",
            *(path, timeline.declared_frames, len(timeline.times)),
        )
    indices = sampling.choose(timeline.times)
    if len(indices) * timeline.pixels * 3 > MAX_SAMPLED_BYTES:
        raise SampleError(
            f"{path}: The {len(indices)} sampled frames need over {MAX_SAMPLED_BYTES // 2**30} GiB. "
            "Lower video.fps or set video.max_frames."
        )
    return Video(
        path=path,
        sha256=sha256,
        indices=sampling.order(indices, sha256),
        # Shuffled frames get ascending times too, since their own would give the order back.
        times=tuple(timeline.times[index] for index in indices),
        duration=timeline.duration,
        fps=sampling.rate(timeline.times),
    )


def load_frames(path: Path, indices: Sequence[int]) -> NDArray[np.uint8]:
    from av.video.reformatter import VideoReformatter

    converter = VideoReformatter()  # Setting one up for each frame would take longer than converting it.
    wanted = set(indices)
    pictures: dict[int, NDArray[Any]] = {}
    size: dict[str, Any] = {}
    with closing(_decode(path)) as frames:
        for index, (frame, header) in enumerate(frames):
            # The first frame's size throughout, since a stream may change it midway.
            size = size or {"width": round(frame.width * header.pixel_aspect), "height": frame.height}
            if index in wanted:
                rgb = converter.reformat(frame, format="rgb24", **size).to_ndarray()
                pictures[index] = np.rot90(rgb, round(frame.rotation / 90))
            if len(pictures) == len(wanted):
                return np.stack([pictures[index] for index in indices])
    raise SampleError(f"{path}: The video changed after it was sampled. Run the command again.")


def _read_timeline(path: Path) -> _Timeline:
    times: list[float] = []
    for frame, header in _decode(path):
        period = header.period
        times.append(frame.time if frame.pts is not None else times[-1] + period if times else 0.0)
    if not times:
        raise SampleError(f"{path}: The video has no frames. Replace the file.")
    # AVI stamps frames in decoding order, while the decoder gives them in display order.
    times.sort()
    last_shown = float(frame.duration * frame.time_base) if frame.duration and frame.time_base else period
    # A Matroska file that was cut off just ends early, without an error.
    if times[-1] + last_shown < header.duration - max(1, 0.05 * header.duration):
        raise SampleError(
            f"{path}: The video ends at {times[-1]:.1f} s of its {header.duration:.1f}. Replace the file."
        )
    return _Timeline(
        times=[round(time - times[0], 6) for time in times],
        duration=round(times[-1] - times[0] + last_shown, 6),
        pixels=frame.width * frame.height,
        declared_frames=header.frames,
    )


def _declared_duration(stream: Any) -> float:
    """Only Matroska's, which is the stream's own. A container's may be that of a longer sound track."""
    stated = re.fullmatch(r"(\d+):(\d\d):(\d\d(?:\.\d+)?)", stream.metadata.get("DURATION", ""))
    return 3600 * int(stated[1]) + 60 * int(stated[2]) + float(stated[3]) if stated else 0


def _decode(path: Path) -> "Generator[tuple[VideoFrame, _Header], None, None]":
    import av

    try:
        with av.open(f"file:{path}", options={"format_whitelist": _CONTAINERS}, metadata_errors="ignore") as container:
            stream = container.streams.best("video")
            if not isinstance(stream, av.VideoStream):
                raise SampleError(f"{path}: The file has no video stream. Replace it.")
            header = _Header(
                stream.frames,
                1 / float(stream.average_rate or stream.guessed_rate or 25),
                float(stream.sample_aspect_ratio or 1),
                _declared_duration(stream),
            )
            for frame in container.decode(stream):
                if frame.is_corrupt:
                    raise SampleError(f"{path}: The video is damaged at {frame.time or 0:.1f} s. Replace the file.")
                yield frame, header
    except av.FFmpegError as error:
        raise SampleError(f"{path}: Not a video, or a damaged one ({error.strerror}). Replace the file.") from error
