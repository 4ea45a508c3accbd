"""The files of a training run: its data, its checkpoint, and the finished model."""

import json
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml
from filelock import FileLock, Timeout

from harness.media.cache import cache_path
from harness.models.hf.checkpoint import TrainingNotes
from harness.training.chats import TrainingSample, as_jsonl, video_name
from harness.training.recipe import Recipe
from harness.training.record import TrainingRecord, model_card, save_loss_curve
from harness.utils.errors import UsageError
from harness.utils.files import atomic_path, user_path, write_json

if TYPE_CHECKING:
    import torch

_KEYS_THAT_CHANGE_NO_WEIGHT = {"output_dir", "merge", "gradient_checkpointing", "save_steps"}
# These may move, since the base and the samples are compared by their content.
_KEYS_THAT_NAME_INPUTS = {"base_model", "revision", "data", "arcs", "demonstrations"}
_MODEL_FILES = ("*.safetensors", "*config.json", "harness.json", "README.md", "recipe.yaml", "loss.png", "merged")
_HINT = "Give another --output_dir, or delete that folder."


class OutputFolder:
    """A recipe's `output_dir`. Only a new run or the run that it already holds may write to it."""

    def __init__(self, recipe: Recipe) -> None:
        self.path = user_path(recipe.output_dir)
        self.merged = self.path / "merged"
        self._recipe = recipe
        self._checkpoint = self.path / "checkpoint.safetensors"
        self._record = self.path / "training.json"
        if self.path.exists() and not self.path.is_dir():
            raise recipe.error("output_dir", f"{self.path} is a file. Name a folder.")

    @property
    def is_finished(self) -> bool:
        return self._record.exists()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Lock the folder, so that no second run writes to it."""
        path = cache_path("locks", str(self.path.resolve()), ".lock")
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(path).acquire(blocking=False)
        except Timeout:
            raise UsageError(
                f"Another run is writing to {self.path}. Wait for it, or give another --output_dir."
            ) from None
        with lock:
            yield

    def earlier_run(self) -> TrainingRecord | None:
        """The run of this recipe that the folder holds, finished or not. Refuses a folder with any other work."""
        if not (self.is_finished or self._checkpoint.exists()):
            for path in (path for pattern in _MODEL_FILES for path in self.path.glob(pattern)):
                raise UsageError(
                    f"{self.path} already holds {path.name}, and no run to resume. Give another --output_dir."
                )
            return None
        record = self._read_record()
        differences = [
            f"{key} was {json.dumps(record.recipe.get(key))}, not {json.dumps(value)}"
            for key, value in self._recipe.settings().items()
            if key not in _KEYS_THAT_CHANGE_NO_WEIGHT | _KEYS_THAT_NAME_INPUTS and record.recipe.get(key) != value
        ]
        if differences:
            raise self.conflict("; ".join(differences))
        return record

    def conflict(self, difference: str) -> UsageError:
        """The error for a folder that holds a run which differs from this one."""
        return UsageError(f"{self.path} holds another run: {difference}. {_HINT}")

    def write_data(self, samples: Sequence[TrainingSample]) -> Path:
        """Write train.jsonl and a copy of each video, so that the file can be given as `data` on any machine."""
        path, content = self.path / "train.jsonl", as_jsonl(samples)
        if path.exists() and self._recipe.data and path.samefile(self._recipe.data):
            return path
        if path.exists() and path.read_bytes() != content:
            raise UsageError(f"{path} holds other samples. To train on them, give it as --data. {_HINT}")
        for video in (video for sample in samples for video in sample.videos):
            if not (self.path / video_name(video)).exists():
                with atomic_path(self.path / video_name(video)) as scratch:
                    shutil.copyfile(video.path, scratch)
        _write(path, content)
        return path

    def save_checkpoint(self, record: TrainingRecord, state: Mapping[str, "torch.Tensor"]) -> None:
        """Save the weights, the optimizer and the record in one file, so that they can't get out of step."""
        from safetensors.torch import save_file

        with atomic_path(self._checkpoint) as scratch:
            save_file(dict(state), scratch, metadata={"record": record.as_json()})
        save_loss_curve(record, self.path / "loss.png")

    def load_checkpoint(self) -> dict[str, "torch.Tensor"]:
        from safetensors.torch import load_file

        return load_file(self._checkpoint)

    def finish(self, record: TrainingRecord, model: Any, processor: Any) -> None:
        """Save the trained model with its card and its record, and delete the checkpoint.

        harness.json is written before the weights that need it. The record marks the run as finished, so it comes last.
        """
        self.write_notes(self.path)
        if self._recipe.lora_rank:
            model.save_pretrained(self.path, save_embedding_layers=False)
        else:
            model.save_pretrained(self.path)
            processor.save_pretrained(self.path)
        _write(self.path / "recipe.yaml", yaml.safe_dump(record.recipe, sort_keys=False, allow_unicode=True).encode())
        _write(self.path / "README.md", model_card(self._recipe, record).encode())
        _write(self._record, record.as_json().encode())
        self._checkpoint.unlink()

    def write_notes(self, folder: Path) -> None:
        """Write harness.json, which tells `harness run` the prompt that the model was trained on."""
        write_json(folder / "harness.json", TrainingNotes(format_version=1, prompt=self._recipe.prompt))

    def _read_record(self) -> TrainingRecord:
        from safetensors import safe_open

        path = self._record if self.is_finished else self._checkpoint
        try:
            if self.is_finished:
                return TrainingRecord.from_json(path.read_bytes())
            with safe_open(path, "np") as file:
                return TrainingRecord.from_json(file.metadata()["record"])
        except Exception as error:  # Whatever is wrong with it, it must be neither resumed nor overwritten.
            raise UsageError(f"{path}: Can't read this as a run of this script ({error}). {_HINT}") from error


def _write(path: Path, content: bytes) -> None:
    with atomic_path(path) as scratch:
        scratch.write_bytes(content)
