"""Two runs as the page gets them: their differences, and the samples on which they differ."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import TypedDict

from harness.results.comparison import Comparison
from harness.web.view.library import IndexedRun
from harness.web.view.samples import PageNumbers, SampleRow, page_of, short_row

_MOST_COMPARISONS_KEPT = 8


class SamplePair(TypedDict):
    """One document in each of two runs."""

    a: SampleRow
    b: SampleRow


class DifferingSamples(PageNumbers):
    """A page of the samples of one task whose scores differ. `tasks` are its names in the two runs."""

    name: str
    tasks: Sequence[str]
    rows: list[SamplePair]


class ComparisonDetail(TypedDict):
    """The answer of /api/compare."""

    differences: Sequence[Mapping[str, object]]
    """The fields of each `Difference`, but for `changed`."""
    warnings: list[str]
    differing: DifferingSamples


class Comparisons:
    """Compares runs. It keeps the latest comparisons of finished ones, since each page of samples needs one."""

    def __init__(self) -> None:
        self._kept: dict[tuple[int, int], tuple[IndexedRun, IndexedRun, Comparison]] = {}

    def describe(self, a: IndexedRun, b: IndexedRun, task: str | None, page: int) -> ComparisonDetail:
        """Every difference in score, and a page of the samples that differ in `task`, or in the first that has any."""
        comparison = self.get(a, b)
        tasks = {difference.name: difference for difference in comparison.differences if difference.tasks}
        chosen = tasks.get(task or "") or max(tasks.values(), key=lambda difference: bool(difference.changed))
        numbers, shown = page_of(chosen.changed, page)
        rows = [
            SamplePair(a=short_row(a, chosen.tasks[0], in_a), b=short_row(b, chosen.tasks[1], in_b))
            for in_a, in_b in shown
        ]
        return {
            "differences": [
                {key: value for key, value in asdict(replace(difference, changed=())).items() if key != "changed"}
                for difference in comparison.differences
            ],
            "warnings": comparison.warnings,
            "differing": {**numbers, "name": chosen.name, "tasks": chosen.tasks, "rows": rows},
        }

    def get(self, a: IndexedRun, b: IndexedRun) -> Comparison:
        """The comparison of two runs. Raises `UsageError` if they have no scored document in common."""
        # The runs are kept too, so that Python gives their ids to no other object.
        if kept := self._kept.get(key := (id(a), id(b))):
            return kept[2]
        comparison = Comparison(a, b)
        if not (a.is_running or b.is_running):
            self._kept = dict([*self._kept.items(), (key, (a, b, comparison))][-_MOST_COMPARISONS_KEPT:])
        return comparison
