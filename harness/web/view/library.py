"""The runs under a folder, with an index of their samples. Each file is read once, and again only if it changes."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Lock
from typing import BinaryIO, NamedTuple

from harness.api.environment import Scale
from harness.api.records import Results, SampleRecord, TaskSummary
from harness.config.node import Place
from harness.results import sample_buffer
from harness.results.judges import went_to_judge
from harness.results.leaderboard import LeaderboardEntry, labelled, leaderboard_entry
from harness.results.samples import is_reused
from harness.results.saved import (
    THRESHOLD_FILE,
    TOURNAMENT_FILE,
    SavedRun,
    ScoredDocument,
    first_measure,
    is_unfinished,
    parse_sample,
    saved_files,
)
from harness.scoring.macro import mean_of
from harness.scoring.summary import FAULTS
from harness.utils.errors import UsageError
from harness.utils.hashing import digest
from harness.web.view.ratings import SavedTournament
from harness.web.view.thresholds import SavedSearch

_FileStamp = tuple[Path, int, int]
"""A file, with its size and the time of its last change."""


class IndexEntry(NamedTuple):
    """The little that lists and comparisons need of a sample. Every sample's entry is kept in memory."""

    doc_id: int
    has_failed: bool
    scored: ScoredDocument | None
    """None if it failed, or if the task's own code gave it no number."""
    scale: Scale
    chance: float | None
    requests: int
    """How many went to the model under test."""
    faults: tuple[str, ...]
    cost: float | None
    is_judged: bool

    @classmethod
    def of(cls, sample: SampleRecord, results: Results, task: str) -> "IndexEntry":
        """The entry of a sample of this task."""
        config = results["configs"][task]
        own = [request for request in sample["requests"] if not went_to_judge(request, config)]
        replies = [request["reply"] for request in own if request["reply"]]
        usages = [reply["usage"] for reply in replies if not is_reused(reply)]
        costs = [usage["cost"] for usage in usages if usage and usage["cost"] is not None]
        verdicts = [request["verdict"] for request in sample["requests"] if "model" not in request]
        return cls(
            doc_id=sample["doc_id"],
            has_failed=sample["error"] is not None,
            scored=ScoredDocument.of(sample, results, task),
            scale=sample.get("scales", {}).get(first_measure(results, task)[0], "fraction"),
            chance=sample["chance"],
            requests=len(verdicts),
            faults=tuple(verdict for verdict in verdicts if verdict and verdict in FAULTS),
            cost=sum(costs) if costs else None,
            is_judged=len(own) < len(sample["requests"]),
        )

    @property
    def score(self) -> float | None:
        """The sample's value of the task's first metric, if it has one."""
        return self.scored.score if self.scored else None


@dataclass(frozen=True)
class IndexedRun(SavedRun):
    """A run, saved or under way, whose samples are read by their offsets."""

    _indexes: dict[Path, "_SampleIndex"] = field(default_factory=dict)

    @property
    def is_running(self) -> bool:
        return is_unfinished(self.path)

    def samples_path(self, task: str) -> Path:
        return self.path.with_name(sample_buffer.LINES) if self.is_running else super().samples_path(task)

    def entries(self, task: str) -> list[IndexEntry]:
        """The entry of each of a task's documents, in their order."""
        return self._index(task).entries(task)

    def samples(self, task: str, doc_id: int) -> list[SampleRecord]:
        """A document's sample for each filter. That of the task's score is first."""
        return self._index(task).samples(task, doc_id)

    def check_complete(self, task: str) -> None:
        """Raise `UsageError` if the task's samples file lacks samples, or has damaged ones."""
        if not self.is_running:
            entries = self.entries(task)
            failed = sum(entry.has_failed for entry in entries)
            self.check_counts(task, len(entries) - failed, failed)

    def each_episode(self, task: str, pipeline: str) -> Iterator[SampleRecord]:
        """It reads line by line, so that a large file takes no memory."""
        has_failed: Counter[bool] = Counter()
        with _open_samples(path := self.samples_path(task)) as file:
            for line in filter(bytes.strip, file):
                if (sample := parse_sample(line, Place(path)))["filter"] == pipeline:
                    has_failed[sample["error"] is not None] += 1
                    yield sample
        self.check_counts(task, has_failed[False], has_failed[True])

    def scored_documents(self, task: str) -> dict[int, ScoredDocument]:
        self.check_complete(task)
        return {entry.doc_id: entry.scored for entry in self.entries(task) if entry.scored}

    def results_so_far(self) -> Results:
        """The results of a run under way, from the samples that it has finished. Groups get counts, but no score."""
        summary, usage = dict(self.results["summary"]), {}
        for task in self.tasks:
            entries = self.entries(task)
            summary[task] = _with_counts(_with_score(summary[task], entries, self.is_mean(task)), entries)
            costs = [entry.cost for entry in entries if entry.cost is not None]
            usage[task] = self.results["usage"][task].copy()
            usage[task]["cost"] = sum(costs) if costs else None
        for group in self.results["group_subtasks"]:
            entries = [entry for task in self.tasks_below(group) for entry in self.entries(task)]
            summary[group] = _with_counts(summary[group], entries)
        return {**self.results, "summary": summary, "usage": usage}

    def _index(self, task: str) -> "_SampleIndex":
        if task not in self.tasks:
            raise UsageError(f"This run has no task {task}.")
        if (path := self.samples_path(task)) not in self._indexes:
            tasks = self.tasks if self.is_running else [task]
            self._indexes.setdefault(path, _SampleIndex(path, self.results, tasks, self.is_running))
        return self._indexes[path]


