"""Resolving the name of a model or an adapter to exact files, without loading them."""

import json
import logging
import re
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import NotRequired, TypedDict, cast

import yaml

from harness.media.cache import cached
from harness.models.hf.settings import Family, find_family, is_text_only
from harness.utils.errors import UsageError, unknown_name
from harness.utils.files import user_path
from harness.utils.hashing import digest, file_digest

_MODEL_CONFIG = "config.json"
_ADAPTER_CONFIG = "adapter_config.json"
_NOTES = "harness.json"
_NOTES_KEYS = ("format_version", "prompt")
_MODEL_SUFFIXES = {".jinja", ".json", ".model", ".py", ".safetensors", ".tiktoken", ".txt"}
_RESULTS_TIME = re.compile(r"_\d{4}-\d\d-\d\dT")

logger = logging.getLogger(__name__)


class CheckpointIdentity(TypedDict, total=False):
    """What pins a checkpoint's files: a Hub id with its commit, or else the digest of a folder's files."""

    pretrained: str
    revision: str
    files_sha256: str
    weights_sha256: str
    """For a model in memory, which has no files."""


class AdapterConfig(TypedDict, total=False):
    """The keys of peft's adapter_config.json that are needed before peft is imported."""

    peft_type: str
    base_model_name_or_path: str | None
    revision: str | None


class TrainingNotes(TypedDict):
    """The content of harness.json, which training saves beside the weights."""

    format_version: int
    prompt: NotRequired[str | None]
    """The prompt variant that the model was trained on."""


@dataclass(frozen=True, kw_only=True)
class Checkpoint:
    """A whole model or an adapter, in a local folder or on the Hub."""

    source: str
    """A folder or a Hub id."""
    folder: Path
    """Holds its JSON files. The weights of a Hub checkpoint are downloaded only when it is loaded."""
    commit: str | None = None
    """None for a local folder."""

    @property
    def is_adapter(self) -> bool:
        return (self.folder / _ADAPTER_CONFIG).is_file()

    def identity(self) -> CheckpointIdentity:
        """What keys the journal. For a folder it is the content, so the folder can be moved."""
        if self.commit:
            return {"pretrained": self.source, "revision": self.commit}
        files = [path for path in self.folder.iterdir() if path.suffix in _MODEL_SUFFIXES and path.is_file()]
        digests = {path.name: _cached_digest(path) for path in files if not _RESULTS_TIME.search(path.name)}
        return {"files_sha256": digest(digests)}

    def family(self) -> Family:
        """A whole model's family, read without importing transformers."""
        return find_family(str(self._read(_MODEL_CONFIG).get("model_type")))

    def is_text_only(self) -> bool:
        """Whether a whole model takes no pictures, read without importing transformers."""
        return is_text_only(self._read(_MODEL_CONFIG))

    def adapter_config(self) -> AdapterConfig:
        return cast(AdapterConfig, self._read(_ADAPTER_CONFIG))

    def notes(self) -> TrainingNotes | None:
        """Its harness.json, if it has one."""
        path = self.folder / _NOTES
        if not path.is_file():
            return None
        notes = self._read(_NOTES)
        for key in notes.keys() - _NOTES_KEYS:
            raise UsageError(f"{path}: {unknown_name('key', key, _NOTES_KEYS)}")
        if notes.get("format_version") != 1:
            raise UsageError(f'{path}: This harness reads only "format_version": 1. Set it, or upgrade harness.')
        if not isinstance(notes.get("prompt"), str | None):
            raise UsageError(f'{path}: "prompt" must be the name of a prompt variant, such as "sgcot", or null.')
        return cast(TrainingNotes, notes)

    def _read(self, name: str) -> dict[str, object]:
        path = self.folder / name
        try:
            content = json.loads(path.read_bytes())
        except (OSError, ValueError) as error:
            raise UsageError(f"{path}: Can't read this as JSON ({error}). Repair or replace the file.") from error
        if not isinstance(content, dict):
            raise UsageError(f"{path}: This must be a JSON object. Repair or replace the file.")
        return content


@dataclass(frozen=True)
class Weights:
    """A base model and its LoRA adapter, if it has one."""

    base: Checkpoint
    adapter: Checkpoint | None = None

    def trained_prompt(self) -> str | None:
        """The prompt variant that the adapter was trained on or, if it has no harness.json, that of the base."""
        for checkpoint in filter(None, (self.adapter, self.base)):
            if (notes := checkpoint.notes()) is not None:
                return notes.get("prompt")
            if published := _as_published(checkpoint):
                return published.prompt
        if self.adapter:
            logger.warning(
                "%s has no harness.json to name the prompt that it was trained on. If that isn't the task's default, "
                "give --prompt.",
                self.adapter.source,
            )
        return None


