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
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from itertools import chain, count
from pathlib import Path
from threading import Lock
from typing import NotRequired, TypedDict, cast

from harness.api.records import ReplyRecord, RequestPlace
from harness.results.samples import is_reused, restore_reply
from harness.run.episode_ids import JournaledEpisode
from harness.run.journal_index import IndexedLine, JournalIndex, RecentReplies, hash_of
from harness.run.reuse import RequestContent, UnhashedReplies, request_hash, was_greedy
from harness.utils.errors import DiskError, UsageError
from harness.utils.files import json_bytes

FORMAT_VERSION = 1
RESERVE_BYTES = 4 * 2**20
"""Held on the disk during a run. If the disk fills, this is the room for the replies that are already paid for."""

_PLACE_KEYS = tuple(RequestPlace.__annotations__)

logger = logging.getLogger(__name__)


class RequestLabel(RequestPlace):
    """What a journal's line says of a request, beside its keys and its reply."""

    task: str
    doc_id: int
    episode_id: NotRequired[int]
    doc_hash: str
    settings: str
    """The task's `settings_key`."""


class JournalPlace(TypedDict):
    """Where a request's reply goes in the journal."""

    episode: str
    request: str
    request_hash: str | None
    label: RequestLabel


class Journal:
    """The replies of earlier runs, and the file that this run adds its own to. Threads may share one."""

    def __init__(self, folder: Path | None, recent: RecentReplies | None = None, *, read_only: bool = False) -> None:
        """With no folder, nothing is kept. The runs of a study share `recent`."""
        self.folder = folder
        self._writer = JournalWriter(folder) if folder and not read_only else None
        self.recent = recent or RecentReplies()
        self._index = JournalIndex()
        self._unhashed = UnhashedReplies(folder.parent if folder else None)
        for path in numbered_files(folder) if folder else ():
            self._read(path)

    def knows(self, episode_key: str) -> bool:
        """Whether an earlier run got any reply in this episode."""
        return self._index.knows(episode_key)

    @property
    def is_empty(self) -> bool:
        return self._index.is_empty

    def episode_ids(self, task: str) -> set[int]:
        """The episodes of a task that have replies, from any model and seed."""
        return {episode_id for _, episode_id, _, _ in self._index.episodes(task)}

    def episodes(
        self, task: str, keys: Callable[[int], Iterable[str]], pending: Iterable[JournalPlace] = ()
    ) -> Iterator[JournaledEpisode]:
        """What earlier runs asked in `task`. `keys` gives the keys that an episode id has for this model and seed.

        `pending` are the requests of batches that haven't been collected.
        """
        for place in pending:
            label = place["label"]
            if label["task"] == task and place["episode"] in keys(number := label.get("episode_id", label["doc_id"])):
                yield JournaledEpisode(number, label["doc_hash"], frozenset([place["request"]]))
        for key, episode_id, doc_hash, requests in self._index.episodes(task):
            if key in keys(episode_id):
                yield JournaledEpisode(episode_id, doc_hash, requests)

    def find(self, episode_key: str, request_key: str) -> ReplyRecord | None:
        """The reply that an earlier run got, if any."""
        return self._index.find(episode_key, request_key)

    def find_identical(self, content: RequestContent, episode_key: str, label: RequestLabel) -> ReplyRecord | None:
        """The deterministic reply to the same request, from any seed, episode or step, of this run or another.

        An episode that `--fresh` has voided takes none that is older, so a stopped run goes on as it began.
        """
        if reply := self.recent.find(hashed := request_hash(content)):
            return reply
        unhashed = self._unhashed.find(content, label["task"], _place_of(label))
        for keys in chain(self._index.newest(hashed), unhashed):
            reply = self._index.find(*keys, after=self._index.voided_at(episode_key, label["settings"]))
            # A sampled reply may have taken the place of the one that was indexed.
            if reply and was_greedy(reply["details"]):
                return reply
        return None

    def append(self, episode_key: str, request_key: str, reply: ReplyRecord, label: RequestLabel) -> None:
        """Save a reply. Once a write has failed, each reply is still saved, and then `UsageError` stops the run."""
        self._write({**label, "episode": episode_key, "request": request_key, "reply": reply})
        self.recent.add(episode_key, request_key, reply)

    def suppose(self, episode_key: str, request_key: str, reply: ReplyRecord, label: RequestLabel) -> None:
        """For a dry run: take a reply that is still to come as journaled. Nothing is written."""
        if self.find(episode_key, request_key) is None:
            entry = {**label, "episode": episode_key, "request": request_key, "reply": reply}
            self._replay(json_bytes({"format_version": FORMAT_VERSION, **entry}), Path())

    def start_afresh(self, episodes: Iterable[tuple[str, str]]) -> None:
        """Recall only this command's replies. For later runs, void the others of these episodes and settings."""
        unvoided = [episode for episode in episodes if episode not in self.recent.voided]
        if unvoided and not self.is_empty:
            self._write({"forget": unvoided})
        self.recent.voided.update(unvoided)
        self._index.keep_only(self.recent.requests())

    def _read(self, path: Path) -> None:
        for number, line in enumerate(_lines(path), start=1):
            try:
                self._replay(line, path)
            except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
                if line.endswith((b"\n", b"\r")) and line.strip():
                    logger.warning("%s:%d is damaged. Its request will be asked again.", path, number)

    def _replay(self, line: bytes, path: Path) -> None:
        entry = json.loads(line)
        if entry["format_version"] > FORMAT_VERSION:
            raise UsageError(f"{path}: A newer harness wrote this journal. Upgrade, or choose another --output_path.")
        if "forget" in entry:
            for key, settings in entry["forget"]:
                self._index.void(key, settings)
            return
        reply, task = entry["reply"], entry.get("task")
        restore_reply(reply)  # Raises if the line is damaged.
        hashed, episode_id = hash_of(reply), None if task is None else int(entry.get("episode_id", entry["doc_id"]))
        self._index.add(
            IndexedLine(
                episode=entry["episode"],
                request=entry["request"],
                task=task,
                episode_id=episode_id,
                settings=entry["settings"],
                doc_hash=entry.get("doc_hash"),
                request_hash=hashed,
                is_copy=is_reused(reply),
                line=line,
            )
        )
        if episode_id is not None and not hashed and was_greedy(reply["details"]) and entry.keys() >= set(_PLACE_KEYS):
            self._unhashed.add(entry["episode"], entry["request"], task, episode_id, _place_of(entry))

    def _write(self, entry: Mapping[str, object]) -> None:
        if self._writer:
            self._writer.write(json_bytes({"format_version": FORMAT_VERSION, **entry}) + b"\n")