@dataclass(frozen=True, eq=False)
class RunListing:
    """The runs that a folder holds at one moment."""

    folder: Path
    """Absolute."""
    entries: Sequence[LeaderboardEntry]
    """The newest first."""
    tournaments: Sequence[SavedTournament]
    searches: Sequence[SavedSearch]
    unranked: Mapping[Path, LeaderboardEntry]
    """By file, the runs of the tournaments and searches. Their samples can be read, but they are on no leaderboard."""
    problems: Sequence[str]
    """Why each unreadable file was left out."""

    def former_ids(self, entry: LeaderboardEntry) -> list[str]:
        """The ids in bookmarks from earlier releases, which depended on the served folder. This folder's is first."""
        path = self.folder / entry.folder
        places = dict.fromkeys([entry.folder, *map(path.relative_to, (path, *path.parents))])
        return [digest(place.as_posix(), entry.results["date"])[:12] for place in places]


class _OpenRun(NamedTuple):
    run: IndexedRun
    entry: LeaderboardEntry


_Opened = _OpenRun | SavedSearch | SavedTournament | str
"""A file's content, or else why it can't be read."""


class Library:
    """The runs under a folder. The server's threads share it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._opened: dict[_FileStamp, _Opened] = {}
        self._by_id: dict[str, IndexedRun] = {}
        self._latest: tuple[object, RunListing] | None = None
        self._lock = Lock()

    def find_runs(self) -> RunListing:
        """The runs that are there now. It returns the same object until a file changes."""
        with self._lock:
            stamps = list(filter(None, map(_stamp, saved_files(self.folder))))
            state = stamps, [_stamp(path.with_name(sample_buffer.LINES)) for path, *_ in stamps if is_unfinished(path)]
            if self._latest is None or self._latest[0] != state:
                files = {stamp: self._read(stamp) for stamp in stamps}
                named = (one.runs for one in files.values() if isinstance(one, SavedSearch | SavedTournament))
                # A tournament's runs lie beside its own folder, which may be the served one.
                inside = (path for paths in named for path in paths if path and path.is_relative_to(self.folder))
                below = filter(None, map(_stamp, inside))
                unranked = {stamp: files.get(stamp) or self._read(stamp) for stamp in below}
                self._opened = files | unranked
                self._latest = state, self._list_runs(list(files.values()), list(unranked.values()))
            return self._latest[1]

    def run(self, run_id: str) -> IndexedRun:
        """The run with this `LeaderboardEntry.id` or former id. Raises `UsageError` if it is gone."""
        if run_id not in self._by_id or not self._by_id[run_id].path.exists():
            self.find_runs()
        if (run := self._by_id.get(run_id)) is None:
            raise UsageError("This run is no longer in the folder. If it was stopped, the same command resumes it.")
        return run

    def _list_runs(self, files: Sequence[_Opened], unranked: Sequence[_Opened]) -> RunListing:
        # For a moment a run is both under way and saved. The saved results are found last, so they win.
        found = {(opened.entry.folder, opened.entry.id): opened for opened in files if isinstance(opened, _OpenRun)}
        by_id: dict[str, IndexedRun] = {}
        entries = []
        for run, first in found.values():
            entry = replace(first, is_copy=first.id in by_id)
            by_id[entry.id] = run
            with suppress(UsageError):  # It has just ended, and the next listing will have its results.
                entries.append(replace(entry, results=run.results_so_far()) if run.is_running else entry)
        apart = [opened for opened in unranked if isinstance(opened, _OpenRun)]
        listing = RunListing(
            folder=self.folder.resolve(),
            entries=labelled(sorted(entries, key=lambda entry: -entry.results["date"])),
            tournaments=[opened for opened in files if isinstance(opened, SavedTournament)],
            searches=[opened for opened in files if isinstance(opened, SavedSearch)],
            unranked={run.path: entry for run, entry in apart},
            problems=list(dict.fromkeys(opened for opened in (*files, *unranked) if isinstance(opened, str))),
        )
        former = {old: by_id[entry.id] for entry in entries for old in listing.former_ids(entry)}
        self._by_id = former | {entry.id: run for run, entry in apart} | by_id
        return listing

    def _read(self, stamp: _FileStamp) -> _Opened:
        return self._opened.get(stamp) or self._open(stamp[0])

    def _open(self, path: Path) -> _Opened:
        try:
            if path.name == THRESHOLD_FILE:
                return SavedSearch.open(path)
            if path.name == TOURNAMENT_FILE:
                return SavedTournament.open(path)
            run = IndexedRun(path, SavedRun.open(path).results)
            return _OpenRun(run, leaderboard_entry(run, self.folder))
        except UsageError as error:
            return str(error)


class _SampleIndex:
    """Where each sample lies in a task's samples file, or in the growing buffer that a run keeps for all its tasks."""

    def __init__(self, path: Path, results: Results, tasks: Sequence[str], is_buffer: bool) -> None:
        self._path = path
        self._results = results
        self._filters = {task: first_measure(results, task)[1] for task in tasks}
        """The filter of each task's score."""
        self._is_buffer = is_buffer
        self._lock = Lock()
        self._stamp: tuple[int, ...] = ()
        self._clear()

    def entries(self, task: str) -> list[IndexEntry]:
        with self._lock, _open_samples(self._path) as file:
            self._catch_up(file)
            if task not in self._sorted:
                self._sorted[task] = sorted(self._entries[task].values(), key=lambda entry: entry.doc_id)
            return self._sorted[task]

    def samples(self, task: str, doc_id: int) -> list[SampleRecord]:
        with self._lock, _open_samples(self._path) as file:
            self._catch_up(file)
            if doc_id not in self._entries[task]:
                raise UsageError(f"This run has no document {doc_id} of {task}.")
            samples = []
            for offset in self._offsets[task, doc_id]:
                file.seek(offset)
                samples.append(self._parse(file.readline())[1])
            return sorted(samples, key=lambda sample: sample["filter"] != self._filters[task])

    def _clear(self) -> None:
        self._end = 0
        self._entries: dict[str, dict[int, IndexEntry]] = {task: {} for task in self._filters}
        self._sorted: dict[str, list[IndexEntry]] = {}
        self._offsets: dict[tuple[str, int], tuple[int, ...]] = {}

    def _catch_up(self, file: BinaryIO) -> None:
        """Index the lines that are new. A samples file that has changed is indexed from its start."""
        status = os.fstat(file.fileno())
        if not self._is_buffer and (stamp := (status.st_size, status.st_mtime_ns)) != self._stamp:
            self._stamp = stamp
            self._clear()
        file.seek(self._end)
        while self._end < status.st_size and (line := file.readline()):
            if self._is_buffer and not line.endswith(b"\n"):  # It is being written.
                break
            with suppress(UsageError):  # `check_complete` reports damaged lines, by counting the others.
                self._add(*self._parse(line))
            self._end += len(line)

    def _parse(self, line: bytes) -> tuple[str, SampleRecord]:
        """The task and the sample. A buffer's line starts with the task's name and a tab."""
        if not self._is_buffer:
            return next(iter(self._filters)), parse_sample(line, Place(self._path))
        task, _, rest = line.partition(b"\t")
        return task.decode(errors="replace"), parse_sample(rest, Place(self._path))

    def _add(self, task: str, sample: SampleRecord) -> None:
        if task not in self._filters:
            return
        if sample["filter"] == self._filters[task]:
            self._entries[task][sample["doc_id"]] = IndexEntry.of(sample, self._results, task)
            self._sorted.pop(task, None)
        key = task, sample["doc_id"]
        self._offsets[key] = (*self._offsets.get(key, ()), self._end)


