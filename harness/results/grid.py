"""A `ScoreGrid`: models by tasks, with the mean over replicates in each cell, and the best of each column."""

import math
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import PurePath
from statistics import fmean
from typing import NamedTuple

from harness.api.records import Results
from harness.results.comparability import (
    are_comparable,
    caption,
    conditions,
    labels,
    natural_order,
    planned,
    replicate_of,
    tasks_below,
    top_level,
    without_size,
)
from harness.results.runs import Run, Runs, open_runs, with_known_documents
from harness.results.tables import metric_note, score_of
from harness.scoring.estimates import Interval
from harness.scoring.replicates import Replicates, difference_over_replicates, mean_over_replicates
from harness.utils.errors import UsageError, unknown_name

NOT_TESTED = "not tested against the best"


@dataclass(frozen=True)
class Row:
    """A model with its settings. Its runs differ only in their seed or replicate."""

    label: str
    is_baseline: bool = False


@dataclass(frozen=True)
class Column:
    """One measure of a task or a group, under one set of conditions."""

    task: str
    metric: str
    filter: str
    conditions: str
    """In words, such as "5 of 50 documents". Runs under other conditions have another column."""
    label: str
    """No two columns of a grid have the same."""
    higher_is_better: bool = True
    is_group: bool = False
    note: str = ""
    """What a reader should know of the metric."""
    chosen_as: str = ""
    """The entry of `tasks` that chose it. If none were given, the task's name."""


@dataclass(frozen=True)
class Cell:
    """A model's mean score over its replicates, with the 95% interval."""

    mean: float | None
    ci95: Interval | None
    replicates: tuple[float, ...]
    """The score of each replicate."""
    n: int
    """The scored episodes of all replicates."""
    chance: float | None = None
    incomplete: bool = False
    """Whether no replicate scored all its episodes."""
    marks: tuple[str, ...] = ()
    is_best: bool = False
    """Only where two or more models compete. Baselines and incomplete cells don't."""
    not_worse: bool = False
    """Whether it is the best, or not significantly worse than the best."""


@dataclass(frozen=True)
class ScoreGrid:
    """The scores of some models on some tasks. Baselines are the last rows."""

    rows: tuple[Row, ...]
    columns: tuple[Column, ...]
    cells: Mapping[tuple[Row, Column], Cell]
    notes: tuple[str, ...] = ()
    """Sentences on the runs that were left out."""

    def cell(self, row: Row, column: Column) -> Cell | None:
        """None if the model didn't run that task under those conditions."""
        return self.cells.get((row, column))


class _Choice(NamedTuple):
    name: str
    measure: str
    """`metric`, `metric:filter`, or "" for the score."""
    entry: str


@dataclass
class _Cohort:
    """The runs that played one task or group under comparable conditions."""

    runs: list[Run] = field(default_factory=list)

    @property
    def results(self) -> Results:
        return min(self.runs, key=lambda run: run.draw).results


def score_grid(runs: Runs, tasks: Sequence[str] | None = None) -> ScoreGrid:
    """Average each model's replicates, and find the best model of each column.

    `tasks` chooses and orders the columns. Each is `task`, `task:metric` or `task:metric:filter`, and the task may be a
    glob. By default they are the groups and tasks that the runs were asked for.
    """
    return grid_of(open_runs(runs), tasks)


def grid_of(runs: Sequence[Run], tasks: Sequence[str] | None = None) -> ScoreGrid:
    """`score_grid` for runs that are open already."""
    runs = with_known_documents(runs)
    chosen = _chosen(runs, tasks)
    runs = [run for run in runs if any(run.results["intervals"].get(choice.name) for choice in chosen)]
    cohorts = {choice.name: _cohorts(runs, choice.name) for choice in chosen}
    rows = _rows(runs, cohorts)
    columns: list[Column] = []
    cells: dict[tuple[Row, Column], Cell] = {}
    superseded = []
    for choice in chosen:
        name = choice.name
        kept = [cohort for cohort in cohorts[name] if not _is_superseded(cohort, cohorts[name], rows, name)]
        superseded += [name] * (len(kept) < len(cohorts[name]))
        for cohort, column in _columns(choice, kept, {column.label for column in columns}):
            columns.append(column)
            cells |= {(row, column): cell for row, cell in _cells(column, _by_row(cohort, rows, name)).items()}
    names = ", ".join(dict.fromkeys(superseded))
    notes = [f"Runs on fewer documents are left out, since the same models have larger runs: {names}."] if names else []
    shown = sorted({row for row, _ in cells}, key=lambda row: (row.is_baseline, natural_order(row.label), row.label))
    return ScoreGrid(tuple(shown), tuple(columns), cells, tuple(notes))


def scored_names(runs: Sequence[Run]) -> list[str]:
    """The tasks and groups that have a score in some run."""
    return list(dict.fromkeys(name for run in runs for name, measures in run.results["intervals"].items() if measures))


def has_scores(runs: Sequence[Run], entry: str) -> bool:
    """Whether an entry of `tasks` chooses any column."""
    return bool(_choices(runs, entry))


