"""A copy of a clip without its ending. Providers that take a video get the whole file, so the file must be cut."""

from contextlib import closing
from fractions import Fraction
from itertools import islice
from pathlib import Path

import numpy as np

from harness.api.hashing import file_digest
from harness.media.cache import cached
from harness.media.video import _decode

# A fixed number of threads gives the same bytes, and so the same journal keys, whatever the number of cores.
_X264 = {"crf": "16", "preset": "veryfast", "x264-params": "threads=4"}


def cut_copy(path: Path, frames: int) -> Path:
    """The first `frames` frames at their own times, upright and without sound."""
    return cached("cuts", [file_digest(path), frames, _X264], ".mp4", lambda scratch: _write(path, frames, scratch))


def _write(path: Path, frames: int, copy: Path) -> None:
    """Encoded again, since a frame before the cut may be predicted from one after it."""
    import av

    with closing(_decode(path)) as decoded, av.open(str(copy), "w", options={"movflags": "faststart"}) as file:
        stream = file.add_stream("libx264", options=_X264)
        for index, (frame, header) in enumerate(islice(decoded, frames)):
            stored = frame.to_ndarray(format="rgb24", width=round(frame.width * header.pixel_aspect))
            picture = np.ascontiguousarray(np.rot90(stored, round(frame.rotation / 90)), np.uint8)
            if index == 0:
                stream.height, stream.width = (side + side % 2 for side in picture.shape[:2])
                stream.codec_context.framerate = Fraction(1 / header.period).limit_denominator(1001)
                stream.codec_context.time_base = frame.time_base or Fraction(1, 1000)
            upright = av.VideoFrame.from_ndarray(picture, format="rgb24")
            upright.pts, upright.time_base = frame.pts, frame.time_base
            file.mux(stream.encode(upright))
        file.mux(stream.encode())
