"""Every reply, on disk from the moment it arrives.

A journal is a folder of numbered JSON Lines files. Each run appends to a file of its own, so runs can share a folder,
and a line torn by a kill or a full disk is always the last of its file. Nothing is ever rewritten or deleted.
"""

import codecs
import json
import logging
import os
import sys
import tempfile
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from itertools import chain, count
from pathlib import Path
from threading import Lock
from typing import NamedTuple, NotRequired, TypedDict, cast

from harness.api.records import ReplyRecord, RequestPlace
from harness.results.samples import is_reused, restore_reply
from harness.run.episode_ids import JournaledEpisode
from harness.run.reuse import RequestContent, UnhashedReplies, request_hash, was_greedy
from harness.utils.errors import UsageError
from harness.utils.files import json_bytes

FORMAT_VERSION = 1
RESERVE_BYTES = 4 * 2**20
"""Held on the disk during a run. If the disk fills, this is the room for the replies that are already paid for."""

_REPLIES_IN_MEMORY_BYTES = 2**22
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


class _Entry(NamedTuple):
    settings: str
    doc_hash: str | None
    request_hash: str | None
    offset: int
    """It grows with each line that is read."""
    is_copy: bool


class _ReplyFile:
    """Journal lines in a temporary file, so that many replies take little memory."""

    def __init__(self, folder: Path | None = None) -> None:
        beside = str(folder) if folder else None
        self._file = tempfile.SpooledTemporaryFile(_REPLIES_IN_MEMORY_BYTES, dir=beside)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock = Lock()

    def add(self, line: bytes) -> int:
        """Keep a line, and return its offset."""
        with self._lock:
            offset = self._file.seek(0, os.SEEK_END)
            self._file.write(line.rstrip() + b"\n")
        return offset

    def reply_at(self, offset: int) -> ReplyRecord:
        with self._lock:
            self._file.seek(offset)
            reply: ReplyRecord = json.loads(self._file.readline())["reply"]
        return reply


class RecentReplies:
    """What one command has got, or has asked for in batches, so far. Even `--fresh` doesn't ask for these again."""

    def __init__(self) -> None:
        self.requests: set[tuple[str, str]] = set()
        """The episode key and request key of each reply."""
        self.voided: set[tuple[str, str]] = set()
        """The episode key and `settings_key` of each episode whose older replies `--fresh` has voided."""
        self.batches: dict[str, str] = {}
        """The batches that a study submitted ahead and no run has taken over: by name, what the provider calls each."""
        self._file = _ReplyFile()
        self._offsets: dict[str, int] = {}

    def add(self, reply: ReplyRecord) -> None:
        """Keep a reply, if it is deterministic and is no copy."""
        if (hashed := _hash_of(reply)) and not is_reused(reply):
            self._offsets[hashed] = self._file.add(json_bytes({"reply": reply}))

    def find(self, hashed: str) -> ReplyRecord | None:
        """The reply with this `request_hash`, if any."""
        return self._file.reply_at(self._offsets[hashed]) if hashed in self._offsets else None


