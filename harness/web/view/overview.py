"""All that the viewer shows without opening a samples file: runs, rankings, charts, tournaments and thresholds."""

from collections.abc import Collection, Sequence
from itertools import chain
from typing import TypedDict

from harness.api.records import Results
from harness.api.registry import ANALYSES
from harness.results.checks import readable_analyses
from harness.results.comparability import caption, differing_conditions, own_members
from harness.results.judges import judge_notes
from harness.results.leaderboard import EntrySummary, LeaderboardEntry, Ranking, labelled, leaderboard
from harness.results.tables import describe_delivery, metric_note
from harness.web.view.benchmarks import PublishedScores, installed_views, published
from harness.web.view.charts import Boards, Chart, breakdown_charts, general_charts
from harness.web.view.library import RunListing
from harness.web.view.ratings import TournamentOverview, describe_tournament
from harness.web.view.thresholds import ThresholdOverview, describe_searches


class TaskOverview(EntrySummary):
    """A run's summary of one task, with its conditions, its video delivery and its analyses' notes in words."""

    name: str
    conditions: str
    delivery: list[str]
    notes: list[str]


class RunOverview(TypedDict):
    """One run in the folder."""

    id: str
    former_ids: list[str]
    setup: str
    """The same for a run and the run that resumes it."""
    label: str
    settings: str
    """The task settings that tell it from the other runs with its label."""
    date: float
    is_running: bool
    is_current: bool
    """False if a newer or a fuller run has replaced it on the leaderboard."""
    tasks: list[TaskOverview]


class RankingRow(EntrySummary):
    """A run's row in a ranking. `run` is its id."""

    run: str
    label: str
    rank: int | None
    is_running: bool


class RankingOverview(TypedDict):
    """A `Ranking`, as the page gets it."""

    caption: str
    metric: str
    higher_is_better: bool
    rows: list[RankingRow]


class BoardOverview(TypedDict):
    """The leaderboard of a task or a group."""

    name: str
    members: list[str]
    own_members: list[str]
    """The members that are listed only under it."""
    cohorts: list[RankingOverview]
    """Its rankings. A group without a score has none."""
    published: PublishedScores | None


class Overview(TypedDict):
    """The answer of /api/overview. `problems` says why each unreadable run was left out."""

    folder: str
    runs: list[RunOverview]
    unranked_runs: list[list[RunOverview]]
    """The runs of each tournament and threshold search."""
    boards: list[BoardOverview]
    charts: list[Chart]
    tournaments: list[TournamentOverview]
    thresholds: list[ThresholdOverview]
    problems: list[str]


def overview(listing: RunListing) -> Overview:
    """Describe the runs of a folder for the page."""
    boards = leaderboard(listing.entries)
    current = {entry.id for rankings in boards.values() for ranking in rankings for _, entry in ranking.places}
    tournaments = sorted(listing.tournaments, key=lambda saved: -saved.result["date"])
    files = [saved.runs for saved in tournaments] + [saved.runs for saved in listing.searches]
    unranked = [
        labelled([listing.unranked[path] for path in paths if path and path in listing.unranked]) for paths in files
    ]
    return {
        "folder": listing.folder.name,
        "runs": _describe_runs(listing, listing.entries, current),
        "unranked_runs": [_describe_runs(listing, entries, ()) for entries in unranked],
        "boards": [_describe_board(name, rankings) for name, rankings in boards.items()],
        "charts": _charts(boards),
        "tournaments": [describe_tournament(saved, listing.unranked) for saved in tournaments],
        "thresholds": describe_searches(listing.searches, listing.unranked),
        "problems": list(listing.problems),
    }


def _charts(boards: Boards) -> list[Chart]:
    of_benchmarks = (chart for view in installed_views().values() for chart in view.charts(boards))
    return [
        chart for chart in chain(general_charts(boards), of_benchmarks, breakdown_charts(boards)) if chart["series"]
    ]


def _settings_by_run(entries: Sequence[LeaderboardEntry]) -> dict[str, str]:
    by_label: dict[str, dict[str, Results]] = {}
    for entry in entries:
        by_label.setdefault(entry.label, {})[entry.id] = entry.results
    words = (zip(runs, differing_conditions(list(runs.values())), strict=True) for runs in by_label.values())
    return dict(chain.from_iterable(words))


def _describe_runs(
    listing: RunListing, entries: Sequence[LeaderboardEntry], current: Collection[str]
) -> list[RunOverview]:
    settings = _settings_by_run(entries)
    return [_describe_run(listing, entry, settings[entry.id], entry.id in current) for entry in entries]


def _describe_run(listing: RunListing, entry: LeaderboardEntry, settings: str, is_current: bool) -> RunOverview:
    results = entry.results
    return {
        "id": entry.id,
        "former_ids": listing.former_ids(entry),
        "setup": entry.setup,
        "label": entry.label,
        "settings": settings,
        "date": results["date"],
        "is_running": entry.is_running,
        "is_current": is_current,
        "tasks": [
            {
                **entry.summary(task),
                "name": task,
                "conditions": caption(results, task, []),
                "delivery": list(map(describe_delivery, results["video_delivery"].get(task, []))),
                "notes": _notes(results, task),
            }
            for task in results["n-samples"]
        ],
    }


def _notes(results: Results, task: str) -> list[str]:
    """The notes of a task's judge and analyses, as a run prints them."""
    summaries = readable_analyses(results, task)
    of_analyses = (note for name, summary in summaries.items() for note in ANALYSES.get(name)().notes(summary))
    return [*judge_notes(results, task), *of_analyses]


def _describe_board(name: str, rankings: Sequence[Ranking]) -> BoardOverview:
    runs = [entry.results for ranking in rankings for _, entry in ranking.places]
    members = [member for results in runs for member in results["group_subtasks"].get(name, [])]
    scored = [ranking for ranking in rankings if _best(ranking)["intervals"][name]]
    return {
        "name": name,
        "members": list(dict.fromkeys(members)),
        "own_members": list(dict.fromkeys(member for results in runs for member in own_members(results, name))),
        "cohorts": [_describe_ranking(name, ranking) for ranking in scored],
        "published": published(name),
    }


def _describe_ranking(name: str, ranking: Ranking) -> RankingOverview:
    metric, higher_is_better = next(iter(_best(ranking)["higher_is_better"][name].items()))
    note = "" if name in _best(ranking)["group_subtasks"] else metric_note(_best(ranking), name, metric)
    return {
        "caption": ranking.caption,
        "metric": f"{metric} ({note})" if note else metric,
        "higher_is_better": higher_is_better,
        "rows": [
            {**entry.summary(name), "run": entry.id, "label": entry.label, "rank": rank, "is_running": entry.is_running}
            for rank, entry in ranking.places
        ],
    }


def _best(ranking: Ranking) -> Results:
    _, entry = ranking.places[0]
    return entry.results
