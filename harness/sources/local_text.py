"""The text of a data file, which is read whole."""

from pathlib import Path

from harness.api.errors import UsageError
from harness.sources.missing_files import LFS_CURE, is_lfs_pointer
from harness.spec.text_file import read_text

MAX_BYTES = 2**31


def read_data_text(path: Path, encoding: str | None = None) -> str:
    text = read_text(path, MAX_BYTES, "Split it, or save it as Parquet.", encoding)
    if is_lfs_pointer(text[:100].encode(errors="replace")):
        raise UsageError(f"{path}: This is a Git LFS pointer, not the data. {LFS_CURE}")
    return text
