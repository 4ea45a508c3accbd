"""Checking and decoding image files."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import PIL.Image
import PIL.ImageOps

from harness.media.cache import cache_path, cached
from harness.media.files import check_file
from harness.utils.errors import SampleError
from harness.utils.hashing import file_digest

MAX_IMAGE_PIXELS = 178_956_970
"""Pillow's own limit, repeated here because any imported package can lift it."""


def verify_image(path: Path) -> str:
    """The SHA-256 of an image file. Raises `SampleError` unless the file decodes.

    The cache records each success, so a rerun decodes nothing.
    """
    check_file(path, "image")
    try:
        sha256 = file_digest(path)
    except OSError as error:
        raise _unreadable(path, error) from error
    record = cache_path("decoded_images", [sha256, MAX_IMAGE_PIXELS, PIL.__version__], "")
    if not os.path.exists(record):  # noqa: PTH110 (Path.exists raises for a folder that can't be read)
        load_image(path)
        with suppress(OSError):  # A task of pictures needs no writable cache.
            record.parent.mkdir(parents=True, exist_ok=True)
            record.touch()
    return sha256


def load_image(path: Path) -> PIL.Image.Image:
    """The picture as an image viewer shows it: upright, in RGB, and with white behind anything transparent.

    Raises `SampleError` if the file is missing, damaged or too large.
    """
    check_file(path, "image")
    try:
        with PIL.Image.open(path) as file:
            if file.format == "EPS":  # Pillow would run it, through Ghostscript.
                raise ValueError("PostScript is not read")
            if file.width * file.height > MAX_IMAGE_PIXELS:
                raise PIL.Image.DecompressionBombError
            return _as_shown(file)
    except PIL.Image.DecompressionBombError as error:
        raise SampleError(f"{path}: The image has over {MAX_IMAGE_PIXELS:,} pixels. Scale it down.") from error
    except (OSError, ValueError, SyntaxError) as error:
        raise _unreadable(path, error) from error


def image_file(picture: Any) -> Path:
    """A PNG file in the cache with a Pillow image or a NumPy array. Its bytes depend only on the pixels."""
    if not isinstance(picture, PIL.Image.Image):
        picture = _from_array(picture)
    if picture.mode in ("I", "F"):
        raise ValueError(f"An image of mode {picture.mode} has no fixed range. Scale it to 0..255, in mode L or RGB.")
    if not 0 < picture.width * picture.height <= MAX_IMAGE_PIXELS:
        raise ValueError(f"An image needs 1 to {MAX_IMAGE_PIXELS:,} pixels, and this one's size is {picture.size}.")
    is_plain = picture.mode == "RGB" and not picture.info
    shown = picture if is_plain else _as_shown(picture)
    size, pixels = shown.size, shown.tobytes()
    recipe = [size, hashlib.sha256(pixels).hexdigest()]
    return cached("pictures", recipe, ".png", lambda path: PIL.Image.frombytes("RGB", size, pixels).save(path, "PNG"))


def _from_array(array: Any) -> PIL.Image.Image:
    if array.dtype != "uint8":
        hint = 'Scale it to 0..255, and call .astype("uint8").'
        raise TypeError(f"An array in a message must be of uint8, not {array.dtype}. {hint}")
    if array.ndim not in (2, 3) or array.shape[2:] not in ((), (1,), (3,), (4,)):
        shapes = "(height, width), or (height, width, channels) with 1, 3 or 4 channels"
        raise ValueError(f"An array in a message must have the shape {shapes}, not {array.shape}.")
    return PIL.Image.fromarray(array[..., 0] if array.shape[2:] == (1,) else array)


def _as_shown(picture: PIL.Image.Image) -> PIL.Image.Image:
    upright = PIL.ImageOps.exif_transpose(picture)
    if upright.mode.startswith("I;16"):  # Pillow would clip these to white, not scale them.
        upright = upright.convert("I").point(lambda level: level / 257)
    white = PIL.Image.new("RGBA", upright.size, "white")
    return PIL.Image.alpha_composite(white, upright.convert("RGBA")).convert("RGB")


def _unreadable(path: Path, error: Exception) -> SampleError:
    return SampleError(f"{path}: Can't read this image ({error}). Replace the file.")
