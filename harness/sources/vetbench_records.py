"""The game in a record of VET-Bench's `cup.json` or `card.json`, in each published shape. Positions count from 1."""

from collections.abc import Sequence
from itertools import pairwise

from harness.api.source import Doc
from harness.envs.shell_game.motion import GAP_MS, SWAP_MS
from harness.envs.shell_game.plan import Plan, Swap


def published_plan(doc: Doc) -> Plan | None:
    """None if the document doesn't give its game, or its timing isn't the published one. Passing sides are made up."""
    if not {"start", "initial", "intermediate", "game_settings"} <= doc.keys() or not _has_published_timing(doc):
        return None
    rows = arrangements(doc)
    start = doc["start"] - 1
    balls = (
        [ball["cup"] - 1 for ball in doc["initial"]]
        if doc["task"] == "cup" and isinstance(doc["initial"], list)
        else []
    )
    return Plan(
        game=doc["task"],
        objects=len(rows[0]),
        start=start,
        swaps=swaps_between(rows),
        faces=tuple(rows[0]) if doc["task"] == "card" else (),
        other_balls=tuple(slot for slot in balls if slot != start),
    )


def arrangements(record: Doc) -> list[Sequence[str]]:
    """What stands in each slot, at first and after each swap: a card's face, or the number of a cup's first slot."""
    if record["task"] == "card":
        return [_cards_in_order(row) for row in (record["initial"], *record["intermediate"])]
    cups = range(1, record["game_settings"]["num_cups"] + 1)
    first = record["initial"] if isinstance(record["initial"], str) else "".join(map(str, cups))
    return [first, *record["intermediate"]]


def swaps_between(rows: Sequence[Sequence[str]]) -> tuple[Swap, ...]:
    """Raises `ValueError` unless each row is one swap away from the row before."""
    swaps = []
    for number, (before, after) in enumerate(pairwise(rows), start=1):
        moved = [slot for slot, pair in enumerate(zip(before, after, strict=False)) if len(set(pair)) == 2]
        if len(moved) != 2 or sorted(before) != sorted(after):
            raise ValueError(f"step {number} of `intermediate` is not one swap")
        swaps.append(Swap(*moved))
    return tuple(swaps)


def _cards_in_order(row: Sequence[Doc]) -> list[str]:
    return [card["card"] for card in sorted(row, key=lambda card: card["position"])]


def _has_published_timing(doc: Doc) -> bool:
    settings = doc["game_settings"]
    if doc["task"] == "card":
        return bool(settings.get("swap_duration_ms") == SWAP_MS)
    return (settings.get("swaps_per_second"), settings.get("interval_ms", 0)) == (1000 / SWAP_MS, GAP_MS["cup"])