def _place_of(label: Mapping[str, object]) -> RequestPlace:
    return cast("RequestPlace", {key: label[key] for key in _PLACE_KEYS})


def _lines(path: Path) -> Iterator[bytes]:
    """The lines of a file, with their ends. An editor may have saved it with other line ends, or as UTF-16."""
    with path.open("rb") as file:
        is_utf16 = file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    stored, given = ("utf-16", "utf-8") if is_utf16 else ("latin-1", "latin-1")  # Latin-1 passes any bytes through.
    with path.open(encoding=stored, errors="replace", newline="") as text:
        yield from (line.encode(given) for line in text)


class JournalWriter:
    """Appends lines so that neither a kill nor a full disk loses one.

    The lines that arrive during one `fsync` share the next, so a slow disk doesn't limit the replies per second.
    """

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
                hint = f"To keep it, save this line as a numbered .jsonl file in {self._folder}"
                logger.error("A reply couldn't be saved. %s:\n%s", hint, json.dumps(json.loads(line)))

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
    """Hold room on the disk, and return a function that frees it. The file has no name, so it is never left behind."""
    try:
        with ExitStack() as held:
            nearest = next(path for path in (folder, *folder.parents) if path.exists())
            file = held.enter_context(tempfile.TemporaryFile(dir=nearest))
            file.write(bytes(RESERVE_BYTES))
            file.flush()
            return held.pop_all().close
    except OSError as error:
        raise _unwritable(folder, error) from error


def _unwritable(folder: Path, error: OSError) -> DiskError:
    return DiskError(
        f"Can't write to {folder}: {error.strerror}. Make room, or move the results to another --output_path. "
        "Finished work is kept: the same command resumes from here."
    )


def numbered_files(folder: Path) -> list[Path]:
    """The files of a journal, oldest first."""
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
