"""Encoding a request's images and videos for an API, and checking the result against the provider's limits."""

import io
import json
import math
from base64 import b64encode
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Literal, NamedTuple

import PIL.Image
from PIL.ExifTags import Base as ExifTag

from harness.api.messages import Delivery, Image, Request, Text, Video
from harness.media.frames import iter_frames
from harness.models.api.errors import RefusedError
from harness.utils.errors import Notices

ImageType = Literal["image/png", "image/jpeg"]
VideoMode = Literal["frames", "native"]

_IMAGE_TYPES: dict[str, ImageType] = {"PNG": "image/png", "JPEG": "image/jpeg"}
_VIDEO_TYPES = {
    ".avi": "video/avi",
    ".mkv": "video/x-matroska",
    ".mov": "video/mov",
    ".mp4": "video/mp4",
    ".webm": "video/webm",
}
_FRAMES_INSTEAD = "For exactly the task's frames, add video_mode=frames to --model_args."

FRAME_LABEL = "Frame at {:.2f} s:"
JPEG_QUALITY = 90

_JSON_BYTES_PER_PART = 128

MEGABYTE = 10**6

_FEWER_FRAMES = "Ask for fewer frames with --video_args max_frames=N"


@dataclass(frozen=True)
class EncodedImage:
    """An image or a video frame, as the bytes of a PNG or JPEG file."""

    content: bytes = field(repr=False)
    media_type: ImageType
    longest_side: int

    @property
    def size(self) -> int:
        return len(self.content)

    def base64(self) -> str:
        return b64encode(self.content).decode()


@dataclass(frozen=True)
class VideoFile:
    """A video that is sent as a whole file, for the provider to sample."""

    path: Path
    sha256: str
    media_type: str
    size: int
    fps: float | None
    """The rate to ask for, if the provider takes one."""

    def base64(self) -> str:
        return b64encode(self.path.read_bytes()).decode()


EncodedPart = str | EncodedImage | VideoFile


class EncodedMessage(NamedTuple):
    """One message of an `EncodedPrompt`."""

    role: Literal["system", "user", "assistant"]
    parts: list[EncodedPart]


@dataclass(frozen=True)
class EncodedPrompt:
    """A request's messages with their media encoded, ready for any provider's format."""

    messages: list[EncodedMessage]
    deliveries: tuple[Delivery, ...]
    """How each video is sent."""
    cache_marks: tuple[tuple[int, int], ...] = ()
    """The parts at which a shared prefix ends, each as the index of its message and its index there."""

    def marked_parts(self, message: int) -> set[int]:
        """The indices of the parts of one message at which a shared prefix ends."""
        return {part for owner, part in self.cache_marks if owner == message}

    @property
    def parts(self) -> Iterator[EncodedPart]:
        return (part for message in self.messages for part in message.parts)

    def size(self, *, with_clips: bool = True) -> int:
        """The size of the prompt as JSON, in bytes, slightly overestimated."""
        return sum(
            _JSON_BYTES_PER_PART + (len(json.dumps(part)) if isinstance(part, str) else 4 * math.ceil(part.size / 3))
            for part in self.parts
            if with_clips or not isinstance(part, VideoFile)
        )


@dataclass(frozen=True, kw_only=True)
class NativeVideo:
    """A provider's rules for video files that it samples itself."""

    takes_fps: bool
    """Whether a request can state the sampling rate."""
    fps_range: Sequence[float] | None
    frame_range: Sequence[float] | None = None
    """The least and the most frames that the provider takes. Outside this range it picks another rate."""
    min_seconds: float | None = None
    notices: Notices

    def can_send(self, video: Video) -> bool:
        """Whether the file can stand for the task's frames. If not, this warns, and the frames are sent instead."""
        if video.subtitles:
            reason = "The subtitles were chosen by the task's frames, and the provider would pick others from the file"
        elif video.scaled_to:
            reason = "The task's pixel budget makes the frames smaller, and the file would show them at full size"
        elif not _spans_the_clip(video):
            reason = "The task shows a single frame, a part of a clip or another order, and the file would show more"
        elif video.path.suffix.lower() not in _VIDEO_TYPES:
            reason = f"Providers take only {', '.join(_VIDEO_TYPES)} files"
        elif video.duration < (self.min_seconds or 0):
            reason = f"The provider takes no clip under {self.min_seconds:g} s"
        else:
            return True
        self.notices.warn_once(reason, f"{reason}. Such clips go as frames, starting with {video.path}.")
        return False

    def rate_to_ask(self, video: Video) -> float | None:
        """The task's rate, clamped to the provider's range. None if the provider takes no rate."""
        if not self.takes_fps:
            return None
        least, most = self.fps_range or (video.fps, video.fps)
        return min(max(video.fps, least), most)

    def rate_used(self, video: Video) -> float | None:
        """The rate that the provider will sample at, or None if unknown. Warns if it isn't the task's."""
        rate = self.rate_to_ask(video)
        if rate is None:
            self._warn("no fps", f"The provider samples at a rate of its own, not the task's {video.fps:g} fps.")
        elif self.frame_range and not self.frame_range[0] <= rate * video.duration <= self.frame_range[1]:
            least, most = self.frame_range
            self._warn("frames", f"The provider takes {least:g} to {most:g} frames, and so resamples {video.path}.")
            return None
        elif rate != video.fps:
            self._warn("fps", f"The task's {video.fps:g} fps is beyond the provider's range. Using {rate:g} fps.")
        return rate

    def _warn(self, topic: str, message: str) -> None:
        self.notices.warn_once(topic, f"{message} The results record it. {_FRAMES_INSTEAD}")


