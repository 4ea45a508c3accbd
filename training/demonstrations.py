"""Reading the folders of `harness export --format sft` as training samples."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.api.messages import Image, Message, Part, Text, Video, open_image, open_video
from harness.envs.sft import DATA_FILES, Row, RowVideo
from harness.media.cache import cached
from harness.media.sampling import Sampling, VideoSettings
from harness.results.samples import describe_without_paths
from harness.training.chats import TrainingSample
from harness.training.recipe import Recipe
from harness.utils.errors import SampleError, UsageError
from harness.utils.hashing import digest


def read_demonstrations(recipe: Recipe, video_defaults: VideoSettings | None = None) -> list[TrainingSample]:
    """Every row of a recipe's `demonstrations`. Videos are sampled as in an evaluation of the base model."""
    samples = []
    for folder in map(Path, recipe.demonstrations):
        if not (paths := sorted(folder.glob(DATA_FILES))):
            hint = "Name the --output_path of `harness export --format sft`."
            raise recipe.error("demonstrations", f"There is no {DATA_FILES} in {folder}. {hint}")
        for path in paths:
            try:
                samples += [
                    _sample(row, f"{path}, row {number}", folder, video_defaults)
                    for number, row in enumerate(_rows(path), start=1)
                ]
            except (OSError, SampleError, LookupError, TypeError, ValueError) as error:
                raise UsageError(
                    f"{path}: Can't read this as demonstrations ({error}). Copy the whole folder, or export it again."
                ) from error
    return samples


def fingerprint(demonstrations: Sequence[TrainingSample]) -> bytes:
    """Stands for the samples' content, wherever their folders are. Without samples it is empty."""
    return "".join(digest(describe_without_paths(sample.prompt), sample.reply) for sample in demonstrations).encode()


def _rows(path: Path) -> Iterator[Row]:
    import pyarrow.parquet  # type: ignore[import-untyped]

    with pyarrow.parquet.ParquetFile(path) as file:
        if missing := Row.__annotations__.keys() - set(file.schema_arrow.names):
            raise ValueError(f"it has no column {min(missing)!r}")
        for group in range(file.num_row_groups):
            yield from file.read_row_group(group).to_pylist()


def _sample(row: Row, origin: str, folder: Path, video_defaults: VideoSettings | None) -> TrainingSample:
    images, prompt = list(row["images"]), []
    for index, message in enumerate(row["prompt"]):
        videos = [video for video in row["videos"] if video["message"] == index]
        parts: list[Part] = []
        for place, item in enumerate(message["content"]):
            picture = images.pop(0)["bytes"] if item["type"] == "image" else None
            video = next((video for video in videos if video["start"] <= place < video["end"]), None)
            if video is None:
                parts.append(Text(item["text"] or "") if picture is None else _image(picture))
            elif place == video["start"]:
                parts.append(_video(video, folder, video_defaults))
        prompt.append(Message(message["role"], tuple(parts)))
    reply = "".join(item["text"] or "" for item in row["completion"][0]["content"])
    return TrainingSample(tuple(prompt), reply, origin, is_demonstration=True)


def _image(content: bytes) -> Image:
    """A picture goes to the cache, so that the samples of a large folder fit in memory."""
    name = hashlib.sha256(content).hexdigest()
    return open_image(cached("demonstrations", name, ".png", lambda scratch: scratch.write_bytes(content)))


def _video(video: RowVideo, folder: Path, defaults: VideoSettings | None) -> Video:
    sampling = Sampling.from_settings(json.loads(video["sampling"]), defaults)
    return open_video(folder / "videos" / Path(video["file"]).name, sampling)
