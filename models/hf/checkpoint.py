"""Pinning a model's name to exact weights, without loading them."""

import re
from dataclasses import dataclass
from pathlib import Path

from harness.api.errors import UsageError
from harness.api.hashing import digest, file_digest
from harness.media.cache import cached

_MODEL_SUFFIXES = {".jinja", ".json", ".model", ".safetensors", ".txt"}
_RESULTS_TIME = re.compile(r"_\d{4}-\d\d-\d\dT")


@dataclass(frozen=True, kw_only=True)
class Checkpoint:
    source: str
    """A folder or a Hub id."""
    commit: str | None = None
    files_sha256: str | None = None


def find_checkpoint(pretrained: str, revision: str | None) -> Checkpoint:
    """A folder of that name if there is one, else the model on the Hub."""
    folder = Path(pretrained).expanduser()
    if not folder.is_dir():
        return Checkpoint(source=pretrained, commit=_hub_commit(pretrained, revision))
    if revision is not None:
        raise UsageError(f"{folder} is a folder, which has no revisions. Remove revision= from --model_args.")
    if (folder / "adapter_config.json").exists():
        raise UsageError(f"{folder} holds a PEFT adapter. Merge it into its base model, and give that folder.")
    if not (folder / "config.json").is_file():
        raise UsageError(f"{folder} has no config.json. Give a folder that save_pretrained wrote.")
    files = (
        path for path in folder.iterdir() if path.suffix in _MODEL_SUFFIXES and not _RESULTS_TIME.search(path.name)
    )
    return Checkpoint(source=str(folder), files_sha256=digest({path.name: _remembered_digest(path) for path in files}))


def _hub_commit(repository: str, revision: str | None) -> str:
    from huggingface_hub import hf_hub_download

    try:
        # Files are cached under snapshots/<commit>/, which also works offline.
        return Path(hf_hub_download(repository, "config.json", revision=revision)).parent.name
    except Exception as error:  # The Hub's errors and its HTTP client's have no common base.
        at = f" at revision {revision}" if revision else ""
        raise UsageError(
            f"{repository!r} is not a folder, and no such model{at} can be had from the Hugging Face Hub "
            f"({type(error).__name__}). Check the name and your connection; a gated model needs HF_TOKEN."
        ) from error


def _remembered_digest(path: Path) -> str:
    """Weights are large, so each version of a file is read once."""
    status = path.stat()
    version = [str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    return cached("digests", version, ".txt", lambda scratch: scratch.write_text(file_digest(path))).read_text()
