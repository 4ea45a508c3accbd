"""The example questions of `harness new`, with their clips or pictures."""

import csv
import io
from collections.abc import Sequence

from PIL import Image, ImageDraw

_SIDE = 128
_FPS = 8
_FRAMES = 16
_WAYS = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}
_COLOURS = ("red", "green", "blue", "yellow")
_COLUMNS = ("question", "a", "b", "c", "d", "answer")
_TEXT_ROWS = (
    ("You face north and turn left. Which way do you face?", "west", "east", "south", "north", "A"),
    ("You face north and turn right. Which way do you face?", "west", "east", "south", "north", "B"),
    ("You face east and turn right. Which way do you face?", "west", "east", "south", "", "C"),
    ("You face south and turn around. Which way do you face?", "west", "east", "south", "north", "D"),
)


def starter_data(kind: str) -> dict[str, bytes]:
    """By relative path. Each letter is right once, so that no fixed reply beats chance."""
    if kind == "text":
        return {"questions.csv": _csv([_COLUMNS, *_TEXT_ROWS])}
    if kind == "video":
        question, options = "Which way does the ball move?", tuple(_WAYS)
        media = {f"media/{number}.mp4": _clip(*way) for number, way in enumerate(_WAYS.values(), start=1)}
    else:
        question, options = "What colour is the ball?", _COLOURS
        media = {f"media/{number}.png": _png(colour) for number, colour in enumerate(_COLOURS, start=1)}
    rows = [(name, question, *options, letter) for name, letter in zip(media, "ABCD", strict=True)]
    return {"questions.csv": _csv([(kind, *_COLUMNS), *rows]), **media}


def _csv(rows: Sequence[Sequence[str]]) -> bytes:
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
    return text.getvalue().encode()


def _ball(colour: str, right: float = 0, down: float = 0) -> Image.Image:
    picture = Image.new("RGB", (_SIDE, _SIDE), "lightgrey")
    x, y, radius = _SIDE / 2 + right, _SIDE / 2 + down, _SIDE / 8
    ImageDraw.Draw(picture).ellipse((x - radius, y - radius, x + radius, y + radius), fill=colour)
    return picture


def _png(colour: str) -> bytes:
    _ball(colour).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def _clip(right: int, down: int) -> bytes:
    import av

    with av.open(file := io.BytesIO(), "w", format="mp4") as container:
        stream = container.add_stream("libx264", rate=_FPS, width=_SIDE, height=_SIDE, pix_fmt="yuv420p")
        for index in range(_FRAMES):
            distance = (index / (_FRAMES - 1) - 0.5) * _SIDE * 0.7
            picture = _ball("red", right * distance, down * distance)
            container.mux(stream.encode(av.VideoFrame.from_image(picture)))  # type: ignore[no-untyped-call]
        container.mux(stream.encode())
    return file.getvalue()
