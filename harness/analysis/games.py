"""The shell game behind a document."""

from typing import get_args

from harness.api.source import Doc
from harness.envs.shell_game.motion import total_frames
from harness.envs.shell_game.plan import FPS, Game, Plan, Swap
from harness.sources.shell_game_records import plan_of
from harness.sources.vetbench_records import published_plan

_MOST_SWAPS = 20


def is_ours(doc: Doc) -> bool:
    """Only then are the camera and the passing sides known."""
    return {"swaps", "game_settings"} <= doc.keys()


def game_of(doc: Doc) -> Plan | None:
    return plan_of(doc) if is_ours(doc) else published_plan(doc)


def table_of(doc: Doc) -> Plan | None:
    """The game or, without metadata, some game with as many objects that lasts as long at the published speed."""
    if "game_settings" in doc or not {"task", "options", "fps", "total_frames"} <= doc.keys():
        return game_of(doc)
    if doc["task"] not in get_args(Game) or doc["fps"] != FPS or len(doc["options"]) < 2:
        return None
    plans = (Plan(doc["task"], len(doc["options"]), 0, (Swap(0, 1),) * swaps) for swaps in range(_MOST_SWAPS + 1))
    return next((plan for plan in plans if total_frames(plan) == doc["total_frames"]), None)
