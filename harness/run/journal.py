"""Every reply, on disk from the moment it arrives.

A journal is a folder of numbered JSON Lines files. Each run appends to a file of its own, so runs can share a folder,
and a line torn by a kill is always the last of its file. Nothing is ever rewritten or deleted.
"""

import json
import logging
import os
from collections.abc import Iterable, Mapping
from itertools import count
from pathlib import Path
from typing import Any

from harness.api.errors import UsageError
from harness.media.files import json_bytes
from harness.run.records import restore_reply

FORMAT_VERSION = 1

logger = logging.getLogger(__name__)


class Journal:
    def __init__(self, folder: Path | None) -> None:
        """With no folder, nothing is kept."""
        self._folder = folder
        self._path: Path | None = None
        self._entries: dict[str, dict[str, dict[str, Any]]] = {}
        for path in _numbered_files(folder) if folder else ():
            self._read(path)

    def knows(self, episode_key: str) -> bool:
        return episode_key in self._entries

    def find(self, episode_key: str, request_key: str) -> dict[str, Any] | None:
        """A reply from an earlier run."""
        return self._entries.get(episode_key, {}).get(request_key, {}).get("reply")

    def append(self, episode_key: str, request_key: str, reply: Mapping[str, Any], label: Mapping[str, Any]) -> None:
        """`label` holds the digest of the task's `settings`, and the place in words for people."""
        self._write({**label, "episode": episode_key, "request": request_key, "reply": reply})

    def start_afresh(self, episodes: Iterable[tuple[str, str]]) -> None:
        """Recall nothing now. For later runs, void the replies that these episodes got under these settings."""
        if known := [[key, settings] for key, settings in episodes if self.knows(key)]:
            self._write({"forget": known})
        self._entries.clear()

    def _read(self, path: Path) -> None:
        with path.open("rb") as file:
            for number, line in enumerate(file, start=1):
                try:
                    self._replay(json.loads(line), path)
                except (ValueError, KeyError, TypeError):
                    if line.endswith(b"\n") and line.strip():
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
        self._path = self._path or _claim_file(self._folder)
        with self._path.open("ab") as file:
            file.write(json_bytes({"format_version": FORMAT_VERSION, **entry}) + b"\n")
            file.flush()
            os.fsync(file.fileno())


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
