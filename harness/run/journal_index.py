"""Looking up a journal's replies. They wait in temporary SQLite databases, so memory doesn't grow with their number."""

import json
import sqlite3
import weakref
from collections.abc import Iterable, Iterator
from itertools import groupby
from threading import Lock
from typing import Any, NamedTuple

from harness.api.records import ReplyRecord
from harness.results.samples import is_reused
from harness.utils.errors import DiskError
from harness.utils.files import json_bytes

_RECENT_SCHEMA = """
    CREATE TABLE replies (episode, request, request_hash, reply);
    CREATE INDEX by_hash ON replies (request_hash);
"""
_JOURNAL_SCHEMA = """
    CREATE TABLE replies (
        position INTEGER PRIMARY KEY, is_recent, episode, request, task, episode_id, settings, doc_hash, request_hash,
        is_copy, line, UNIQUE (episode, request)
    );
    CREATE INDEX copies ON replies (request_hash) WHERE is_copy;
    CREATE TABLE newest (request_hash PRIMARY KEY, episode, request) WITHOUT ROWID;
    CREATE TABLE voided (episode, settings, position, PRIMARY KEY (episode, settings)) WITHOUT ROWID;
"""


class _Database:
    """A database that threads may share. Beyond a cache of 2 MB, SQLite keeps it in a file that has no name."""

    def __init__(self, schema: str) -> None:
        self._connection = sqlite3.connect("", isolation_level=None, check_same_thread=False)
        # Not at exit: a worker thread may still be in a statement, and closing would then crash Python.
        weakref.finalize(self, self._connection.close).atexit = False
        self._connection.executescript(f"PRAGMA journal_mode = MEMORY; {schema}")
        self._lock = Lock()

    def run(self, sql: str, *values: object) -> Any:
        """Run a statement, and return its first row or None."""
        return next(self.rows(sql, *values), None)

    def rows(self, sql: str, *values: object) -> Iterator[Any]:
        try:
            with self._lock:
                cursor = self._connection.execute(sql, values)
                row = cursor.fetchone()
            while row:
                yield row
                with self._lock:
                    row = cursor.fetchone()
        except (sqlite3.ProgrammingError, sqlite3.IntegrityError) as error:  # A damaged line has a list for a key, say.
            raise TypeError(error) from error
        except sqlite3.OperationalError as error:
            raise DiskError(
                f"Can't keep the journal's index in a temporary file: {error}. Set TMPDIR to a folder that has room. "
                "Finished work is kept: the same command resumes from here."
            ) from error


class RecentReplies:
    """What one command has got, or has asked for in batches, so far. Even `--fresh` doesn't ask for these again."""

    def __init__(self) -> None:
        self.voided: set[tuple[str, str]] = set()
        """The episode key and `settings_key` of each episode whose older replies `--fresh` has voided."""
        self.batches: dict[str, str] = {}
        """The batches that a study submitted ahead and no run has taken over: by name, what the provider calls each."""
        self._database = _Database(_RECENT_SCHEMA)

    def add(self, episode_key: str, request_key: str, reply: ReplyRecord) -> None:
        """Note that a request has a reply. Keep the reply too, if it is deterministic and is no copy."""
        hashed = None if is_reused(reply) else hash_of(reply)
        row = episode_key, request_key, hashed, hashed and json_bytes(reply)
        self._database.run("INSERT INTO replies VALUES (?, ?, ?, ?)", *row)

    def find(self, hashed: str) -> ReplyRecord | None:
        """The newest reply with this `request_hash`, if any."""
        row = self._database.run("SELECT reply FROM replies WHERE request_hash = ? ORDER BY rowid DESC LIMIT 1", hashed)
        return json.loads(row[0]) if row else None

    def requests(self) -> Iterator[tuple[str, str]]:
        """The episode key and request key of each reply."""
        return self._database.rows("SELECT episode, request FROM replies")


