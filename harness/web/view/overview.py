"""All that the pages show without opening a samples file: the runs, the leaderboard and the plots."""

from collections.abc import Sequence

from harness.report.leaderboard import Cohort, Entrant, leaderboard
from harness.report.likeness import caption
from harness.report.text import describe_delivery
from harness.web.view.charts import charts
from harness.web.view.index import Json
from harness.web.view.library import Library
from harness.web.view.published import published


def overview(library: Library) -> Json:
    survey = library.survey()
    boards = leaderboard(survey.entrants)
    current = {each.id for cohorts in boards.values() for cohort in cohorts for _, each in cohort.places}
    return {
        "folder": library.folder.resolve().name,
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
                **entrant.headline(task),
            }
            for task in results["n-samples"]
        ],
    }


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
