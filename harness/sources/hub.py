"""Files of a data set on the Hugging Face Hub, through the Hub's own cache."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from harness.api.errors import UsageError


def dataset_folder(repo: str, patterns: Sequence[str], revision: str | None = None) -> Path:
    """The data set's root, holding the files that match `patterns`. If none does, the folder may not exist.

    Its name is the commit. Give that to `dataset_file`, so that files fetched later are of the same version.
    """
    from huggingface_hub import snapshot_download

    with _fetching(f"the data set {repo}" + (f" at revision {revision}" if revision else "")):
        return Path(snapshot_download(repo, repo_type="dataset", revision=revision, allow_patterns=list(patterns)))


def dataset_file(repo: str, name: str, revision: str | None = None) -> Path:
    """One file, by its path in the data set. A cached file of a given commit needs no connection."""
    from huggingface_hub import hf_hub_download

    with _fetching(f"{name} of the data set {repo}"):
        return Path(hf_hub_download(repo, name, repo_type="dataset", revision=revision))


@contextmanager
def _fetching(what: str) -> Iterator[None]:
    from huggingface_hub.utils.tqdm import disable_progress_bars

    try:
        with disable_progress_bars():
            yield
    except Exception as error:  # The Hub's errors and its HTTP client's have no common base.
        raise UsageError(
            f"Can't get {what} from the Hugging Face Hub ({type(error).__name__}). Check your connection and "
            "HF_HUB_OFFLINE, or name a local copy with --set doc_source.path=FOLDER."
        ) from error
