"""The finished samples of a run under way. They wait on disk, where `harness view` can read them.

A buffer is a hidden folder beside the results. It is removed when its run ends, or after a crash when the next run
begins. Nothing in it is needed to resume: that is the journal's job.
"""

import io
import json
import logging
import secrets
import shutil
import socket
import time
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import BinaryIO

import numpy as np
from filelock import FileLock, Timeout

from harness.api.records import Results, SampleRecord
from harness.media.cache import cache_path
from harness.utils.files import json_bytes, write_json, writing_to

PREFIX = ".running-"
INITIAL_RESULTS = "outline"
"""The results file as it stands before any episode has ended."""
LINES = "lines"
"""The file of samples. Each line is a task's name, a tab, and a line of that task's samples file."""

_LOCK, _HOST, _REQUEST_SETS = "lock", "host", "request_sets"
_QUIET_SECONDS = 600
_POLL_SECONDS = 0.5

logger = logging.getLogger(__name__)


class SampleBuffer:
    """The samples of a run's finished episodes, kept in a file or, with no file, in memory."""

    def __init__(self, file: BinaryIO | None = None) -> None:
        self._file = file or io.BytesIO()
        self._doc_ids: dict[str, array[int]] = defaultdict(lambda: array("q"))
        self._offsets: dict[str, array[int]] = defaultdict(lambda: array("q"))

    def append(self, task: str, samples: Sequence[SampleRecord]) -> None:
        with writing_to(Path(getattr(self._file, "name", ""))):
            self._file.seek(0, io.SEEK_END)
            for sample in samples:
                self._doc_ids[task].append(sample["doc_id"])
                self._offsets[task].append(self._file.tell())
                self._file.write(b"%b\t%b\n" % (task.encode(), json_bytes(sample)))
            self._file.flush()

    def lines(self, task: str) -> Iterable[SampleRecord]:
        """A task's samples in document order, whatever the order in which they ended. Each pass reads them anew."""
        return _Lines(self._file, np.array(self._offsets[task])[np.argsort(self._doc_ids[task], kind="stable")])


@dataclass(frozen=True)
class _Lines:
    file: BinaryIO
    offsets: Iterable[int]

    def __iter__(self) -> Iterator[SampleRecord]:
        for offset in self.offsets:
            self.file.seek(offset)
            yield json.loads(self.file.readline().partition(b"\t")[2])


@contextmanager
def open_buffer(
    model_folder: Path | None, initial_results: Results, request_sets: Collection[str] = ()
) -> Iterator[SampleBuffer]:
    """A new buffer in the model's folder, or in memory if there is no folder.

    It first waits for any run that shares one of `request_sets`, since both would pay for the same replies.
    """
    if model_folder is None:
        yield SampleBuffer()
        return
    with ExitStack() as held:
        for attempt in count():
            with _start_lock(model_folder):
                if (duplicate := _duplicate_run(model_folder, request_sets)) is None:
                    buffer = held.enter_context(_new_buffer(model_folder, initial_results, request_sets))
                    break
            if attempt == 0:
                logger.warning(
                    "Another run is making the same requests (%s). Waiting for it to end, to reuse its replies. To "
                    "send them again anyway, choose another --output_path.",
                    duplicate,
                )
            time.sleep(_POLL_SECONDS)
        yield buffer


def is_running(folder: Path) -> bool:
    """Whether the run that owns this buffer is still alive.

    The system frees a dead process's lock. Another machine's lock may not show here, so recent lines count too.
    """
    if not (folder / LINES).exists() or (folder / _LOCK).is_symlink():  # Trying a lock empties its file.
        return False
    try:
        with FileLock(folder / _LOCK, blocking=False):
            return _is_recent(folder / LINES) and (folder / _HOST).read_text() != socket.gethostname()
    except Timeout:
        return True
    except (OSError, NotImplementedError):
        return _is_recent(folder / LINES)


@contextmanager
def _start_lock(model_folder: Path) -> Iterator[None]:
    """Held while a run starts, so that of two runs that start at once, one sees the other."""
    with ExitStack() as held:
        with suppress(OSError, NotImplementedError):  # This file system has no locks.
            held.enter_context(FileLock(cache_path("locks", str(model_folder.resolve()), ".lock")))
        yield


def _duplicate_run(model_folder: Path, request_sets: Collection[str]) -> Path | None:
    for other in model_folder.glob(f"{PREFIX}*"):
        with suppress(OSError):  # It has just ended.
            if not set((other / _REQUEST_SETS).read_text().split()).isdisjoint(request_sets) and is_running(other):
                return other
    return None


@contextmanager
def _new_buffer(model_folder: Path, initial_results: Results, request_sets: Collection[str]) -> Iterator[SampleBuffer]:
    for other in model_folder.glob(f"{PREFIX}*"):
        # One without initial results may be a run that is only just starting.
        if not (is_running(other) if (other / INITIAL_RESULTS).exists() else _is_recent(other)):
            shutil.rmtree(other, ignore_errors=True)
    folder = model_folder / f"{PREFIX}{secrets.token_hex(8)}"
    folder.mkdir()
    with ExitStack() as held:
        held.callback(shutil.rmtree, folder, ignore_errors=True)
        with suppress(OSError, NotImplementedError):  # This file system has no locks.
            held.enter_context(FileLock(folder / _LOCK))
            (folder / _HOST).write_text(socket.gethostname())
        # Read through this handle too, so that the run survives the folder's removal.
        held.callback(_discard, file := (folder / LINES).open("w+b"))
        (folder / _REQUEST_SETS).write_text("\n".join(request_sets))
        write_json(folder / INITIAL_RESULTS, initial_results)
        yield SampleBuffer(file)


def _discard(file: BinaryIO) -> None:
    with suppress(OSError):  # Closing tries a failed write again, and its error would hide the first.
        file.close()


def _is_recent(path: Path) -> bool:
    try:
        return time.time() - path.stat().st_mtime < _QUIET_SECONDS
    except OSError:
        return False
