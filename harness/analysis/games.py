"""The shell game behind a document."""

from harness.api.source import Doc
from harness.envs.shell_game.plan import Plan
from harness.sources.shell_game_records import plan_of
from harness.sources.vetbench_records import published_plan


def is_ours(doc: Doc) -> bool:
    """Only then are the camera and the passing sides known."""
    return {"swaps", "game_settings"} <= doc.keys()


def game_of(doc: Doc) -> Plan | None:
    return plan_of(doc) if is_ours(doc) else published_plan(doc)
