"""From `pretrained=` and `peft=` to a base model, its adapter, and the prompt that they were trained on."""

import logging
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import yaml

from harness.api.errors import UsageError
from harness.api.paths import user_path
from harness.models.hf.checkpoint import Checkpoint, find_checkpoint

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Weights:
    base: Checkpoint
    adapter: Checkpoint | None = None

    def trained_prompt(self) -> str | None:
        """The adapter's word comes before its base's."""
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
class _Published:
    repository: str
    base: str
    prompt: str


_PUBLISHED = {
    name: _Published(**fields)
    for name, fields in yaml.safe_load(files(__package__).joinpath("published.yaml").read_bytes()).items()
}


def find_weights(pretrained: str, revision: str | None, peft: str | None) -> Weights:
    named = _find(pretrained, revision)
    if peft is None:
        return Weights(_base_of(named), named) if named.is_adapter else Weights(named)
    if named.is_adapter:
        raise UsageError(f"--model_args: {pretrained} is an adapter itself. Remove peft=, or give a whole model.")
    adapter = _find(peft, None)
    if not adapter.is_adapter:
        raise UsageError(f"--model_args: peft: {peft} is a whole model, not an adapter. Give it as pretrained=.")
    return Weights(named, adapter)


def _find(name: str, revision: str | None) -> Checkpoint:
    if name in _PUBLISHED and not Path(name).is_dir():
        logger.info("There is no folder %s here, so that is %s on the Hub.", name, _PUBLISHED[name].repository)
        name = _PUBLISHED[name].repository
    return find_checkpoint(name, revision)


def _base_of(adapter: Checkpoint) -> Checkpoint:
    config = adapter.adapter_config()
    published = _as_published(adapter) if adapter.commit else None
    name = published.base if published else config.get("base_model_name_or_path")
    cure = f"To name its base yourself, use pretrained=BASE,peft={adapter.source}."
    if not name or not isinstance(name, str):
        raise UsageError(f"{adapter.source} is an adapter that names no base model. {cure}")
    try:
        base = find_checkpoint(name, None if user_path(name).is_dir() else config.get("revision"))
    except UsageError as error:
        raise UsageError(f"{adapter.source} is an adapter, and its base is missing. {error}\n{cure}") from error
    if base.is_adapter:
        raise UsageError(f"{adapter.source} is an adapter, and so is its base, {name}. {cure}")
    return base


def _as_published(checkpoint: Checkpoint) -> _Published | None:
    """A copy is known by its folder's name, which `git clone` and the Hub's cache both derive from the repository's."""
    folder = checkpoint.folder.absolute()
    for name, published in _PUBLISHED.items():
        in_cache = f"models/{published.repository}".replace("/", "--").lower()
        if folder.name == name or folder.parent.parent.name.lower() == in_cache:
            return published
    return None
