"""Every reply, on disk from the moment it arrives.

A journal is a folder of numbered JSON Lines files. Each run appends to a file of its own, so runs can share a folder,
and a line torn by a kill or a full disk is always the last of its file. Nothing is ever rewritten or deleted.
"""

import codecs
import json
import logging
import os
import tempfile
import weakref
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from typing import Any

from harness.api.errors import UsageError
from harness.media.files import json_bytes
from harness.run.records import restore_reply

FORMAT_VERSION = 1
RESERVE_BYTES = 4 * 2**20
"""Held on the disk during a run. If the disk fills, this is the room for the replies that are already paid for."""

logger = logging.getLogger(__name__)


class _DiskError(UsageError, OSError):
    """Also an `OSError`, which is what a caller expects of a full disk."""


class Journal:
    def __init__(self, folder: Path | None) -> None:
        """With no folder, nothing is kept."""
        self._folder = folder
        self._path: Path | None = None
        self._entries: dict[str, dict[str, dict[str, Any]]] = {}
        for path in _numbered_files(folder) if folder else ():
            self._read(path)
        self._release_reserve = weakref.finalize(self, _reserve(folder) if folder else lambda: None)
        self._failure: OSError | None = None

    def knows(self, episode_key: str) -> bool:
        return episode_key in self._entries

    def find(self, episode_key: str, request_key: str) -> dict[str, Any] | None:
        """A reply from an earlier run."""
        return self._entries.get(episode_key, {}).get(request_key, {}).get("reply")

    def append(self, episode_key: str, request_key: str, reply: Mapping[str, Any], label: Mapping[str, Any]) -> None:
        """`label` holds the digest of the task's `settings`, and the place in words for people.

        Once a write has failed, each reply is still saved, and then `UsageError` stops the run.
        """
        self._write({**label, "episode": episode_key, "request": request_key, "reply": reply})

    def start_afresh(self, episodes: Iterable[tuple[str, str]]) -> None:
        """Recall nothing now. For later runs, void the replies that these episodes got under these settings."""
        if known := [[key, settings] for key, settings in episodes if self.knows(key)]:
            self._write({"forget": known})
        self._entries.clear()

    def _read(self, path: Path) -> None:
        content = path.read_bytes()
        if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):  # An editor saved it again.
            content = content.decode("utf-16", "replace").encode()
        for number, line in enumerate(content.splitlines(keepends=True), start=1):
            try:
                self._replay(json.loads(line), path)
            except (ValueError, KeyError, TypeError, RecursionError):
                if line.endswith((b"\n", b"\r")) and line.strip():
                    logger.warning("%s:%d is damaged. Its request will be asked again.", path, number)

    def _replay(self, entry: dict[str, Any], path: Path) -> None:
        if entry["format_version"] > FORMAT_VERSION:
            raise UsageError(f"{path}: A newer harness wrote this journal. Upgrade, or choose another --output_path.")
        if "forget" in entry:
            for key, settings in entry["forget"]:
                earlier = self._entries.get(key, {})
                self._entries[key] = {request: old for request, old in earlier.items() if old["settings"] != settings}
        else:
            restore_reply(entry["reply"])  # Raises if the line is damaged.
            kept = {"settings": entry["settings"], "reply": entry["reply"]}
            self._entries.setdefault(entry["episode"], {})[entry["request"]] = kept

    def _write(self, entry: Mapping[str, Any]) -> None:
        if self._folder is None:
            return
        line = json_bytes({"format_version": FORMAT_VERSION, **entry}) + b"\n"
        if not self._add(self._folder, line):
            self._release_reserve()
            if not self._add(self._folder, line):
                cure = f"To keep it, save this line as a numbered .jsonl file in {self._folder}"
                logger.error("A reply couldn't be saved. %s:\n%s", cure, json.dumps(json.loads(line)))
        if self._failure:
            raise _unwritable(self._folder, self._failure)

    def _add(self, folder: Path, line: bytes) -> bool:
        try:
            self._path = self._path or _claim_file(folder)
            with self._path.open("ab") as file:
                file.write(line)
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


def _numbered_files(folder: Path) -> list[Path]:
    return sorted((path for path in folder.glob("*.jsonl") if path.stem.isdecimal()), key=lambda path: int(path.stem))


def _claim_file(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    numbers = count(max((int(path.stem) for path in _numbered_files(folder)), default=0) + 1)
    while True:
        path = folder / f"{next(numbers):06d}.jsonl"
        try:
            path.touch(exist_ok=False)
        except FileExistsError:  # Another run was quicker.
            continue
        return path
