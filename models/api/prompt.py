"""A request's messages as text, encoded pictures and video files, which each wrapper puts in its own format."""

import io
import json
import math
import os
import threading
from base64 import b64encode
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import PIL.Image
from PIL.ExifTags import Base as ExifTag

from harness.api.messages import Delivery, Image, Request, Text, Video
from harness.media.video import each_frame
from harness.models.api.native_video import VIDEO_TYPES, NativeVideo

FRAME_LABEL = "Frame at {:.2f} s:"
JPEG_QUALITY = 90

_BYTES_AROUND_A_PIECE = 128
# More than the cores at once would only make every request late.
_decoders = threading.BoundedSemaphore(os.cpu_count() or 1)


@dataclass(frozen=True)
class Picture:
    content: bytes = field(repr=False)
    media_type: str
    longest_side: int

    @property
    def size(self) -> int:
        return len(self.content)

    def base64(self) -> str:
        return b64encode(self.content).decode()


@dataclass(frozen=True)
class Clip:
    path: Path
    sha256: str
    media_type: str
    size: int
    fps: float | None
    """The rate to ask for, if the provider takes one."""

    def base64(self) -> str:
        return b64encode(self.path.read_bytes()).decode()


Piece = str | Picture | Clip


@dataclass(frozen=True)
class Prompt:
    messages: list[tuple[str, list[Piece]]]
    """The role and the pieces of each."""
    deliveries: tuple[Delivery, ...]

    @property
    def pieces(self) -> Iterator[Piece]:
        return (piece for _, pieces in self.messages for piece in pieces)

    def size(self, *, with_clips: bool = True) -> int:
        """Bytes as JSON, a little over."""
        return sum(
            _BYTES_AROUND_A_PIECE
            + (len(json.dumps(piece)) if isinstance(piece, str) else 4 * math.ceil(piece.size / 3))
            for piece in self.pieces
            if with_clips or not isinstance(piece, Clip)
        )


def encode(request: Request, native: NativeVideo | None) -> Prompt:
    """Without `native`, videos go as frames."""
    messages: list[tuple[str, list[Piece]]] = []
    deliveries = []
    for message in request.messages:
        pieces: list[Piece] = []
        for part in message.parts:
            if isinstance(part, Text):
                pieces.append(part.text)
            elif isinstance(part, Image):
                pieces.append(_picture(part))
            elif native and native.suits(part):
                media_type, size = VIDEO_TYPES[part.path.suffix.lower()], part.path.stat().st_size
                pieces.append(Clip(part.path, part.sha256, media_type, size, native.rate_to_ask(part)))
                deliveries.append(Delivery(mode="native", fps=native.rate_used(part)))
            else:
                pieces += _frames(part)
                deliveries.append(Delivery(mode="frames", fps=part.fps, times=part.times))
        messages.append((message.role, [piece for piece in pieces if piece != ""]))
    return Prompt(messages, tuple(deliveries))


@lru_cache(maxsize=64)  # A conversation sends its pictures again with each turn.
def _picture(image: Image) -> Picture:
    """The file itself if every provider would show it as we do, or else a lossless copy that they would."""
    with PIL.Image.open(image.path) as file:
        is_plain = file.mode in ("RGB", "L") and not file.has_transparency_data and not getattr(file, "is_animated", 0)
        if file.format in ("PNG", "JPEG") and is_plain and file.getexif().get(ExifTag.Orientation, 1) == 1:
            return Picture(image.path.read_bytes(), f"image/{file.format.lower()}", max(file.size))
    return _save(image.load(), "png")


@lru_cache(maxsize=4)  # A clip often has several questions.
def _frames(video: Video) -> tuple[Piece, ...]:
    with _decoders:
        frames = ((index, PIL.Image.fromarray(pixels)) for index, pixels in each_frame(video.path, video.indices))
        pictures = {index: _save(frame, "jpeg", quality=JPEG_QUALITY) for index, frame in frames}
    timed = zip(video.times, video.indices, strict=True)
    return tuple(piece for time, index in timed for piece in (FRAME_LABEL.format(time), pictures[index]))


def _save(picture: PIL.Image.Image, kind: str, **options: int) -> Picture:
    picture.save(content := io.BytesIO(), kind, **options)
    return Picture(content.getvalue(), f"image/{kind}", max(picture.size))