@dataclass(frozen=True, kw_only=True)
class Limits:
    """A provider's limits on one request, named as in `--model_args`. None means no limit."""

    max_images: int | None = None
    max_image_side: int | None = None
    max_image_mb: float | None = None
    max_video_mb: float | None = None
    max_request_mb: float | None = None

    def check(self, prompt: EncodedPrompt, *, uploads_clips: bool) -> None:
        """Raise `RefusedError` if the prompt is over a limit. Nothing is ever cut to fit."""
        pictures = [part for part in prompt.parts if isinstance(part, EncodedImage)]
        clips = [part for part in prompt.parts if isinstance(part, VideoFile)]
        self._check("max_images", len(pictures), "The request has {} images and frames", _FEWER_FRAMES)
        for picture in pictures:
            self._check("max_image_side", picture.longest_side, "A picture has a side of {} pixels", "Scale it down")
            self._check("max_image_mb", picture.size / MEGABYTE, "A picture takes {} MB", "Scale it down")
        for clip in clips:
            self._check("max_video_mb", clip.size / MEGABYTE, "A video takes {} MB", "Use video_mode=frames")
        size = prompt.size(with_clips=not uploads_clips) / MEGABYTE
        self._check(
            "max_request_mb", size, "The request takes {} MB", "Use video_mode=frames" if clips else _FEWER_FRAMES
        )

    def _check(self, name: str, amount: float, problem: str, hint: str) -> None:
        limit = getattr(self, name)
        if limit is not None and amount > limit:
            raise RefusedError(
                f"Not sent. {problem.format(f'{amount:g}')}, over {name}={limit:g}. "
                f"{hint}, or raise that in --model_args if the provider has."
            )


def encode(request: Request, native: NativeVideo | None) -> EncodedPrompt:
    """Encode a request's media. Without `native`, each video becomes frames that are labelled with their times."""
    messages: list[EncodedMessage] = []
    deliveries, marks, length = [], [], 0
    for message in request.messages:
        encoded: list[EncodedPart] = []
        for part in message.parts:
            if isinstance(part, Text):
                encoded += [part.text] if part.text else []
            elif isinstance(part, Image):
                encoded.append(_encode_image(part))
            elif native and native.can_send(part):
                media_type, size = _VIDEO_TYPES[part.path.suffix.lower()], part.path.stat().st_size
                encoded.append(VideoFile(part.path, part.sha256, media_type, size, native.rate_to_ask(part)))
                deliveries.append(Delivery(mode="native", fps=native.rate_used(part)))
            else:
                encoded += _encode_frames(part)
                deliveries.append(Delivery(mode="frames", fps=part.fps, times=part.times))
            length += 1
            if length in request.cache_marks and encoded:
                marks.append((len(messages), len(encoded) - 1))
        messages.append(EncodedMessage(message.role, encoded))
    return EncodedPrompt(messages, tuple(deliveries), tuple(marks))


@lru_cache(maxsize=64)  # A conversation sends its pictures again with each turn.
def _encode_image(image: Image) -> EncodedImage:
    """The file as it is if every provider would show it as we do, or else a lossless PNG copy."""
    with PIL.Image.open(image.path) as file:
        is_plain = file.mode in ("RGB", "L") and not file.has_transparency_data and not getattr(file, "is_animated", 0)
        if file.format in _IMAGE_TYPES and is_plain and file.getexif().get(ExifTag.Orientation, 1) == 1:
            return EncodedImage(image.path.read_bytes(), _IMAGE_TYPES[file.format], max(file.size))
    return _save(image.load(), "PNG")


@lru_cache(maxsize=4)  # A clip often has several questions.
def _encode_frames(video: Video) -> tuple[EncodedPart, ...]:
    frames = iter_frames(video.path, video.indices, video.scaled_to, video.decoder)
    pictures = {index: _save(PIL.Image.fromarray(pixels), "JPEG", quality=JPEG_QUALITY) for index, pixels in frames}
    timed = zip(video.times, video.indices, strict=True)
    return tuple(part for time, index in timed for part in (FRAME_LABEL.format(time), pictures[index]))


def _save(picture: PIL.Image.Image, kind: str, **options: int) -> EncodedImage:
    picture.save(content := io.BytesIO(), kind, **options)
    return EncodedImage(content.getvalue(), _IMAGE_TYPES[kind], max(picture.size))


def _spans_the_clip(video: Video) -> bool:
    """Whether the task's frames run in order from the start of the clip to its end."""
    in_order = all(earlier < later for earlier, later in pairwise(video.indices))
    # The last frame's time is when it appears, up to one interval before the clip ends.
    reaches_the_end = (video.duration - video.times[-1]) * video.fps < 1.5
    return len(video.indices) > 1 and video.indices[0] == 0 and in_order and reaches_the_end
