"""What a score on a game's positions should be held against: the best possible, and answers that never look."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import fmean

from harness.analysis.base import Analysis, Json, Line
from harness.api.registry import GAMES

_FEWEST_FOR_A_FIXED_ANSWER = 20
_ANSWERS_TRIED, _PICTURES_TRIED = 10, 100


class Yardsticks(Analysis):
    def describe(self, line: Line) -> Json | None:
        doc = line["doc"]
        if blank := line["details"].get("blank"):
            own = {"game": doc["game"], "truth": line["target"]} if "view" in doc else {}
            return {f"blank_{name}": value for name, value in blank.items()} | own
        if "best_possible" not in doc:
            return None
        kit = GAMES.get(doc["game"])
        sees_secrets = kit.rules.has_secrets and not kit.forecast
        return {"best_possible": doc["best_possible"], "sees_secrets": sees_secrets, "accepted": doc["accepted"]}

    def summarise(self, findings: Sequence[Json]) -> Json:
        first = findings[0]
        names = [name for name in ("best_possible", "blank_score", "blank_object_score") if name in first]
        summary: Json = {name: fmean(found[name] for found in findings) for name in names}
        if "best_possible" in first:
            summary["sees_secrets"] = first["sees_secrets"]
        # On a few samples some answer does well by luck.
        if len(findings) >= _FEWEST_FOR_A_FIXED_ANSWER:
            summary |= _fixed_prediction(findings) if "accepted" in first else {}
            summary |= _fixed_description(findings, summary) if "truth" in first else {}
        return summary

    def notes(self, summary: Json) -> Iterable[str]:
        if "best_possible" in summary:
            knowledge = "policy and saw what it sees" if summary["sees_secrets"] else "policy"
            facts = [f"best possible {summary['best_possible']:.3f}, for one who knew the other player's {knowledge}"]
        else:
            facts = [
                "a blank answer scores {blank_score:.3f}, and {blank_object_score:.3f} on objects".format(**summary)
            ]
        if "fixed_action" in summary:
            facts.append("always answering {fixed_action} scores {fixed_accuracy:.3f}".format(**summary))
        if "fixed_score" in summary:
            facts.append(
                "one answer for every picture can score {fixed_score:.2f}, and {fixed_object_score:.2f}".format(
                    **summary
                )
            )
        yield "; ".join(facts)


def _fixed_prediction(findings: Sequence[Json]) -> Json:
    ((action, right),) = Counter(action for found in findings for action in found["accepted"]).most_common(1)
    return {"fixed_action": action, "fixed_accuracy": right / len(findings)}


def _fixed_description(findings: Sequence[Json], blanks: Json) -> Json:
    """The best of a blank and of a few pictures' right answers, on other pictures. Pieces stay near their starts."""
    percept = GAMES.get(findings[0]["game"]).percept
    truths = [json.loads(found["truth"]) for found in findings[: _ANSWERS_TRIED + _PICTURES_TRIED]]
    grades = [[percept.grade(answer, truth) for truth in truths[_ANSWERS_TRIED:]] for answer in truths[:_ANSWERS_TRIED]]
    return {
        f"fixed_{name}": max(blanks[f"blank_{name}"], *(fmean(getattr(each, name) for each in row) for row in grades))
        for name in ("score", "object_score")
    }
