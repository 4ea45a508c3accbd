"""Decoding clips with PyAV."""

import re
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.api.errors import SampleError
from harness.media.limits import MAX_FRAME_PIXELS

if TYPE_CHECKING:
    from av import VideoFrame, VideoStream
    from av.container import InputContainer

# FFmpeg would also "decode" text files, and follow playlists to other files and hosts.
_CONTAINERS = "mov,matroska,webm,avi,gif,apng,mpeg,mpegts,flv,ogg,asf"
# Decoders count their padding too. This stops a stream that grows midway, or whose header understates it.
_DECODER_OPTIONS = {"max_pixels": str(2 * MAX_FRAME_PIXELS)}
_OPTIONS = {"format_whitelist": _CONTAINERS, **_DECODER_OPTIONS}


@dataclass(frozen=True)
class Header:
    frames: int
    period: float
    pixel_aspect: float
    duration: float
    """0 if it isn't stated."""
    is_indexed: bool
    """Whether seeking is exact, and frames are stamped with the times at which they are shown."""


def decode(path: Path, seek: float = 0) -> "Generator[tuple[VideoFrame, Header], None, None]":
    """The frames in the order shown, from the start or from the last key frame before the time stamp `seek`."""
    with _opened(path) as (container, stream):
        header = Header(
            frames=stream.frames,
            period=1 / float(stream.average_rate or stream.guessed_rate or 25),
            pixel_aspect=float(stream.sample_aspect_ratio or 1),
            duration=_declared_duration(stream),
            is_indexed=container.format.name.startswith(("mov", "matroska")),
        )
        if stream.width * stream.height * max(header.pixel_aspect, 1) > MAX_FRAME_PIXELS:
            raise SampleError(f"{path}: Its frames have over {MAX_FRAME_PIXELS:,} pixels. Scale the video down.")
        stream.codec_context.options = dict(_DECODER_OPTIONS)
        if seek and stream.time_base:
            container.seek(int(seek / stream.time_base), stream=stream)
        for frame in container.decode(stream):
            if frame.is_corrupt:
                raise SampleError(f"{path}: The video is damaged at {frame.time or 0:.1f} s. Replace the file.")
            yield frame, header


def stated_stamps(path: Path) -> list[float]:
    """The time stamps that the container gives, without decoding. Those of the frames may turn out to differ."""
    with _opened(path) as (container, stream):
        ticks = [each.pts for each in container.demux(stream) if each.pts is not None and not each.is_discard]
        unit = stream.time_base
        return [tick * unit.numerator / unit.denominator for tick in ticks] if unit else []


@contextmanager
def _opened(path: Path) -> "Iterator[tuple[InputContainer, VideoStream]]":
    import av

    # Tags may be in any encoding. From 19 on, PyAV allows that by itself, and refuses the argument.
    lenient: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
    try:
        with av.open(f"file:{path}", options=_OPTIONS, **lenient) as container:
            stream = container.streams.best("video")
            if not isinstance(stream, av.VideoStream):
                raise SampleError(f"{path}: The file has no video stream. Replace it.")
            yield container, stream
    except av.FFmpegError as error:
        raise SampleError(f"{path}: Not a video, or a damaged one ({error.strerror}). Replace the file.") from error


def _declared_duration(stream: Any) -> float:
    """Only Matroska's, which is the stream's own. A container's may be that of a longer sound track."""
    stated = re.fullmatch(r"(\d+):(\d\d):(\d\d(?:\.\d+)?)", stream.metadata.get("DURATION", ""))
    return 3600 * int(stated[1]) + 60 * int(stated[2]) + float(stated[3]) if stated else 0