def _open_samples(path: Path) -> BinaryIO:
    try:
        return path.open("rb")
    except OSError as error:
        hint = "Keep a run's files together, under their names."
        raise UsageError(f"{path}: Can't read it: {error.strerror}. {hint}") from error


def _stamp(path: Path) -> _FileStamp | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return path, status.st_size, status.st_mtime_ns


def _with_score(summary: TaskSummary, entries: Sequence[IndexEntry], is_mean: bool) -> TaskSummary:
    finished = [entry for entry in entries if not entry.has_failed]
    documents = [entry.scored for entry in finished if entry.scored and is_mean]
    estimate = mean_of(
        [document.score for document in documents],
        [document.strata for document in documents],
        [document.cluster or document.doc_id for document in documents],
        finished[0].scale if finished else "fraction",
    )
    chances = [entry.chance for entry in finished if entry.chance is not None]
    has_chance = len(chances) == len(finished)
    strata = [entry.scored.strata if entry.scored else () for entry in finished]
    return {
        **summary,
        "score": estimate.value,
        "ci95": list(estimate.ci95) if estimate.ci95 else None,
        "chance": mean_of(chances, strata, range(len(chances))).value if has_chance else None,
    }


def _with_counts(summary: TaskSummary, entries: Sequence[IndexEntry]) -> TaskSummary:
    finished = [entry for entry in entries if not entry.has_failed]
    faults = Counter(fault for entry in finished for fault in entry.faults)
    return {
        **summary,
        "n": len(finished),
        "errors": len(entries) - len(finished),
        "requests": sum(entry.requests for entry in finished),
        "unparsed": faults["unparsed"],
        "illegal": faults["illegal"],
        "truncated": faults["truncated"],
        "refused": faults["refused"],
    }
