"""What stands behind the return of a game: the moves that were made for the model, and the anchors."""

from collections.abc import Iterable, Sequence
from statistics import fmean

from harness.analysis.base import Analysis, Json, Line

_MOSTLY = 0.5
_SOURCES = {"paper": "the paper's anchors", "measured": "our measured anchors", "exact": "exact anchors"}


class Moves(Analysis):
    def describe(self, line: Line) -> Json | None:
        if "moves" not in (details := line["details"]):
            return None
        asked = [request for request in line["requests"] if "model" not in request]
        return {
            "moves": sum(request["retry"] == 0 for request in asked),
            "asked_again": sum(request["retry"] == 1 for request in asked),
            "fallbacks": sum(details["players"][each["seat"]] == "model" for each in details["fallbacks"]),
            "guest_fallbacks": sum(details["players"][each["seat"]] != "model" for each in details["fallbacks"]),
            "measures": details["measures"],
            "anchors": details["anchors"],
        }

    def summarise(self, findings: Sequence[Json]) -> Json:
        counts = {
            key: sum(found[key] for found in findings)
            for key in ("moves", "asked_again", "fallbacks", "guest_fallbacks")
        }
        return {
            **counts,
            "fallback_rate": counts["fallbacks"] / counts["moves"] if counts["moves"] else None,
            "measures": {
                name: fmean(found["measures"][name] for found in findings) for name in findings[0]["measures"]
            },
            "anchors": findings[0]["anchors"],
        }

    def notes(self, summary: Json) -> Iterable[str]:
        facts = [f"normalised by {_SOURCES[summary['anchors']['source']]}"]
        facts += [f"mean {name} {value:.2f}" for name, value in summary["measures"].items() if name != "return"]
        if summary["moves"]:
            facts.append(
                f"of {summary['moves']:,} moves, {summary['asked_again']:,} were asked again and "
                f"{summary['fallbacks']:,} ({summary['fallback_rate']:.1%}) fell back"
            )
        else:
            facts.append("the model under test made no move, so this is the first player's score")
        if summary["guest_fallbacks"]:
            facts.append(f"{summary['guest_fallbacks']:,} of the other model's fell back")
        yield "; ".join(facts)
        if not summary["anchors"]["hold"]:
            yield "the anchors belong to other players, seats or rules, so go by the raw return"

    def mark(self, summary: Json) -> str | None:
        marks = {
            "anchors don't hold": not summary["anchors"]["hold"],
            "mostly fallback moves": (summary["fallback_rate"] or 0) > _MOSTLY,
        }
        return ", ".join(mark for mark, applies in marks.items() if applies) or None
