"""All that the pages show without opening a samples file: the runs, the leaderboard and the plots."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from harness.api.errors import UsageError
from harness.api.registry import ANALYSES
from harness.report.leaderboard import Cohort, Entrant, leaderboard
from harness.report.likeness import caption
from harness.report.text import describe_delivery
from harness.run.saved import blaming
from harness.web.view.charts import charts
from harness.web.view.index import Json
from harness.web.view.library import Survey
from harness.web.view.published import published


def overview(survey: Survey) -> Json:
    boards = leaderboard(survey.entrants)
    current = {each.id for cohorts in boards.values() for cohort in cohorts for _, each in cohort.places}
    return {
        "folder": survey.name,
        "runs": [_describe_run(each) | {"is_current": each.id in current} for each in survey.entrants],
        "boards": [_describe_board(name, cohorts) for name, cohorts in boards.items()],
        "charts": charts(boards),
        "problems": list(survey.problems),
    }


def _describe_run(entrant: Entrant) -> Json:
    results = entrant.results
    return {
        "id": entrant.id,
        "label": entrant.label,
        "date": results["date"],
        "is_running": entrant.is_running,
        "tasks": [
            {
                "name": task,
                "conditions": caption(results, task, []),
                "delivery": list(map(describe_delivery, results["video_delivery"].get(task, []))),
                "notes": _notes(results, task),
                **entrant.headline(task),
            }
            for task in results["n-samples"]
        ],
    }


def _notes(results: Mapping[str, Any], task: str) -> list[str]:
    """Those of its analyses, as a run prints them. A newer harness may have others, and no schema covers them."""
    notes: list[str] = []
    for name, summary in results.get("analyses", {}).get(task, {}).items():
        with suppress(UsageError), blaming(task):
            notes += ANALYSES.get(name)().notes(summary)
    return notes


def _describe_board(name: str, cohorts: Sequence[Cohort]) -> Json:
    everyone = [each.results for cohort in cohorts for _, each in cohort.places]
    members = [member for results in everyone for member in results["group_subtasks"].get(name, [])]
    return {
        "name": name,
        "members": list(dict.fromkeys(members)),
        "cohorts": [_describe_cohort(name, each) for each in cohorts if each.places[0][1].results["intervals"][name]],
        "published": published(name),
    }


def _describe_cohort(name: str, cohort: Cohort) -> Json:
    metric, higher_is_better = next(iter(cohort.places[0][1].results["higher_is_better"][name].items()))
    return {
        "caption": cohort.caption,
        "metric": metric,
        "higher_is_better": higher_is_better,
        "rows": [
            {"run": each.id, "label": each.label, "rank": rank, "is_running": each.is_running, **each.headline(name)}
            for rank, each in cohort.places
        ],
    }
