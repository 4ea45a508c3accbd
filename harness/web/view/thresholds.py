"""Threshold searches as the page gets them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import TypedDict, cast

from harness.results.comparability import differing_conditions, labels
from harness.results.leaderboard import LeaderboardEntry
from harness.results.saved import read_checked
from harness.results.threshold import LevelRecord, ThresholdResult, finding, has_curve


class ThresholdOverview(TypedDict):
    """A search, with the keys of its `ThresholdResult` that the page draws."""

    label: str
    settings: str
    """The task settings that tell it from the other searches of this task and key."""
    date: float
    task: str
    key: str
    metric: str
    finding: str
    has_curve: bool
    threshold: float | None
    easier_end: float | None
    harder_end: float | None
    incomplete: bool
    levels: list[LevelRecord]
    runs: list[str | None]
    """For each level, the id of its run, if it has one."""


@dataclass(frozen=True, eq=False)
class SavedSearch:
    """A checked `threshold.json`."""

    result: ThresholdResult
    runs: Sequence[Path | None]
    """For each level that was played, its results file."""

    @classmethod
    def open(cls, path: Path) -> "SavedSearch":
        """Raises `UsageError` if the file is damaged."""
        result = cast(ThresholdResult, read_checked(path, "threshold"))
        names = (level.get("results") for level in result["levels"])
        return cls(result, [path.parent / PurePath(name).name if name else None for name in names])


def describe_searches(
    searches: Sequence[SavedSearch], entries: Mapping[Path, LeaderboardEntry]
) -> list[ThresholdOverview]:
    """The searches by task and key. Of those that share both, the newest comes first."""
    by_question: dict[tuple[str, str], list[SavedSearch]] = {}
    for search in sorted(searches, key=lambda search: -search.result["date"]):
        by_question.setdefault((search.result["task"], search.result["key"]), []).append(search)
    described = []
    for (_, key), alike in sorted(by_question.items()):
        # Any one level's run has the model's settings.
        runs = {search: entries[path] for search in alike for path in search.runs if path and path in entries}
        names = dict(zip(runs, labels([(run.results, run.folder.parent) for run in runs.values()]), strict=True))
        conditions = differing_conditions([run.results for run in runs.values()], ignored=(key, "limit"))
        settings = dict(zip(runs, conditions, strict=True))
        described += [_describe(search, names.get(search), settings.get(search, ""), entries) for search in alike]
    return described


def _describe(
    search: SavedSearch, label: str | None, settings: str, entries: Mapping[Path, LeaderboardEntry]
) -> ThresholdOverview:
    result = search.result
    return {
        "label": label or result["model_name"],
        "settings": settings,
        "date": result["date"],
        "task": result["task"],
        "key": result["key"],
        "metric": result["metric"],
        "finding": finding(result),
        "has_curve": has_curve(result),
        "threshold": result["threshold"],
        "easier_end": result["easier_end"],
        "harder_end": result["harder_end"],
        "incomplete": result["incomplete"],
        "levels": result["levels"],
        "runs": [entries[path].id if path and path in entries else None for path in search.runs],
    }
