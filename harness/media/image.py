"""Reading pictures."""

from pathlib import Path

import PIL.Image
import PIL.ImageOps

from harness.api.errors import SampleError
from harness.api.hashing import file_digest
from harness.api.messages import Image
from harness.media.limits import MAX_IMAGE_PIXELS, check_file


def open_image(path: Path) -> Image:
    """A message part for a file that is known to decode."""
    load_image(path)
    return Image(path=path, sha256=file_digest(path))


def load_image(path: Path) -> PIL.Image.Image:
    """The picture as a viewer shows it: turned upright, and with white behind anything transparent."""
    check_file(path, "image")
    try:
        with PIL.Image.open(path) as file:
            if file.format == "EPS":  # Pillow would run it, through Ghostscript.
                raise ValueError("PostScript is not read")
            if file.width * file.height > MAX_IMAGE_PIXELS:
                raise PIL.Image.DecompressionBombError
            upright = PIL.ImageOps.exif_transpose(file)
            if upright.mode.startswith("I;16"):  # Pillow would clip these to white, not scale them.
                upright = upright.convert("I").point(lambda level: level / 257)
            picture = upright.convert("RGBA")
    except PIL.Image.DecompressionBombError as error:
        raise SampleError(f"{path}: The image has over {MAX_IMAGE_PIXELS:,} pixels. Scale it down.") from error
    except (OSError, ValueError, SyntaxError) as error:
        raise SampleError(f"{path}: Can't read this image ({error}). Replace the file.") from error
    return PIL.Image.alpha_composite(PIL.Image.new("RGBA", picture.size, "white"), picture).convert("RGB")
