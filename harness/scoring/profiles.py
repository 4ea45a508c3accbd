"""Where a score comes from: its parts by kind of document, and the answers that were given."""

from collections import Counter
from collections.abc import Mapping, Sequence
from string import ascii_uppercase
from typing import Any

from harness.scoring.summary import Aggregations, Line, Measure, summarise_task


def breakdowns(
    measure: Measure, scored: Sequence[Line], higher_is_better: bool, aggregations: Aggregations | None = None
) -> dict[str, dict[str, Any]]:
    """For each breakdown and each of its values, in order, the score of the lines that have it."""
    parts: dict[str, dict[str, list[Line]]] = {}
    for line in scored:
        for name, values in line.get("breakdowns", {}).items():
            for value in values:
                parts.setdefault(name, {}).setdefault(value, []).append(line)

    def figures(lines: Sequence[Line]) -> dict[str, Any]:
        headline = summarise_task([measure], lines, len(lines), higher_is_better, aggregations).headline()
        return {key: headline[key] for key in ("score", "ci95", "n", "chance", "p_value")}

    return {
        name: {value: figures(by_value[value]) for value in sorted(by_value, key=_numbers_first)}
        for name, by_value in parts.items()
    }


def answer_spread(scored: Sequence[Line]) -> dict[str, dict[str, Any]]:
    """For each letter, how often it was given and how often it was right, and its text if that never changes."""
    details = (line["details"] for line in scored if "choices" in line["details"])
    questions = [question for each in details for question in each.get("rotations", [each])]
    given = Counter(question["chosen"] for question in questions)
    right = Counter(index for question in questions for index in question["accepted"])
    most = max((len(question["choices"]) for question in questions), default=0)
    return {
        ascii_uppercase[index]: {"text": _shared_text(questions, index), "given": given[index], "right": right[index]}
        for index in range(most)
    }


def _shared_text(questions: Sequence[Mapping[str, Any]], index: int) -> str | None:
    texts = {text for question in questions for text in question["choices"][index : index + 1]}
    return texts.pop() if len(texts) == 1 else None


def _numbers_first(value: str) -> tuple[float, str]:
    try:
        return (float(value) if value[-1].isdigit() else float("inf")), value
    except (ValueError, IndexError):
        return float("inf"), value
