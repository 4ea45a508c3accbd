"""Whether a model's wrong answers name the position that the target held before its last move."""

from collections.abc import Iterable, Sequence
from typing import TypedDict

import numpy as np

from harness.api.analysis import Analysis
from harness.api.records import SampleRecord
from harness.suites.vet.documents import asks_about_start, known_plan, options_for

_SHUFFLES = 9999


class PreviousPositionFinding(TypedDict):
    """Three positions, counted from 1: the right answer, the target's position before that, and the model's answer."""

    right: int
    previous: int
    chosen: int


class PreviousPositionSummary(TypedDict):
    """How many answers were wrong, and how many of those named the previous position."""

    answers: int
    wrong: int
    previous: int
    by_chance: float
    """The mean of `previous` if the wrong answers are shuffled among the videos that have the same right answer."""
    p_value: float
    """The share of such shuffles that reach `previous`."""


class PreviousPositionAnalysis(Analysis[PreviousPositionFinding, PreviousPositionSummary]):
    """Counts the wrong answers that name the position that the target held before its last move.

    The chance level and the p-value come from shuffling the wrong answers among the videos with the same correct
    answer. So a model that just favours one position doesn't stand out.

    Every shipped task that shows a shuffle and asks for one of three or more positions has this analysis. To add it to
    an older run, use `harness score RUN --set analyses=[previous_position]`.
    """

    details_column = "Previous"

    def describe(self, sample: SampleRecord) -> PreviousPositionFinding | None:
        details, plan = sample["details"], known_plan(sample["doc"])
        # Of two positions, every wrong answer is the previous one.
        if plan is None or plan.objects < 3 or plan.other_balls or details.get("chosen") is None:
            return None
        pause = plan.steps_before("pause")
        *earlier, right = (
            plan.targets_after(done)[0] for done in range((len(plan.steps) if pause is None else pause) + 1)
        )
        moved_from = [slot for slot in earlier if slot != right]
        is_asked = list(details["choices"]) == options_for(plan.objects) and list(details["accepted"]) == [right]
        if not (moved_from and is_asked) or asks_about_start(sample["doc"].get("question", "")):
            return None
        return {"right": right + 1, "previous": moved_from[-1] + 1, "chosen": details["chosen"] + 1}

    def summarise(self, findings: Sequence[PreviousPositionFinding]) -> PreviousPositionSummary:
        wrong = [finding for finding in findings if finding["chosen"] != finding["right"]]
        named = sum(finding["chosen"] == finding["previous"] for finding in wrong)
        rng, by_chance, shuffled = np.random.default_rng(0), 0.0, np.zeros(_SHUFFLES, int)
        for right in sorted({finding["right"] for finding in wrong}):
            # Sorted, so that the order of the samples can't change the result.
            pairs = sorted((finding["previous"], finding["chosen"]) for finding in wrong if finding["right"] == right)
            previous, chosen = np.array(pairs, np.int8).T
            by_chance += float(np.equal.outer(previous, chosen).sum() / len(pairs))
            shuffled += (rng.permuted(np.tile(chosen, (_SHUFFLES, 1)), axis=1) == previous).sum(axis=1)
        return {
            "answers": len(findings),
            "wrong": len(wrong),
            "previous": named,
            "by_chance": by_chance,
            "p_value": (int(np.sum(shuffled >= named)) + 1) / (_SHUFFLES + 1),
        }

    def notes(self, summary: PreviousPositionSummary) -> Iterable[str]:
        if summary["wrong"]:
            yield (
                f"{summary['previous']} of {summary['wrong']} wrong answers name the target's previous position, "
                f"where chance gives {summary['by_chance']:.1f} (p = {summary['p_value']:.2g})"
            )

    def details_cell(self, finding: PreviousPositionFinding) -> str:
        return "named" if finding["chosen"] == finding["previous"] else ""
