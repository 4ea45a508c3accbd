"""The analyses of the games: fallback moves in decision-making, and reference scores for the other two tracks."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Literal, NotRequired, TypedDict, cast

from harness.api.analysis import Analysis
from harness.api.records import SampleRecord
from harness.api.registry import GAMES
from harness.suites.vs.decision import AnchorStatus, DecisionDetails
from harness.suites.vs.games import Grade
from harness.suites.vs.match import MODEL, spec_of
from harness.suites.vs.sources import PositionDoc

_MOSTLY = 0.5
_ANCHOR_SOURCES = {"paper": "the paper's anchors", "measured": "our measured anchors", "exact": "exact anchors"}

_FEWEST_FOR_A_FIXED_ANSWER = 20
_ANSWERS_TRIED, _PICTURES_TRIED = 10, 100
_AVERAGED: tuple[Literal["best_possible", "blank_score", "blank_object_score"], ...] = (
    "best_possible",
    "blank_score",
    "blank_object_score",
)


class MoveCounts(TypedDict):
    """The moves of the model under test in one game, or in all of a task's games."""

    moves: int
    asked_again: int
    fallbacks: int
    guest_fallbacks: int
    """The fallback moves of the other model, if there is one."""
    measures: dict[str, float]
    anchors: AnchorStatus
    luck_removed: NotRequired[bool]
    """Whether a control variate changed the normalised return."""


class MoveSummary(MoveCounts):
    """A task's total counts, and the means of its measures."""

    fallback_rate: float | None


class Moves(Analysis[MoveCounts, MoveSummary]):
    """The analysis `moves`: how many moves were played for the model, and whether the anchors hold."""

    def describe(self, sample: SampleRecord) -> MoveCounts | None:
        if "moves" not in sample["details"]:
            return None
        details = cast(DecisionDetails, sample["details"])
        asked = [request for request in sample["requests"] if "model" not in request]
        fell_back = [details["players"][fallback["seat"]] for fallback in details["fallbacks"]]
        finding: MoveCounts = {
            "moves": sum(request["retry"] == 0 for request in asked),
            "asked_again": sum(request["retry"] == 1 for request in asked),
            "fallbacks": fell_back.count(MODEL),
            "guest_fallbacks": len(fell_back) - fell_back.count(MODEL),
            "measures": details["measures"],
            "anchors": details["anchors"],
        }
        if details.get("luck"):
            finding["luck_removed"] = True
        return finding

    def summarise(self, findings: Sequence[MoveCounts]) -> MoveSummary:
        moves, fallbacks = sum(game["moves"] for game in findings), sum(game["fallbacks"] for game in findings)
        return {
            "moves": moves,
            "asked_again": sum(game["asked_again"] for game in findings),
            "fallbacks": fallbacks,
            "guest_fallbacks": sum(game["guest_fallbacks"] for game in findings),
            "fallback_rate": fallbacks / moves if moves else None,
            "measures": {name: fmean(game["measures"][name] for game in findings) for name in findings[0]["measures"]},
            "anchors": findings[0]["anchors"],
            "luck_removed": any(game.get("luck_removed") for game in findings),
        }

    def notes(self, summary: MoveSummary) -> Iterable[str]:
        facts = [f"normalised by {_ANCHOR_SOURCES[summary['anchors']['source']]}"]
        facts += [f"mean {name} {value:.2f}" for name, value in summary["measures"].items() if name != "return"]
        if summary["moves"]:
            facts.append(
                f"of {summary['moves']:,} moves, {summary['asked_again']:,} were asked again and "
                f"{summary['fallbacks']:,} ({summary['fallback_rate']:.1%}) were fallback moves"
            )
        else:
            facts.append("the model under test made no move, so this is the first player's score")
        if summary["guest_fallbacks"]:
            facts.append(f"{summary['guest_fallbacks']:,} of the other model's moves were fallback moves")
        yield "; ".join(facts)
        if not summary["anchors"]["hold"]:
            yield "the anchors were set for other players, seats or rules, so use the raw return"

    def mark(self, summary: MoveSummary) -> str | None:
        marks = {
            "anchors don't hold": not summary["anchors"]["hold"],
            "mostly fallback moves": (summary["fallback_rate"] or 0) > _MOSTLY,
        }
        return ", ".join(mark for mark, applies in marks.items() if applies) or None

    def advice(self, summary: MoveSummary) -> Iterable[str]:
        if not summary["anchors"]["hold"]:
            yield "normalized_return is scaled for other players, seats or rules. Use the raw `return` (see --details)."
        if (summary["fallback_rate"] or 0) > _MOSTLY:
            yield (
                "Most replies named no legal move, so fallback moves were played and the score says little about "
                "the model. Read the replies with `harness view`."
            )

    def metric_note(self, summary: MoveSummary, metric: str) -> str | None:
        # Older results lack the key. Their only exact anchors are Kuhn poker's, and hold only against a known policy.
        is_removed = summary.get("luck_removed", summary["anchors"] == {"source": "exact", "hold": True})
        return "luck removed" if is_removed and metric == "normalized_return" else None


