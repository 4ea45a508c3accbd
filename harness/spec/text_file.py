"""Reading a text file as people save it."""

import codecs
from pathlib import Path

from harness.api.errors import UsageError


def read_text(path: Path, max_bytes: int, if_larger: str) -> str:
    """UTF-8, or UTF-16 with a byte-order mark. `if_larger` is the cure for a file over `max_bytes`."""
    try:
        with path.open("rb") as file:
            content = file.read(max_bytes + 1)
    except OSError as error:
        raise UsageError(f"{path}: Can't read this file: {error.strerror}.") from error
    if len(content) > max_bytes:
        raise UsageError(f"{path}: Larger than {max_bytes // 2**20} MiB. {if_larger}")
    try:
        return content.decode("utf-16" if content[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{path}:{line}: Not UTF-8 text. Save the file as UTF-8.") from error
