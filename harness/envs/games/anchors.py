"""Normalising returns, so that random play gets 0 and the oracle 1."""

from collections.abc import Mapping
from typing import Any

from harness.api.errors import UsageError, unknown_name

Anchors = Mapping[str, Mapping[str, Any]]
"""For each measure: `random`, `oracle`, and its `weight` if there are several."""


def normalise(measures: Mapping[str, float], anchors: Anchors) -> float:
    """Never clipped."""
    weights = {name: anchor.get("weight", 1) for name, anchor in anchors.items()}
    total = 0.0
    for name, anchor in anchors.items():
        if name not in measures:
            raise UsageError(f"environment.anchors.measures: {unknown_name('measure', name, measures)}")
        total += weights[name] * (measures[name] - anchor["random"]) / (anchor["oracle"] - anchor["random"])
    return float(total / sum(weights.values()))


def check_anchors(anchors: Anchors) -> None:
    for name, anchor in anchors.items():
        if anchor["oracle"] <= anchor["random"]:
            raise UsageError(f"environment.anchors.measures.{name}: `oracle` must be above `random`.")
