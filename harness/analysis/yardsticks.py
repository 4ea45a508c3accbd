"""What a score on a game's positions should be held against: the best possible, or a blank answer."""

from collections.abc import Iterable, Sequence
from statistics import fmean

from harness.analysis.base import Analysis, Json, Line


class Yardsticks(Analysis):
    def describe(self, line: Line) -> Json | None:
        if blank := line["details"].get("blank"):
            return {f"blank_{name}": value for name, value in blank.items()}
        return {"best_possible": line["doc"]["best_possible"]} if "best_possible" in line["doc"] else None

    def summarise(self, findings: Sequence[Json]) -> Json:
        return {name: fmean(found[name] for found in findings) for name in findings[0]}

    def notes(self, summary: Json) -> Iterable[str]:
        if "best_possible" in summary:
            yield f"best possible {summary['best_possible']:.3f}, for one who knew the other player's policy"
        else:
            score, objects = summary["blank_score"], summary["blank_object_score"]
            yield f"a blank answer scores {score:.3f}, and {objects:.3f} on objects"
