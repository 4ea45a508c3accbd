"""Every reply, on disk from the moment it arrives.

A journal is a folder of numbered JSON Lines files. Each run appends to a file of its own, so runs can share a folder,
and a line torn by a kill is always the last of its file. Nothing is ever rewritten or deleted.
"""

import json
import logging
import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import Any

from harness.api.errors import UsageError
from harness.api.messages import Reply, Usage
from harness.media.files import json_bytes

FORMAT_VERSION = 1

logger = logging.getLogger(__name__)


class Journal:
    def __init__(self, folder: Path | None) -> None:
        """With no folder, nothing is kept."""
        self._folder = folder
        self._path: Path | None = None
        self._replies: dict[str, dict[str, Reply]] = {}
        for path in _numbered_files(folder) if folder else ():
            self._read(path)

    def find(self, episode_key: str, request_key: str) -> Reply | None:
        """A reply from an earlier run."""
        return self._replies.get(episode_key, {}).get(request_key)

    def append(self, episode_key: str, request_key: str, reply: Reply, label: Mapping[str, Any]) -> None:
        """`label` is for people who read the file."""
        self._write({**label, "episode": episode_key, "request": request_key, "reply": asdict(reply)})

    def forget(self, episode_keys: Iterable[str]) -> None:
        """Void the earlier replies of these episodes."""
        if forgotten := [key for key in episode_keys if self._replies.pop(key, None)]:
            self._write({"forget": forgotten})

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
            for key in entry["forget"]:
                self._replies.pop(key, None)
        else:
            usage = entry["reply"]["usage"]
            reply = Reply(**{**entry["reply"], "usage": usage and Usage(**usage)})
            self._replies.setdefault(entry["episode"], {})[entry["request"]] = reply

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
