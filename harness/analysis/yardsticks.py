"""What a score on a game's positions should be held against: the best possible, or a blank answer."""

from collections.abc import Iterable, Sequence
from statistics import fmean

from harness.analysis.base import Analysis, Json, Line
from harness.api.registry import GAMES


class Yardsticks(Analysis):
    def describe(self, line: Line) -> Json | None:
        if blank := line["details"].get("blank"):
            return {f"blank_{name}": value for name, value in blank.items()}
        if "best_possible" not in (doc := line["doc"]):
            return None
        kit = GAMES.get(doc["game"])
        return {"best_possible": doc["best_possible"], "sees_secrets": kit.rules.has_secrets and not kit.forecast}

    def summarise(self, findings: Sequence[Json]) -> Json:
        return {
            name: first if isinstance(first, bool) else fmean(found[name] for found in findings)
            for name, first in findings[0].items()
        }

    def notes(self, summary: Json) -> Iterable[str]:
        if "best_possible" in summary:
            knowledge = "policy and saw what it sees" if summary["sees_secrets"] else "policy"
            yield f"best possible {summary['best_possible']:.3f}, for one who knew the other player's {knowledge}"
        else:
            score, objects = summary["blank_score"], summary["blank_object_score"]
            yield f"a blank answer scores {score:.3f}, and {objects:.3f} on objects"
