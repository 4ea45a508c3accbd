"""Adding lines to a journal, so that neither a kill nor a full disk loses one."""

import json
import logging
import os
import tempfile
import weakref
from collections.abc import Callable
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from threading import Lock

from harness.api.errors import UsageError

RESERVE_BYTES = 4 * 2**20
"""Held on the disk during a run. If the disk fills, this is the room for the replies that are already paid for."""

logger = logging.getLogger(__name__)


class _DiskError(UsageError, OSError):
    """Also an `OSError`, which is what a caller expects of a full disk."""


class JournalWriter:
    """The lines that arrive during one `fsync` share the next, so a slow disk doesn't limit the replies a second."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._path: Path | None = None
        self._release_reserve = weakref.finalize(self, _reserve(folder))
        self._failure: OSError | None = None
        self._unsaved: list[bytes] = []
        self._queueing, self._saving = Lock(), Lock()

    def write(self, line: bytes) -> None:
        """Returns once the line is on disk. From the first failure on, it saves the line and then raises."""
        with self._queueing:
            self._unsaved.append(line)
            group = self._unsaved
        with self._saving:
            if group is self._unsaved:
                with self._queueing:
                    self._unsaved = []
            if group:  # Still full if the thread that began to save it was interrupted.
                self._save(group)
                group.clear()
        if self._failure:
            raise _unwritable(self._folder, self._failure)

    def _save(self, lines: list[bytes]) -> None:
        if self._add(b"".join(lines)):
            return
        self._release_reserve()
        for line in lines:
            if not (self._add(line) or self._add(line)):
                cure = f"To keep it, save this line as a numbered .jsonl file in {self._folder}"
                logger.error("A reply couldn't be saved. %s:\n%s", cure, json.dumps(json.loads(line)))

    def _add(self, content: bytes) -> bool:
        try:
            self._path = self._path or _claim_file(self._folder)
            with self._path.open("ab") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            self._path, self._failure = None, error  # A new file next, since this one may end in half a line.
            return False
        return True


def _reserve(folder: Path) -> Callable[[], object]:
    """Gives what frees the room. The file has no name, so it goes with the process."""
    try:
        with ExitStack() as held:
            nearest = next(each for each in (folder, *folder.parents) if each.exists())
            file = held.enter_context(tempfile.TemporaryFile(dir=nearest))
            file.write(bytes(RESERVE_BYTES))
            file.flush()
            return held.pop_all().close
    except OSError as error:
        raise _unwritable(folder, error) from error


def _unwritable(folder: Path, error: OSError) -> _DiskError:
    return _DiskError(
        f"Can't write to {folder}: {error.strerror}. Make room, or move the results to another --output_path. "
        "Finished work is kept: the same command goes on from here."
    )


def numbered_files(folder: Path) -> list[Path]:
    return sorted((path for path in folder.glob("*.jsonl") if path.stem.isdecimal()), key=lambda path: int(path.stem))


def _claim_file(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    numbers = count(max((int(path.stem) for path in numbered_files(folder)), default=0) + 1)
    while True:
        path = folder / f"{next(numbers):06d}.jsonl"
        try:
            path.touch(exist_ok=False)
        except FileExistsError:  # Another run was quicker.
            continue
        return path
