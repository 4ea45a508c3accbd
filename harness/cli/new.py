"""`harness new`: write a task file to start from, with example questions and their media, or with an environment."""

import csv
import io
import json
import os
import re
import shlex
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from urllib.parse import quote

import yaml
from PIL import Image, ImageDraw

from harness.config.catalog import YAML_SUFFIXES, Catalog
from harness.config.flags import Flags
from harness.config.schema import load_schema
from harness.config.templates import fill
from harness.utils.errors import UsageError
from harness.utils.files import user_path

_NEXT = """Wrote {task}, with {example}. Next:

    harness validate --tasks {path}
    harness show --tasks {path}
    harness run --tasks {path} --model oracle

The oracle should score 1. For a real model, see `harness ls models`."""

_SIDE = 128
_FPS = 8
_FRAMES = 16
_DIRECTIONS = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}
_COLOURS = ("red", "green", "blue", "yellow")
_COLUMNS = ("question", "a", "b", "c", "d", "answer")
_TEXT_ROWS = (
    ("You face north and turn left. Which way do you face?", "west", "east", "south", "north", "A"),
    ("You face north and turn right. Which way do you face?", "west", "east", "south", "north", "B"),
    ("You face east and turn right. Which way do you face?", "west", "east", "south", "", "C"),
    ("You face south and turn around. Which way do you face?", "west", "east", "south", "north", "D"),
)


def command(flags: Flags) -> int:
    """Write the new task's folder, and say what to do next."""
    name, kind = flags["name"], flags.get("kind", "video")
    _check_name(name)
    folder = user_path(flags.get("output_path", Path("tasks", name)))
    if folder.suffix.lower() in YAML_SUFFIXES:
        raise UsageError(f"{folder} would be a folder, for the task's file and its data. Leave out {folder.suffix}.")
    task = folder / f"{name}.yaml"
    is_environment = kind == "environment"
    template = _starter("starter_environment.yaml.jinja" if is_environment else "starter.yaml.jinja")
    text = fill(template, {"name": _as_yaml(name), "kind": kind, "schema": _schema_address(folder)})
    contents = {task: text.encode(), **{folder / path: content for path, content in _example_files(kind).items()}}
    if taken := [path for path in contents if os.path.lexists(path)]:
        raise UsageError(f"{taken[0]} exists, so nothing was written. Choose another name, or another --output_path.")
    _check_unused(name)
    _write(contents)
    example = f"example questions in {folder / 'questions.csv'}. Put yours in their place"
    if is_environment:
        example = f"an example environment in {folder / 'environment.py'}. Put your rules in its place"
    print(_NEXT.format(task=task, example=example, path=shlex.quote(str(task))))
    return 0


def _starter(name: str) -> str:
    return (files("harness.cli") / name).read_text("utf-8")


def _check_name(name: str) -> None:
    rule = load_schema("task")["properties"]["task"]
    if not re.fullmatch(rule["pattern"], name):
        raise UsageError(f"{name!r} can't name a task. {rule['errorMessage']}, such as my_clips. -o takes a folder.")


def _check_unused(name: str) -> None:
    catalog = Catalog.load()
    if name in {*catalog.tasks, *catalog.groups, *catalog.tags}:
        raise UsageError(f"{name!r} is taken: see `harness ls`. Choose another name.")


def _as_yaml(name: str) -> str:
    """A name such as 2024 or true needs quotes."""
    return name if not name[0].isdecimal() and yaml.safe_load(name) == name else json.dumps(name, ensure_ascii=False)


def _schema_address(folder: Path) -> str:
    """Relative inside a clone, so that it holds in every other clone."""
    schema = Path(str(files("harness.schemas") / "task_file.schema.json")).resolve()
    if folder.resolve().is_relative_to(schema.parents[1]):
        return quote(Path(os.path.relpath(schema, folder.resolve())).as_posix())
    return schema.as_uri()


def _write(contents: dict[Path, bytes]) -> None:
    """Write all the files or none, since files that are left over would block the next try."""
    written = []
    try:
        for path, content in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as file:
                written.append(path)
                file.write(content)
    except OSError as error:
        for path in written:
            path.unlink()
        raise UsageError(f"{error.filename or path}: {error.strerror}. Choose another --output_path.") from error


def _example_files(kind: str) -> dict[str, bytes]:
    """The content of each file, by relative path. Each letter is right once, so that no fixed reply beats chance."""
    if kind == "environment":
        return {"environment.py": _starter("starter_environment.py.jinja").encode()}
    if kind == "text":
        return {"questions.csv": _csv([_COLUMNS, *_TEXT_ROWS])}
    if kind == "video":
        question, options = "Which way does the ball move?", tuple(_DIRECTIONS)
        media = {f"media/{number}.mp4": _clip(*step) for number, step in enumerate(_DIRECTIONS.values(), start=1)}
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