class Journal:
    """The replies of earlier runs, and the file that this run adds its own to. Threads may share one."""

    def __init__(self, folder: Path | None, recent: RecentReplies | None = None, *, read_only: bool = False) -> None:
        """With no folder, nothing is kept. The runs of a study share `recent`."""
        self.folder = folder
        self._writer = JournalWriter(folder) if folder and not read_only else None
        self._entries: dict[str, dict[str, _Entry]] = {}
        self._episode_ids: dict[str, dict[str, int]] = defaultdict(dict)
        """By task, then by episode key."""
        self.recent = recent or RecentReplies()
        self._by_hash: dict[str, tuple[str, str]] = {}
        """The episode key and request key of the newest reply with each `request_hash`."""
        self._copies: dict[str, list[tuple[str, str]]] = defaultdict(list)
        """By `request_hash`, the episode key and request key of each copy of a reply."""
        self._voided_at: dict[tuple[str, str], int] = {}
        """By episode key and `settings_key`, the offset of the last reply before `--fresh` voided that episode."""
        self._last_offset = -1
        self._unhashed = UnhashedReplies(folder.parent if folder else None)
        # Earlier replies wait in a copy, which stays as it is whatever is done to the journal meanwhile.
        self._copy = _ReplyFile(None if read_only else folder)
        for path in numbered_files(folder) if folder else ():
            self._read(path)

    def knows(self, episode_key: str) -> bool:
        """Whether an earlier run got any reply in this episode."""
        return episode_key in self._entries

    @property
    def is_empty(self) -> bool:
        return not self._entries

    def episode_ids(self, task: str) -> set[int]:
        """The episodes of a task that have replies, from any model and seed."""
        return set(self._episode_ids[task].values())

    def episodes(
        self, task: str, keys: Callable[[int], Iterable[str]], pending: Iterable[JournalPlace] = ()
    ) -> list[JournaledEpisode]:
        """What earlier runs asked in `task`. `keys` gives the keys that an episode id has for this model and seed.

        `pending` are the requests of batches that haven't been collected.
        """
        requests: dict[tuple[int, str | None], set[str]] = defaultdict(set)
        for place in pending:
            label = place["label"]
            if label["task"] == task and place["episode"] in keys(number := label.get("episode_id", label["doc_id"])):
                requests[number, label["doc_hash"]].add(place["request"])
        for key, episode_id in self._episode_ids[task].items():
            if key in keys(episode_id):
                for request, found in self._entries.get(key, {}).items():
                    requests[episode_id, found.doc_hash].add(request)
        return [JournaledEpisode(*episode, frozenset(asked)) for episode, asked in requests.items()]

    def find(self, episode_key: str, request_key: str) -> ReplyRecord | None:
        """The reply that an earlier run got, if any."""
        found = self._entries.get(episode_key, {}).get(request_key)
        return None if found is None else self._copy.reply_at(found.offset)

    def find_identical(self, content: RequestContent, episode_key: str, label: RequestLabel) -> ReplyRecord | None:
        """The deterministic reply to the same request, from any seed, episode or step, of this run or another.

        An episode that `--fresh` has voided takes none that is older, so a stopped run goes on as it began.
        """
        if reply := self.recent.find(hashed := request_hash(content)):
            return reply
        newest = [self._by_hash[hashed]] if hashed in self._by_hash else []
        voided_at = self._voided_at.get((episode_key, label["settings"]), -1)
        for key, request in chain(newest, self._unhashed.find(content, label["task"], _place_of(label))):
            found = self._entries.get(key, {}).get(request)
            reply = self._copy.reply_at(found.offset) if found and found.offset > voided_at else None
            # A sampled reply may have taken the place of the one that was indexed.
            if reply and was_greedy(reply["details"]):
                return reply
        return None

    def append(self, episode_key: str, request_key: str, reply: ReplyRecord, label: RequestLabel) -> None:
        """Save a reply. Once a write has failed, each reply is still saved, and then `UsageError` stops the run."""
        self._write({**label, "episode": episode_key, "request": request_key, "reply": reply})
        self.recent.requests.add((episode_key, request_key))
        self.recent.add(reply)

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
        earlier, self._entries = self._entries, {}
        for key, request in self.recent.requests:
            if entry := earlier.get(key, {}).get(request):
                self._entries.setdefault(key, {})[request] = entry

    def _read(self, path: Path) -> None:
        for number, line in enumerate(_lines(path), start=1):
            try:
                self._replay(line, path)
            except (ValueError, KeyError, TypeError, RecursionError):
                if line.endswith((b"\n", b"\r")) and line.strip():
                    logger.warning("%s:%d is damaged. Its request will be asked again.", path, number)

    def _replay(self, line: bytes, path: Path) -> None:
        entry = json.loads(line)
        if entry["format_version"] > FORMAT_VERSION:
            raise UsageError(f"{path}: A newer harness wrote this journal. Upgrade, or choose another --output_path.")
        if "forget" in entry:
            for key, settings in entry["forget"]:
                self._void(key, settings)
        else:
            restore_reply(entry["reply"])  # Raises if the line is damaged.
            doc_hash = sys.intern(entry["doc_hash"]) if "doc_hash" in entry else None
            hashed = _hash_of(entry["reply"])
            self._last_offset = offset = self._copy.add(line)
            indexed = _Entry(sys.intern(entry["settings"]), doc_hash, hashed, offset, is_reused(entry["reply"]))
            if "task" in entry:
                episode_id = int(entry.get("episode_id", entry["doc_id"]))
                self._episode_ids[entry["task"]][entry["episode"]] = episode_id
                if not hashed and was_greedy(entry["reply"]["details"]) and entry.keys() >= set(_PLACE_KEYS):
                    self._unhashed.add(entry["episode"], entry["request"], entry["task"], episode_id, _place_of(entry))
            if hashed and indexed.is_copy:
                self._copies[hashed].append((entry["episode"], entry["request"]))
            # A copy is no newer than its reply. It is only needed to find one that has no hash.
            if hashed and not (indexed.is_copy and hashed in self._by_hash):
                self._by_hash[hashed] = entry["episode"], entry["request"]
            self._entries.setdefault(entry["episode"], {})[entry["request"]] = indexed

    def _void(self, episode_key: str, settings: str) -> None:
        """Drop an episode's replies, and their copies in other episodes."""
        self._voided_at[episode_key, settings] = self._last_offset
        entries = self._entries.get(episode_key, {})
        voided = [entries.pop(request) for request, old in list(entries.items()) if old.settings == settings]
        for hashed in (old.request_hash for old in voided if old.request_hash and not old.is_copy):
            for key, request in self._copies.pop(hashed, ()):
                if (found := self._entries[key].get(request)) and found.is_copy:
                    del self._entries[key][request]

    def _write(self, entry: Mapping[str, object]) -> None:
        if self._writer:
            self._writer.write(json_bytes({"format_version": FORMAT_VERSION, **entry}) + b"\n")


def _place_of(label: Mapping[str, object]) -> RequestPlace:
    return cast("RequestPlace", {key: label[key] for key in _PLACE_KEYS})


def _hash_of(reply: ReplyRecord) -> str | None:
    details = reply["details"]
    return str(details["request_hash"]) if "request_hash" in details else None


def _lines(path: Path) -> Iterator[bytes]:
    """The lines of a file, with their ends. An editor may have saved it with other line ends, or as UTF-16."""
    with path.open("rb") as file:
        is_utf16 = file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    stored, given = ("utf-16", "utf-8") if is_utf16 else ("latin-1", "latin-1")  # Latin-1 passes any bytes through.
    with path.open(encoding=stored, errors="replace", newline="") as text:
        yield from (line.encode(given) for line in text)


class DiskError(UsageError, OSError):
    """The journal can't be written. It is also an `OSError`, which is what a caller expects of a full disk."""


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
