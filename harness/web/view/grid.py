"""The table of models by benchmarks, with the figures of `harness export`. Its tests read the samples files."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from threading import Lock
from typing import TypedDict

from harness.results.grid import NOT_TESTED, ScoreGrid, grid_of, scored_names
from harness.results.leaderboard import LeaderboardEntry
from harness.results.runs import Run
from harness.web.view.library import Library


class GridRow(TypedDict):
    """A model, with the fields of its `Cell` in each column, or None."""

    label: str
    is_baseline: bool
    cells: list[Mapping[str, object] | None]


class GridDetail(TypedDict):
    """The answer of /api/grid. `columns` has the fields of each `Column`."""

    columns: list[Mapping[str, object]]
    rows: list[GridRow]
    notes: list[str]
    is_tested: bool


class Grids:
    """Makes tables of a folder's finished runs. It keeps their scores, so that a new run costs only its own samples."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self._runs: dict[str, Run] = {}
        self._lock = Lock()

    def describe(self, names: Sequence[str]) -> GridDetail:
        """The table of those of these tasks and groups that have a score."""
        with self._lock:
            known, self._runs = self._runs, {}
            for entry in self._finished():
                saved, run = self._library.run(entry.id), known.get(entry.id)
                self._runs[entry.id] = run if run and run.saved is saved else Run(entry, saved)
            return _describe(_grid(list(self._runs.values()), names), is_tested=True)

    def describe_quickly(self, names: Sequence[str]) -> GridDetail:
        """The same table without what needs the samples: the tests, and the intervals of means over replicates."""
        grid = _grid(list(map(Run, self._finished())), names)
        cells = {
            place: replace(
                cell,
                ci95=None if cell.replicates[1:] else cell.ci95,
                marks=tuple(mark for mark in cell.marks if mark != NOT_TESTED),
                not_worse=False,
            )
            for place, cell in grid.cells.items()
        }
        return _describe(replace(grid, cells=cells), is_tested=False)

    def _finished(self) -> list[LeaderboardEntry]:
        """The oldest first."""
        return [entry for entry in reversed(self._library.find_runs().entries) if not entry.is_running]


def _grid(runs: Sequence[Run], names: Sequence[str]) -> ScoreGrid:
    scored = set(scored_names(runs))
    chosen = [name for name in names if name in scored]
    return grid_of(runs, chosen) if chosen else ScoreGrid((), (), {})


def _describe(grid: ScoreGrid, is_tested: bool) -> GridDetail:
    rows = [
        GridRow(
            label=row.label,
            is_baseline=row.is_baseline,
            cells=[asdict(cell) if (cell := grid.cell(row, column)) else None for column in grid.columns],
        )
        for row in grid.rows
    ]
    return {"columns": list(map(asdict, grid.columns)), "rows": rows, "notes": list(grid.notes), "is_tested": is_tested}
