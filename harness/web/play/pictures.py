"""Pictures as data URLs. They travel inside the turn that shows them, with no address, file name or metadata."""

import base64
import io
from collections.abc import Iterable

import PIL.Image

from harness.api.messages import Image, Video


def picture(image: Image) -> str:
    return _data_url(image.load(), "png", compress_level=2)


def frames(video: Video) -> list[str]:
    """Only those that the task sampled, in its order."""
    pictures: Iterable[PIL.Image.Image] = map(PIL.Image.fromarray, video.load())
    return [_data_url(each, "jpeg", quality=92, subsampling=0) for each in pictures]


def _data_url(image: PIL.Image.Image, form: str, **options: int) -> str:
    image.info.clear()
    image.save(file := io.BytesIO(), form, **options)
    return f"data:image/{form};base64,{base64.b64encode(file.getvalue()).decode()}"