def _chosen(runs: Sequence[Run], tasks: Sequence[str] | None) -> list[_Choice]:
    """A column that is chosen twice keeps its first place."""
    chosen: dict[tuple[str, str], _Choice] = {}
    for entry in tasks or dict.fromkeys(name for run in runs for name in top_level(run.results)):
        if not (choices := _choices(runs, entry)):
            problem = unknown_name("task or group", entry.partition(":")[0], scored_names(runs))
            raise UsageError(f"No run has this score. {problem}")
        for choice in choices:
            chosen.setdefault(choice[:2], choice if tasks else choice._replace(entry=choice.name))
    return list(chosen.values())


def _choices(runs: Sequence[Run], entry: str) -> list[_Choice]:
    """A group without a score stands for its members."""
    scored = scored_names(runs)
    members = {name: names for run in runs for name, names in run.results["group_subtasks"].items()}

    def expanded(name: str) -> list[str]:
        return [name] if name in scored else [task for member in members.get(name, ()) for task in expanded(member)]

    pattern, _, measure = (entry, "", "") if expanded(entry) else entry.partition(":")
    names = expanded(pattern) or sorted((name for name in scored if fnmatchcase(name, pattern)), key=natural_order)
    return [_Choice(name, measure, entry) for name in names]


def _cohorts(runs: Sequence[Run], name: str) -> list[_Cohort]:
    """The one with the most documents comes first."""
    cohorts: list[_Cohort] = []
    for run in sorted(runs, key=lambda run: replicate_of(run.results)):
        if not run.results["intervals"].get(name):
            continue
        for cohort in cohorts:
            by_replicate = {replicate_of(other.results): other.results for other in cohort.runs}
            if all(are_comparable(run.results, other, name) for other in by_replicate.values()):
                break
        else:
            cohorts.append(cohort := _Cohort())
        cohort.runs.append(run)
    return sorted(cohorts, key=lambda cohort: (-planned(cohort.results, name), -len(cohort.runs)))


def _rows(runs: Sequence[Run], cohorts: Mapping[str, Sequence[_Cohort]]) -> dict[Run, Row]:
    """The row of each run. Folders tell runs apart only if two of them hold the same draw of the same model."""
    undrawn: list[Results] = [
        {**run.results, "config": {**run.results["config"], "seed": 0}, "replicate": 0} for run in runs
    ]
    names = dict(zip(runs, labels([(results, PurePath()) for results in undrawn]), strict=True))
    ambiguous = set()
    for cohort in (cohort for of_task in cohorts.values() for cohort in of_task):
        draws = Counter(key[:2] for key in {(names[run], run.draw, run.entry.folder) for run in cohort.runs})
        ambiguous |= {name for (name, _), folders in draws.items() if folders > 1}
    places = [run.entry.folder if names[run] in ambiguous else PurePath() for run in runs]
    distinct = labels(list(zip(undrawn, places, strict=True)))
    return {run: Row(label, run.is_baseline) for run, label in zip(runs, distinct, strict=True)}


def _by_row(cohort: _Cohort, rows: Mapping[Run, Row], name: str) -> dict[Row, list[Run]]:
    """Each row's runs, one for each draw: that which scored the most episodes, or else the newest."""
    by_row: dict[Row, dict[Hashable, Run]] = {}
    for run in sorted(cohort.runs, key=lambda run: (run.draw, run.results["summary"][name]["n"])):
        by_row.setdefault(rows[run], {})[run.draw] = run
    return {row: list(by_draw.values()) for row, by_draw in by_row.items()}


def _is_superseded(cohort: _Cohort, cohorts: Sequence[_Cohort], rows: Mapping[Run, Row], name: str) -> bool:
    """Whether these are trials with `--limit`, all of which were run again on more documents."""
    return any(
        planned(other.results, name) > planned(cohort.results, name)
        and without_size(other.results, name) == without_size(cohort.results, name)
        and {(rows[run], run.draw) for run in cohort.runs}
        <= {(rows[run], run.draw) for run in other.runs if not run.results["summary"][name]["incomplete"]}
        for other in cohorts
    )


def _columns(choice: _Choice, cohorts: Sequence[_Cohort], taken: set[str]) -> Iterator[tuple[_Cohort, Column]]:
    name, wanted, entry = choice
    all_conditions = [conditions(cohort.results, name) for cohort in cohorts]
    measures = [_measure(cohort.results, name, wanted) for cohort in cohorts]
    if not any(measures):
        known = (measure.replace(",", ":") for cohort in cohorts for measure in cohort.results["intervals"][name])
        choices = {text for measure in known for text in (measure, measure.partition(":")[0])}
        raise UsageError(f"In {name}: {unknown_name('metric', wanted, choices)}")
    for cohort, measure in zip(cohorts, measures, strict=True):
        if measure is None:
            continue
        results, (metric, _, pipeline) = cohort.results, measure.partition(",")
        words = caption(results, name, all_conditions)
        label = f"{name}:{wanted}" if wanted else name
        label += f" ({words})" if words and len(cohorts) > 1 else ""
        while label in taken:
            label += "'"
        taken.add(label)
        notes = (metric_note(run.results, name, metric) for run in cohort.runs)
        note = "; ".join(dict.fromkeys(filter(None, notes)))
        direction, is_group = results["higher_is_better"][name][metric], name in results["group_subtasks"]
        yield cohort, Column(name, metric, pipeline, words, label, direction, is_group, note, entry)