class IndexedLine(NamedTuple):
    """A journal's line, with the values that it is looked up by."""

    episode: str
    request: str
    task: str | None
    episode_id: int | None
    settings: str
    doc_hash: str | None
    request_hash: str | None
    is_copy: bool
    line: bytes


class JournalIndex:
    """The newest reply to each request. It is a copy, which stays as it is whatever is done to the journal."""

    def __init__(self) -> None:
        self.is_empty = True
        self._position = 0
        self._database = _Database(_JOURNAL_SCHEMA)

    def add(self, line: IndexedLine) -> None:
        """Index the journal's next line."""
        self._position += 1
        self._database.run("REPLACE INTO replies VALUES (?, 0, ?, ?, ?, ?, ?, ?, ?, ?, ?)", self._position, *line)
        self.is_empty = False
        if line.request_hash:
            # A copy is no newer than its reply. It is only needed to find one that has no hash.
            insert = "INSERT OR IGNORE" if line.is_copy else "REPLACE"
            self._database.run(f"{insert} INTO newest VALUES (?, ?, ?)", line.request_hash, line.episode, line.request)

    def void(self, episode_key: str, settings: str) -> None:
        """Drop an episode's replies, and their copies in other episodes."""
        own = "FROM replies WHERE episode = ? AND settings = ?"
        copies = f"FROM replies WHERE is_copy AND request_hash IN (SELECT request_hash {own} AND NOT is_copy)"
        self._database.run("REPLACE INTO voided VALUES (?, ?, ?)", episode_key, settings, self._position)
        self._database.run(f"DELETE {copies}", episode_key, settings)
        self._database.run(f"DELETE {own}", episode_key, settings)

    def keep_only(self, requests: Iterable[tuple[str, str]]) -> None:
        """Drop all replies but those with these episode keys and request keys."""
        for keys in requests:
            self._database.run("UPDATE replies SET is_recent = 1 WHERE episode = ? AND request = ?", *keys)
        self._database.run("DELETE FROM replies WHERE NOT is_recent")
        self.is_empty = not self._database.run("SELECT 1 FROM replies LIMIT 1")

    def knows(self, episode_key: str) -> bool:
        """Whether this episode has any reply."""
        return bool(self._first("SELECT 1 FROM replies WHERE episode = ? LIMIT 1", episode_key))

    def find(self, episode_key: str, request_key: str, after: int = 0) -> ReplyRecord | None:
        """The reply to a request, if its line comes `after` that position."""
        sql = "SELECT line FROM replies WHERE episode = ? AND request = ? AND position > ?"
        row = self._first(sql, episode_key, request_key, after)
        return json.loads(row[0])["reply"] if row else None

    def newest(self, hashed: str) -> list[tuple[str, str]]:
        """The episode key and request key of the newest reply with this `request_hash`, or nothing."""
        row = self._first("SELECT episode, request FROM newest WHERE request_hash = ?", hashed)
        return [row] if row else []

    def voided_at(self, episode_key: str, settings: str) -> int:
        """The position of the last line before `--fresh` voided this episode, or 0."""
        row = self._first("SELECT position FROM voided WHERE episode = ? AND settings = ?", episode_key, settings)
        return row[0] if row else 0

    def episodes(self, task: str) -> Iterator[tuple[str, int, str | None, frozenset[str]]]:
        """The key, the id, the document's digest and the request keys of each episode of a task."""
        sql = "SELECT episode, episode_id, doc_hash, request FROM replies WHERE task = ? ORDER BY episode, doc_hash"
        for (key, episode_id, doc_hash), rows in groupby(self._database.rows(sql, task), lambda row: row[:3]):
            yield key, episode_id, doc_hash, frozenset(row[3] for row in rows)

    def _first(self, sql: str, *values: object) -> Any:
        return None if self.is_empty else self._database.run(sql, *values)


def hash_of(reply: ReplyRecord) -> str | None:
    """A reply's `request_hash`, if it is deterministic."""
    details = reply["details"]
    return str(details["request_hash"]) if "request_hash" in details else None
