"""Normalising returns, so that random play gets 0 and the oracle 1."""

from collections.abc import Mapping, Sequence
from typing import Any

from harness.api.errors import UsageError, unknown_name
from harness.api.source import Doc
from harness.envs.games.players import MODEL, Player, describe, spelled_out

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


def anchors_hold(stated: Mapping[str, Any], players: Sequence[Player], doc: Doc) -> bool:
    """They belong to one set of rules, one opponent and its seats. The wording of a prompt doesn't touch them."""
    played = _seatings(players, doc["both_seats"])
    if stated.get("either_seat"):
        are_seated = played <= _seatings(stated["seats"], both_seats=True)
    else:
        are_seated = played == _seatings(stated["seats"], stated.get("both_seats", False))
    return bool(are_seated and stated.get("rules", {}) == doc["rules"])


def _seatings(players: Sequence[Player], both_seats: bool) -> set[tuple[str, ...]]:
    each = map(spelled_out, players)
    names = tuple(str(one.get("model", MODEL)) if one["type"] == MODEL else describe(one) for one in each)
    return {names, names[::-1]} if both_seats else {names}
