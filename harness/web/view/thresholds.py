"""Threshold searches as the page gets them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import TypedDict, cast

from harness.results.comparability import differing_conditions, labels
from harness.results.saved import SavedRun, read_checked
from harness.results.threshold import LevelRecord, ThresholdResult, finding, has_curve
from harness.utils.errors import UsageError


class ThresholdOverview(TypedDict):
    """A search, with the keys of its `ThresholdResult` that the page draws."""

    label: str
    settings: str
    """The task settings that tell it from the other searches of this task and key."""
    folder: str | None
    """Where its runs are, from the served folder. None in a report."""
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


@dataclass(frozen=True)
class SavedSearch:
    """A checked `threshold.json`."""

    result: ThresholdResult
    folder: PurePath
    """Relative to the folder that was searched."""
    run: SavedRun | None
    """That of one level, which has the model's settings. None if it is gone."""

    @classmethod
    def open(cls, path: Path, searched: Path) -> "SavedSearch":
        """Raises `UsageError` if the file is damaged."""
        result, run = cast(ThresholdResult, read_checked(path, "threshold")), None
        if name := next((level["results"] for level in result["levels"] if "results" in level), None):
            with suppress(UsageError):
                run = SavedRun.open(path.parent / PurePath(name).name)
        return cls(result, path.parent.relative_to(searched), run)


def describe_searches(searches: Sequence[SavedSearch]) -> list[ThresholdOverview]:
    """The searches by task and key. Of those that share both, the newest comes first."""
    by_question: dict[tuple[str, str], list[SavedSearch]] = {}
    for search in sorted(searches, key=lambda search: -search.result["date"]):
        by_question.setdefault((search.result["task"], search.result["key"]), []).append(search)
    described = []
    for (_, key), alike in sorted(by_question.items()):
        runs = {search.folder: search.run.results for search in alike if search.run}
        names = dict(zip(runs, labels([(run, folder.parent) for folder, run in runs.items()]), strict=True))
        settings = dict(zip(runs, differing_conditions(list(runs.values()), ignored=(key, "limit")), strict=True))
        described += [_describe(search, names.get(search.folder), settings.get(search.folder, "")) for search in alike]
    return described


def _describe(search: SavedSearch, label: str | None, settings: str) -> ThresholdOverview:
    result = search.result
    return {
        "label": label or result["model_name"],
        "settings": settings,
        "folder": search.folder.as_posix(),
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
    }