class ReferenceFinding(TypedDict, total=False):
    """One sample's reference scores. A reasoning sample has the first three keys, and a perception sample the rest."""

    best_possible: float
    sees_secrets: bool
    """Whether `best_possible` also assumes knowledge of what only the other player sees."""
    accepted: Sequence[str]
    blank_score: float
    blank_object_score: float
    game: str
    truth: str
    """The right answer, as JSON. Published samples lack this key and `game`."""


class ReferenceSummary(TypedDict, total=False):
    """A task's mean reference scores. The `fixed_` keys are of the best answer that is the same for every sample."""

    best_possible: float
    sees_secrets: bool
    fixed_action: str
    fixed_accuracy: float
    blank_score: float
    blank_object_score: float
    fixed_score: float
    fixed_object_score: float


class ReferenceScores(Analysis[ReferenceFinding, ReferenceSummary]):
    """The analysis `yardsticks`: the best possible score, and the scores of answers that ignore the picture."""

    def describe(self, sample: SampleRecord) -> ReferenceFinding | None:
        if blank := sample["details"].get("blank"):
            finding = ReferenceFinding(blank_score=blank["score"], blank_object_score=blank["object_score"])
            if "view" in sample["doc"]:
                finding |= {"game": sample["doc"]["game"], "truth": sample["target"]}
            return finding
        if "best_possible" not in sample["doc"]:
            return None
        doc = cast(PositionDoc, sample["doc"])
        spec = spec_of(doc)
        sees_secrets = spec.rules.has_secrets and not spec.forecast
        return {"best_possible": doc["best_possible"], "sees_secrets": sees_secrets, "accepted": doc["accepted"]}

    def summarise(self, findings: Sequence[ReferenceFinding]) -> ReferenceSummary:
        first, summary = findings[0], ReferenceSummary()
        for name in _AVERAGED:
            if name in first:
                summary[name] = fmean(finding[name] for finding in findings)
        if "best_possible" in first:
            summary["sees_secrets"] = first["sees_secrets"]
        # On a few samples, some fixed answer does well by chance.
        if len(findings) >= _FEWEST_FOR_A_FIXED_ANSWER:
            if "accepted" in first:
                summary |= _best_fixed_prediction(findings)
            if "truth" in first:
                summary |= _best_fixed_description(findings, summary)
        return summary

    def notes(self, summary: ReferenceSummary) -> Iterable[str]:
        if "best_possible" in summary:
            knowledge = "policy and private information" if summary["sees_secrets"] else "policy"
            facts = [f"best possible {summary['best_possible']:.3f}, knowing the other player's {knowledge}"]
        else:
            score, object_score = summary["blank_score"], summary["blank_object_score"]
            facts = [f"a blank answer scores {score:.3f}, and {object_score:.3f} on objects"]
        if "fixed_action" in summary:
            facts.append(f"always answering {summary['fixed_action']} scores {summary['fixed_accuracy']:.3f}")
        if "fixed_score" in summary:
            score, object_score = summary["fixed_score"], summary["fixed_object_score"]
            facts.append(
                f"giving the same answer for every picture can score {score:.2f}, and {object_score:.2f} on objects"
            )
        yield "; ".join(facts)


def _best_fixed_prediction(findings: Sequence[ReferenceFinding]) -> ReferenceSummary:
    ((action, right),) = Counter(action for finding in findings for action in finding["accepted"]).most_common(1)
    return {"fixed_action": action, "fixed_accuracy": right / len(findings)}


def _best_fixed_description(findings: Sequence[ReferenceFinding], summary: ReferenceSummary) -> ReferenceSummary:
    """Try a few pictures' right answers on other pictures. One may beat the blank, as pieces stay near their starts."""
    grader = GAMES.get(findings[0]["game"]).grader
    truths = [json.loads(finding["truth"]) for finding in findings[: _ANSWERS_TRIED + _PICTURES_TRIED]]
    means = [Grade(summary["blank_score"], summary["blank_object_score"])]
    for answer in truths[:_ANSWERS_TRIED]:
        grades = [grader.grade(answer, truth) for truth in truths[_ANSWERS_TRIED:]]
        means.append(Grade(fmean(grade.score for grade in grades), fmean(grade.object_score for grade in grades)))
    return {
        "fixed_score": max(mean.score for mean in means),
        "fixed_object_score": max(mean.object_score for mean in means),
    }