@dataclass(frozen=True, kw_only=True)
class _PublishedAdapter:
    repository: str
    base: str
    prompt: str


_PUBLISHED = {
    name: _PublishedAdapter(**fields)
    for name, fields in yaml.safe_load(files(__package__).joinpath("published.yaml").read_bytes()).items()
}


def find_weights(pretrained: str, revision: str | None, peft: str | None) -> Weights:
    """Resolve `pretrained=`, `revision=` and `peft=`. If `pretrained` is an adapter, its base is found too."""
    named = _find(pretrained, revision)
    if peft is None:
        return Weights(_base_of(named), named) if named.is_adapter else Weights(named)
    if named.is_adapter:
        raise UsageError(f"--model_args: {pretrained} is an adapter itself. Remove peft=, or give a whole model.")
    adapter = _find(peft, None)
    if not adapter.is_adapter:
        raise UsageError(f"--model_args: peft: {peft} is a whole model, not an adapter. Give it as pretrained=.")
    return Weights(named, adapter)


def find_checkpoint(name: str, revision: str | None = None) -> Checkpoint:
    """The checkpoint in the folder `name` if there is one, or else in the Hub repository of that name."""
    folder = user_path(name)
    if not folder.is_dir():
        snapshot = _hub_snapshot(name, revision)
        checkpoint = Checkpoint(source=name, folder=snapshot, commit=snapshot.name)
    elif revision is None:
        checkpoint = Checkpoint(source=str(folder), folder=folder)
    else:
        raise UsageError(f"{folder} is a folder, which has no revisions. Remove revision= from --model_args.")
    if not (checkpoint.is_adapter or (checkpoint.folder / _MODEL_CONFIG).is_file()):
        raise UsageError(f"{name} has no {_MODEL_CONFIG} or {_ADAPTER_CONFIG}. Give what save_pretrained wrote.")
    if checkpoint.is_adapter and not checkpoint.commit and any(folder.glob("model*.safetensors")):
        raise UsageError(f"{folder} holds both a whole model and an adapter. Move one of them to a folder of its own.")
    return checkpoint


def _find(name: str, revision: str | None) -> Checkpoint:
    if name in _PUBLISHED and not Path(name).is_dir():
        logger.info("There is no folder %s here, so %s is loaded from the Hub.", name, _PUBLISHED[name].repository)
        name = _PUBLISHED[name].repository
    return find_checkpoint(name, revision)


def _base_of(adapter: Checkpoint) -> Checkpoint:
    config = adapter.adapter_config()
    published = _as_published(adapter) if adapter.commit else None
    name = published.base if published else config.get("base_model_name_or_path")
    hint = f"To name its base yourself, use pretrained=BASE,peft={adapter.source}."
    if not name or not isinstance(name, str):
        raise UsageError(f"{adapter.source} is an adapter that names no base model. {hint}")
    try:
        base = find_checkpoint(name, None if user_path(name).is_dir() else config.get("revision"))
    except UsageError as error:
        raise UsageError(f"{adapter.source} is an adapter, and its base is missing. {error}\n{hint}") from error
    if base.is_adapter:
        raise UsageError(f"{adapter.source} is an adapter, and so is its base, {name}. {hint}")
    return base


def _as_published(checkpoint: Checkpoint) -> _PublishedAdapter | None:
    """The entry of published.yaml that a checkpoint is a copy of, judged by its folder's name.

    Both `git clone` and the Hub's cache derive that name from the repository's.
    """
    folder = checkpoint.folder.absolute()
    for name, published in _PUBLISHED.items():
        in_cache = f"models/{published.repository}".replace("/", "--").lower()
        if folder.name == name or folder.parent.parent.name.lower() == in_cache:
            return published
    return None


def _hub_snapshot(repository: str, revision: str | None) -> Path:
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    wanted = [_MODEL_CONFIG, _ADAPTER_CONFIG, _NOTES]
    try:
        with disable_progress_bars():
            # Files are cached under snapshots/<commit>/, which also works offline.
            return Path(snapshot_download(repository, revision=revision, allow_patterns=wanted))
    except Exception as error:  # The Hub's errors and its HTTP client's have no common base.
        at = f" at revision {revision}" if revision else ""
        raise UsageError(
            f"{repository!r} is not a folder, and no such model{at} could be downloaded from the Hugging Face Hub "
            f"({type(error).__name__}). Check the name and your connection; a gated model needs HF_TOKEN."
        ) from error


def _cached_digest(path: Path) -> str:
    """A file's digest. Weights are large, so each version of a file is read only once."""
    status = path.stat()
    version = [str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    return cached("digests", version, ".txt", lambda scratch: scratch.write_text(file_digest(path))).read_text()
