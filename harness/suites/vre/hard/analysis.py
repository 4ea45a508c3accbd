"""Which kinds of clause a model has found by its last test."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import TypedDict, cast

from harness.api.analysis import Analysis
from harness.api.records import SampleRecord
from harness.scoring.estimates import estimate_mean
from harness.suites.vre.hard.environment import CheckpointRecord
from harness.suites.vre.hard.puzzles import ClauseRecord


class ClauseFinding(ClauseRecord):
    """One clause of a puzzle, and the share of the last test's questions about it that were answered correctly."""

    score: float


class PuzzleFinding(TypedDict):
    """The clauses of one puzzle."""

    clauses: list[ClauseFinding]


class KindSummary(TypedDict):
    """The mean over the puzzles that have a kind of clause, with its 95% confidence interval."""

    value: float
    ci95: list[float] | None
    puzzles: int


class ClauseAnalysis(Analysis[PuzzleFinding, dict[str, KindSummary]]):
    """The `clauses` analysis: the score of the last test's questions, by the kind of clause that they test."""

    def describe(self, sample: SampleRecord) -> PuzzleFinding | None:
        if "halves" not in sample["details"]:
            return None
        answers = cast("CheckpointRecord", sample["details"]["halves"][-1])["answers"]
        clauses: list[ClauseFinding] = [
            {**clause, "score": fmean(answer["correct"] for answer in answers if answer["clause"] == index)}
            for index, clause in enumerate(cast("list[ClauseRecord]", sample["doc"]["clauses"]))
        ]
        return {"clauses": clauses}

    def summarise(self, findings: Sequence[PuzzleFinding]) -> dict[str, KindSummary]:
        puzzles = [finding["clauses"] for finding in findings]
        summary: dict[str, KindSummary] = {}
        for kind in sorted({clause["kind"] for clauses in puzzles for clause in clauses}):
            by_puzzle = [[clause["score"] for clause in clauses if clause["kind"] == kind] for clauses in puzzles]
            scores = [fmean(scores) for scores in by_puzzle if scores]
            interval = estimate_mean(scores).ci95
            summary[kind] = {"value": fmean(scores), "ci95": interval and list(interval), "puzzles": len(scores)}
        return summary

    def notes(self, summary: dict[str, KindSummary]) -> Iterator[str]:
        kinds = (f"{kind} {mean['value']:.2f} (n={mean['puzzles']})" for kind, mean in summary.items())
        yield f"score on the last test's questions, by kind of clause: {', '.join(kinds)}"
