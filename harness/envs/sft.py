"""`harness export --format sft`: demonstrations as a `datasets` folder, in the form that TRL's `SFTTrainer` takes."""

import io
import json
import logging
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, TypedDict, cast

import PIL.Image
from tqdm import tqdm

from harness import __version__
from harness.api.messages import Message, Video
from harness.config.flags import Flags, parse_flags
from harness.config.run import RunConfig
from harness.envs.demonstrations import Demonstration, demonstrate, demonstrator_for
from harness.envs.draws import Draws, DrawSettings
from harness.envs.rollout import chat_messages
from harness.results.output import without_secrets
from harness.results.tables import markdown_table
from harness.task.task import Task
from harness.utils.errors import UsageError
from harness.utils.files import writing_to

DATA_FILES = "data/*.parquet"

_FLAGS = {"tasks", "limit", "set", "prompt", "video_args", "seed", "include_path", "exclude"}
_EXAMPLE = "harness export --format sft --tasks TASK --limit 1000 --output_path demonstrations"
_BUFFERED_BYTES = 2**24
# The card lists no `configs`. With those, `load_dataset` gives its cached rows of any earlier folder of this name.
_CARD = """\
---
pretty_name: Demonstrations
---

# Demonstrations from `harness`

Each row is one request of a task, in `prompt` and `images`, and a scripted player's reply to it, in `completion`.
The episodes were drawn for training, apart from the evaluation documents of these tasks.

{table}

`harness export --format sft` of release {version} wrote them, with these settings:

    {settings}
"""

logger = logging.getLogger(__name__)


class RowPart(TypedDict):
    """A text, or the place of the next of the row's `images`."""

    type: Literal["text", "image"]
    text: str | None


class RowMessage(TypedDict):
    """A message of a row."""

    role: Literal["system", "user", "assistant"]
    content: list[RowPart]


class RowImage(TypedDict):
    """A picture, as `datasets` stores it."""

    bytes: bytes


class RowVideo(TypedDict):
    """The video whose timed frames are `prompt[message]["content"][start:end]`, for a trainer that takes it whole."""

    file: str
    """Relative to the folder."""
    sampling: str
    """The task's `video` settings, as JSON."""
    message: int
    start: int
    end: int


class Row(TypedDict):
    """A row of the data set. TRL trains only `completion`, so the replies within `prompt` are not trained twice."""

    prompt: list[RowMessage]
    completion: list[RowMessage]
    images: list[RowImage]
    videos: list[RowVideo]
    task: str
    episode: int


def export(flags: Flags, folder: Path) -> Iterator[Path]:
    """Write the folder, whole or not at all, and yield its path."""
    if "tasks" not in flags or flags.pop("run", None):
        raise UsageError(f"--format sft plays the tasks that --tasks names, and reads no run:\n    {_EXAMPLE}")
    if unused := sorted(flags.keys() - _FLAGS):
        raise UsageError(f"--format sft doesn't take --{', --'.join(unused)}. Change a task with --set.")
    given = parse_flags(flags)
    limit = RunConfig.check({"limit": flags.get("limit")}).limit
    settings = cast(DrawSettings, {name: value for name, value in given.items() if name not in ("tasks", "limit")})
    target = _vacant(folder)
    episodes = [(draws, _count(draws.task, limit)) for draws in Draws.of_each(flags["tasks"], settings)]
    for draws, _ in episodes:
        _check(draws)
    target.parent.mkdir(parents=True, exist_ok=True)
    with writing_to(folder), TemporaryDirectory(prefix=".partial-", dir=target.parent) as temporary:
        scratch, table = Path(temporary, "export"), []
        (scratch / "data").mkdir(parents=True)
        for number, (draws, count) in enumerate(episodes):
            rows = _write_parquet(_rows(draws, count, scratch), scratch / "data" / f"train-{number:05}.parquet")
            if not rows:
                raise UsageError(f"{draws.task.name} gave no demonstration. Check it with `harness validate`.")
            logger.info("%s: episodes %d, rows %d", draws.task.name, count, rows)
            table.append([draws.task.name, draws.task.prompt, str(count), str(rows)])
        (scratch / "README.md").write_text(_card(table, settings), encoding="utf-8")
        scratch.replace(target)
    yield folder


