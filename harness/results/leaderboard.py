"""Many runs, ranked task by task. Only scores that were obtained under the same conditions are ranked together."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePath

from harness.api.records import DocumentHashes, Results, TaskSummary
from harness.config.node import Place
from harness.results.comparability import (
    DocumentHasher,
    caption,
    conditions,
    conditions_as_drawn,
    generation_settings,
    labels,
    model_settings,
    natural_order,
    planned,
    replicate_of,
    row_hash,
    tasks_below,
    with_inferred_hashes,
    without_size,
)
from harness.results.saved import SavedRun, is_unfinished, model_folder, parse_sample
from harness.utils.errors import UsageError
from harness.utils.hashing import digest


class EntrySummary(TaskSummary):
    """A `TaskSummary` with its cost in US dollars. It always has `marks`, `p_value`, `refused` and `planned`."""

    cost: float | None


@dataclass(frozen=True)
class LeaderboardEntry:
    """A run on the leaderboard. Its results always have `document_hashes`."""

    results: Results
    folder: PurePath
    """Relative to the folder that was searched."""
    is_running: bool = False
    label: str = ""
    is_copy: bool = False
    """Whether another folder that was searched holds the same run."""

    @property
    def id(self) -> str:
        """An id that is the same while the run is under way, once it is saved, and wherever it is found."""
        results, place = self.results, self.is_copy and self.folder.as_posix()
        return digest(results["model_name"], results.get("label"), replicate_of(results), results["date"], place)[:12]

    @property
    def setup(self) -> str:
        """A digest of the model, its folder and its tasks. A run shares it with the run that resumes it."""
        results = self.results
        tasks = {task: (without_size(results, task), generation_settings(results, task)) for task in results["usage"]}
        model = results["model_name"], results.get("label"), model_settings(results)
        return digest(self.folder.as_posix(), model, tasks)[:12]

    def summary(self, name: str) -> EntrySummary:
        """The summary of a task or a group, with defaults for what the earliest results files leave out."""
        saved = self.results["summary"][name]
        costs = [self.results["usage"][task]["cost"] for task in tasks_below(self.results, name)]
        stated = [cost for cost in costs if cost is not None]
        return {
            **saved,
            "marks": saved.get("marks", []),
            "p_value": saved.get("p_value"),
            "refused": saved.get("refused", 0),
            "planned": planned(self.results, name),
            "cost": sum(stated) if stated else None,
        }


@dataclass(frozen=True)
class Ranking:
    """The runs that played a task under equal conditions, the best first."""

    caption: str
    """The conditions in words."""
    places: Sequence[tuple[int | None, LeaderboardEntry]]
    """Each run with its rank. Unfinished runs come last, and have none."""


def leaderboard(entries: Sequence[LeaderboardEntry]) -> dict[str, list[Ranking]]:
    """The rankings of each task and group.

    Of a model's runs with equal settings, only the one that scored the most episodes is kept. The newest wins a tie.
    A run under way takes the place of an incomplete one, which it resumes, but not of a complete one.
    Each replicate has its own ranking, so that models meet on the same draws, and none takes several places.
    """
    entries = sorted(entries, key=lambda entry: entry.results["date"])
    boards: dict[str, dict[str, dict[object, LeaderboardEntry]]] = {}
    for entry, results in zip(entries, with_inferred_hashes([entry.results for entry in entries]), strict=True):
        model = (entry.folder, results["model_name"], results.get("label"))
        for name in results["summary"]:
            generation = {task: generation_settings(results, task) for task in tasks_below(results, name)}
            key = (*model, digest(model_settings(results), generation))
            rows = boards.setdefault(name, {}).setdefault(digest(conditions(results, name), replicate_of(results)), {})
            if key not in rows or _replaces(entry, rows[key], name):
                rows[key] = replace(entry, results=results)
    names = sorted(boards, key=natural_order)
    return {name: _rankings(name, [list(rows.values()) for rows in boards[name].values()]) for name in names}


def leaderboard_entry(run: SavedRun, searched: Path) -> LeaderboardEntry:
    """The entry for a run that was found under the folder `searched`."""
    hashes = run.results.get("document_hashes") or {task: _hashes_from_samples(run, task) for task in run.tasks}
    folder = model_folder(run.path).relative_to(searched)
    return LeaderboardEntry({**run.results, "document_hashes": hashes}, folder, is_unfinished(run.path))


def labelled(entries: Sequence[LeaderboardEntry]) -> list[LeaderboardEntry]:
    """The entries, each with a label that tells it from the others."""
    names = labels([(entry.results, entry.folder) for entry in entries])
    return [replace(entry, label=name) for entry, name in zip(entries, names, strict=True)]


def _replaces(newer: LeaderboardEntry, older: LeaderboardEntry, name: str) -> bool:
    if newer.is_running and not older.is_running:
        return any(summary["incomplete"] for summary in older.results["summary"].values())
    return newer.results["summary"][name]["n"] >= older.results["summary"][name]["n"]


def _hashes_from_samples(run: SavedRun, task: str) -> DocumentHashes:
    """For results from before `document_hashes`. They stay unknown if the samples file is missing or damaged."""
    config, pipeline, path = run.results["configs"][task], run.first_measure(task)[1], run.samples_path(task)
    hasher = DocumentHasher(config)
    with suppress(OSError, UsageError), path.open("rb") as file:
        for line in filter(bytes.strip, file):
            if (sample := parse_sample(line, Place(path)))["filter"] == pipeline:
                hasher.add(sample, row_hash(sample, config))
    return hasher.hashes(planned(run.results, task))


def _rankings(name: str, by_conditions: Sequence[Sequence[LeaderboardEntry]]) -> list[Ranking]:
    """The ranking with the most documents comes first. Its replicates follow it in order."""

    def order(entries: Sequence[LeaderboardEntry]) -> tuple[int, ...]:
        return -planned(entries[0].results, name), replicate_of(entries[0].results), -len(entries)

    ordered = sorted(by_conditions, key=order)
    runs = [entries[0].results for entries in ordered]
    return [Ranking(_caption(entries[0].results, name, runs), _ranked(name, entries)) for entries in ordered]


def _caption(results: Results, name: str, runs: Sequence[Results]) -> str:
    words = caption(results, name, [conditions_as_drawn(other, results, name) for other in runs])
    replicate = f"replicate {replicate_of(results)}" if any(map(replicate_of, runs)) else ""
    return ", ".join(filter(None, [words, replicate]))


def _ranked(name: str, entries: Sequence[LeaderboardEntry]) -> list[tuple[int | None, LeaderboardEntry]]:
    sign = -1 if next(iter(entries[0].results["higher_is_better"][name].values()), True) else 1

    def loss(entry: LeaderboardEntry) -> float | None:
        """Lower is better. None for a run that gets no rank."""
        summary = entry.results["summary"][name]
        if summary["score"] is None or summary["incomplete"] or entry.is_running:
            return None
        return sign * summary["score"]

    losses = sorted(value for value in map(loss, entries) if value is not None)
    places = [(None if (value := loss(entry)) is None else losses.index(value) + 1, entry) for entry in entries]
    return sorted(places, key=lambda place: (place[0] is None, place[0], place[1].label))
