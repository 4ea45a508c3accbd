"""The papers' own figures, and how far ours can be set beside them."""

import json
from functools import cache
from pathlib import Path
from typing import Any


def published(task: str) -> dict[str, Any] | None:
    """The figures that belong beside a task or a group, as fractions, the best first."""
    for table in _tables():
        for use in table["uses"]:
            if task in use["tasks"]:
                column = use["tasks"].index(task)
                rows = [
                    {"label": label, "score": round(percents[column] / 100, 4)}
                    for label, percents in table["percent"].items()
                    if column < len(percents) and percents[column] is not None
                ]
                about = {"source": table["source"], "is_comparable": use["is_comparable"], "note": use["note"]}
                return about | {"rows": sorted(rows, key=lambda row: -row["score"])}
    return None


@cache
def _tables() -> Any:
    return json.loads(Path(__file__).with_name("published.json").read_bytes())["tables"]