def _measure(results: Results, name: str, wanted: str) -> str | None:
    matches = (
        measure
        for measure in results["intervals"][name]
        if wanted in ("", measure.partition(",")[0], measure.replace(",", ":", 1))
    )
    return next(matches, None)


def _cells(column: Column, by_row: Mapping[Row, Sequence[Run]]) -> dict[Row, Cell]:
    scores = {row: _Scores(column, runs) for row, runs in by_row.items()}
    cells = {row: scored.cell() for row, scored in scores.items()}
    sign = 1 if column.higher_is_better else -1
    merits = {
        row: sign * cell.mean
        for row, cell in cells.items()
        if cell.mean is not None and not (row.is_baseline or cell.incomplete)
    }
    if len(merits) < 2:
        return cells
    best = [row for row, merit in merits.items() if math.isclose(merit, max(merits.values()), abs_tol=1e-12)]
    for row in merits:
        if row in best:
            cells[row] = replace(cells[row], is_best=True, not_worse=True)
            continue
        # The best is known only after the fact, so each model is in effect tested against all the others.
        gaps = [scores[row].gap_to(scores[leader], comparisons=len(merits) - 1) for leader in best]
        if tested := [gap for gap in gaps if gap]:
            cells[row] = replace(cells[row], not_worse=all(max(sign * low, sign * high) >= 0 for low, high in tested))
        else:
            cells[row] = replace(cells[row], marks=(*cells[row].marks, NOT_TESTED))
    return cells


class _Scores:
    """The replicates of one cell."""

    def __init__(self, column: Column, runs: Sequence[Run]) -> None:
        self._name, self._measure = column.task, f"{column.metric},{column.filter}"
        # Failures may fall on the hardest documents, so incomplete replicates count only if there are no others.
        complete = [run for run in runs if not run.results["summary"][self._name]["incomplete"]]
        self._runs, self._incomplete = complete or runs, not complete
        self._left_out = len(runs) - len(self._runs)
        aggregates = runs[0].results["configs"][self._name].get("aggregate_metric_list", [])
        of_metric = (entry for entry in aggregates if entry["metric"] == column.metric)
        self._weight_by_size = all(entry.get("weight_by_size", True) for entry in of_metric)

    def cell(self) -> Cell:
        summaries = [run.entry.summary(self._name) for run in self._runs]
        marks = list(dict.fromkeys(mark for summary in summaries for mark in summary["marks"]))
        if self._left_out:
            marks.append(f"{self._left_out} incomplete replicate{'s' * (self._left_out > 1)} left out")
        scored = self._scored()
        chances = [summary["chance"] for summary in summaries if summary["chance"] is not None]
        has_chance = chances and self._measure == next(iter(self._runs[0].results["intervals"][self._name]))
        return Cell(
            mean=fmean(scored.values()) if scored else None,
            ci95=self._interval(),
            replicates=tuple(scored.values()),
            n=sum(summary["n"] for summary in summaries),
            chance=fmean(chances) if has_chance else None,
            incomplete=self._incomplete,
            marks=tuple(marks),
        )

    def gap_to(self, best: "_Scores", comparisons: int) -> Interval | None:
        """The interval of these scores minus the best's, or None if they can't be paired."""
        before, after = best._tasks(), self._tasks()
        if before is None or after is None:
            return None
        return difference_over_replicates(before, after, self._weight_by_size, comparisons).ci95

    def _scored(self) -> dict[Run, float]:
        scores = {run: score_of(run.results, self._name, self._measure) for run in self._runs}
        return {run: score for run, score in scores.items() if score is not None}

    def _interval(self) -> Interval | None:
        stated = [run.results["intervals"][self._name].get(self._measure) for run in self._scored()]
        if len(stated) > 1 and not self._incomplete and (tasks := self._tasks()):
            return mean_over_replicates(tasks, self._weight_by_size).ci95
        # However the replicates depend on each other, their mean varies no more than they do on average.
        known = [bounds for bounds in stated if bounds]
        if not known or len(known) < len(stated):
            return None
        return fmean(bounds[0] for bounds in known), fmean(bounds[1] for bounds in known)

    def _tasks(self) -> list[Replicates] | None:
        """The episodes of each task that the score is made of. None unless all are known."""
        tasks: list[Replicates] = []
        for task in sorted(tasks_below(self._runs[0].results, self._name)):
            found = {run.draw: seen for run in self._runs if (seen := run.observations(task, self._measure))}
            if len(found) < len(self._runs):
                return None
            tasks.append(dict(found.items()))
        return tasks
