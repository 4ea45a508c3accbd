"""A folder of images as a video: one lossless copy in the cache, which is then read like any other clip."""

import logging
import re
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise
from pathlib import Path

import numpy as np
import PIL.ImageOps

from harness.media.cache import cached
from harness.media.decoding import reproducible
from harness.media.files import MAX_FRAME_PIXELS, check_file
from harness.media.image import load_image
from harness.utils.errors import SampleError

_SUFFIXES = {".avif", ".bmp", ".jpeg", ".jpg", ".png", ".ppm", ".tif", ".tiff", ".webp"}
_NUMBER = re.compile(r"[0-9]+(?:\.[0-9]+)?")
# A fixed number of threads gives the same bytes, and so the same journal keys, whatever the number of cores.
_LOSSLESS = {"qp": "0", "preset": "veryfast", "g": "16", "x264-params": "threads=4"}

logger = logging.getLogger(__name__)


def folder_video(folder: Path, fps: float | None) -> Path:
    """A video of the folder's images, shown at `fps`. Raises `SampleError` if there is no rate, or a bad image."""
    frames = _frames_in(folder)
    if fps is None:
        raise SampleError(
            f"{folder}: A folder of frames has no rate of its own. Add it, as in video: {{folder_fps: 3}}."
        )
    statuses = {path.name: check_file(path, "image") for path in frames}
    versions = {name: (status.st_size, status.st_ctime_ns) for name, status in statuses.items()}
    recipe = [str(folder.resolve()), versions, float(fps), _LOSSLESS]
    return cached("folders", recipe, ".mp4", lambda video: _encode(frames, fps, video))


def _frames_in(folder: Path) -> list[Path]:
    """The numbered images, in the order of their numbers: 2.jpg comes before 10.jpg. A cover.jpg is no frame."""
    try:
        images = [path for path in folder.iterdir() if path.suffix.lower() in _SUFFIXES]
    except OSError as error:
        raise SampleError(f"{folder}: Can't read this folder ({error}).") from error
    frames = [path for path in images if _NUMBER.search(path.stem) and not path.name.startswith(".")]
    if not frames:
        raise SampleError(f"{folder}: Not a file, nor a folder of numbered images. Give the path of one video.")
    frames.sort(key=lambda path: (_numbers(path), path.name))
    for before, after in pairwise(frames):
        if _numbers(before) == _numbers(after) or _NUMBER.split(before.stem) != _NUMBER.split(after.stem):
            problem = f"{before.name} and {after.name} are not frames of one series, so their order is unknown."
            raise SampleError(f"{folder}: {problem} Keep only the frames in it, named alike but for their numbers.")
    return frames


def _numbers(path: Path) -> list[Decimal]:
    return list(map(Decimal, _NUMBER.findall(path.stem)))


def _encode(frames: Sequence[Path], fps: float, video: Path) -> None:
    import av

    size, resized = load_image(frames[0]).size, []
    if size[0] * size[1] > MAX_FRAME_PIXELS:
        raise SampleError(f"{frames[0]}: A frame may have {MAX_FRAME_PIXELS:,} pixels. Scale the images down.")
    try:
        with av.open(str(video), "w", options={"movflags": "faststart"}) as file:
            stream = file.add_stream("libx264rgb", Fraction(fps).limit_denominator(1001), reproducible(_LOSSLESS))
            assert isinstance(stream, av.VideoStream)
            (stream.width, stream.height), stream.pix_fmt = size, "rgb24"
            for path in frames:
                if (picture := load_image(path)).size != size:
                    resized.append(path.name)
                    picture = PIL.ImageOps.pad(picture, size)
                file.mux(stream.encode(av.VideoFrame.from_ndarray(np.asarray(picture), format="rgb24")))
            file.mux(stream.encode())
    except av.FFmpegError as error:
        if isinstance(error, OSError):  # The cache reports a full disk.
            raise
        raise SampleError(f"{frames[0].parent}: Can't make a video of these images ({error.strerror}).") from error
    if resized:
        message = (
            "%s: Frames that differ in size from the first frame are resized, with black bars: %d in all, starting "
            "with %s."
        )
        logger.warning(message, frames[0].parent, len(resized), resized[0])