def _vacant(folder: Path) -> Path:
    """The folder's real path. Raises `UsageError` unless a finished export can be renamed to it."""
    target = folder.resolve()
    if target.exists() and (not target.is_dir() or any(target.iterdir()) or target.is_mount() or target == Path.cwd()):
        raise UsageError(f"{folder} is not empty, or can't be replaced. Give --output_path a new folder.")
    return target


def _count(task: Task, limit: float | None) -> int:
    """Unlike the documents of a run, the episodes have no end."""
    return int(limit) if limit and limit >= 1 else len(task.doc_ids(limit))


def _check(draws: Draws) -> None:
    """Find what is wrong with a task before the others have taken hours."""
    episode = draws.episode(0)
    demonstrator_for(episode)
    episode.task.check_renderer([episode.doc_id])
    for analysis in episode.task.analyses.values():
        if warning := analysis.warning(episode.doc, episode.task.sampling):
            logger.warning("%s: %s", episode.task.name, warning)


def _rows(draws: Draws, count: int, folder: Path) -> Iterator[Row]:
    for number in tqdm(range(count), draws.task.name, unit="episode", delay=2, leave=False):
        for demonstration in demonstrate(draws.episode(number)):
            yield _row(demonstration, draws.task, number, folder)


def _row(demonstration: Demonstration, task: Task, episode: int, folder: Path) -> Row:
    row = Row(
        prompt=[],
        completion=[{"role": "assistant", "content": [{"type": "text", "text": demonstration.reply}]}],
        images=[],
        videos=[],
        task=task.name,
        episode=episode,
    )
    for index, message in enumerate(demonstration.messages):
        content: list[RowPart] = []
        for part in message.parts:
            start = len(content)
            for item in chat_messages([Message(message.role, (part,))])[0]["content"]:
                content.append({"type": item["type"], "text": item["text"] if item["type"] == "text" else None})
                if item["type"] == "image":
                    row["images"].append({"bytes": _png(item["image"])})
            # Subtitles were chosen by these very frames, so such a video can't be sampled again.
            if isinstance(part, Video) and not part.subtitles:
                file, sampling = _copy(part, folder), json.dumps(task.config.video or {})
                row["videos"].append(
                    RowVideo(file=file, sampling=sampling, message=index, start=start, end=len(content))
                )
        row["prompt"].append({"role": message.role, "content": content})
    return row


def _png(picture: PIL.Image.Image) -> bytes:
    picture.save(file := io.BytesIO(), "png", compress_level=3)
    return file.getvalue()


def _copy(video: Video, folder: Path) -> str:
    name = f"videos/{video.sha256[:20]}{video.path.suffix}"
    if not (path := folder / name).exists():
        path.parent.mkdir(exist_ok=True)
        shutil.copyfile(video.path, path)
    return name


def _write_parquet(rows: Iterable[Row], path: Path) -> int:
    """Write a few rows at a time, and give their number."""
    import pyarrow.parquet  # type: ignore[import-untyped]
    from datasets import Features, Image, Value

    text, number = Value("string"), Value("int64")
    chat = [{"role": text, "content": [{"type": text, "text": text}]}]
    video = {"file": text, "sampling": text, "message": number, "start": number, "end": number}
    schema = Features(prompt=chat, completion=chat, images=[Image()], videos=[video], task=text, episode=number)
    count = 0
    with pyarrow.parquet.ParquetWriter(path, schema.arrow_schema) as writer:
        for batch in _batches(rows):
            writer.write_table(pyarrow.Table.from_pylist(batch, writer.schema))
            count += len(batch)
    return count


def _batches(rows: Iterable[Row]) -> Iterator[list[Row]]:
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        size += len(str(row["prompt"])) + sum(len(image["bytes"]) for image in row["images"])
        if size >= _BUFFERED_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _card(tasks: list[list[str]], settings: Mapping[str, object]) -> str:
    return _CARD.format(
        table=markdown_table(["Task", "Prompt", "Episodes", "Rows"], tasks, left_aligned=2),
        version=__version__,
        settings=json.dumps(without_secrets(dict(settings)), ensure_ascii=False, default=str),
    )
