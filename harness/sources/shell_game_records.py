"""Plans as documents in VET-Bench's published shapes, where positions count from 1."""

from string import ascii_uppercase
from typing import Any

from harness.api.source import Doc
from harness.envs.shell_game.layout import stage_for
from harness.envs.shell_game.motion import FPS, GAP_MS, swap_duration, total_frames
from harness.envs.shell_game.plan import Plan, Swap

_VIDEO_KEYS = ("video", "fps", "total_frames", "resolution", "task")
_SIDES = {2: ("Left", "Right"), 3: ("Left", "Middle", "Right")}
_ORDINALS = ("First", "Second", "Third", "Fourth", "Fifth", "Sixth", "Seventh")


def doc_of(plan: Plan, index: int) -> Doc:
    """The published record, the options and answer, and what that record leaves out: the start and passing sides."""
    camera = stage_for(plan.game, plan.objects).camera
    return {
        "video": f"{plan.game}_{index + 1:03d}.mp4",
        "fps": FPS,
        "total_frames": total_frames(plan),
        "resolution": {"width": camera.width, "height": camera.height},
        "task": plan.game,
        **(_cup_fields(plan) if plan.game == "cup" else _card_fields(plan)),
        "options": list(_SIDES.get(plan.objects) or (f"{place} from left" for place in _ORDINALS[: plan.objects])),
        "answer": ascii_uppercase[plan.answer],
        "start": plan.start + 1,
        "swaps": [{"front": swap.front + 1, "back": swap.back + 1} for swap in plan.swaps],
        **({"speed": plan.speed} if plan.speed != 1 else {}),
    }


def plan_of(doc: Doc) -> Plan:
    """The inverse of `doc_of`."""
    return Plan(
        game=doc["task"],
        objects=len(doc["initial"]),
        start=doc["start"] - 1,
        swaps=tuple(Swap(swap["front"] - 1, swap["back"] - 1) for swap in doc["swaps"]),
        faces=tuple(card["card"] for card in doc["initial"]) if doc["task"] == "card" else (),
        speed=doc.get("speed", 1.0),
    )


def metadata_record(doc: Doc) -> dict[str, Any]:
    """An entry of `cup.json` or `card.json`."""
    keys = {*_VIDEO_KEYS, "game_settings", "initial", "intermediate", "ground_truth"}
    return {key: value for key, value in doc.items() if key in keys}


def question_record(doc: Doc, question: str | None) -> dict[str, Any]:
    """An entry of `QA.json`."""
    return {**{key: doc[key] for key in (*_VIDEO_KEYS, "ground_truth")}, "question": question, "answer": doc["answer"]}


def _cup_fields(plan: Plan) -> dict[str, Any]:
    rows = ["".join(str(slots.index(slot) + 1) for slot in range(plan.objects)) for slots in _arrangements(plan)]
    return {
        "game_settings": {
            "num_cups": plan.objects,
            "swap_count": len(plan.swaps),
            "swaps_per_second": 1000 / swap_duration(plan),
            "interval_ms": GAP_MS["cup"],
        },
        "ground_truth": {"color": "Red", "cup": plan.answer + 1},
        "initial": rows[0],
        "intermediate": rows[1:],
    }


def _card_fields(plan: Plan) -> dict[str, Any]:
    def row(slots: list[int]) -> list[dict[str, Any]]:
        return [{"card": face, "position": slot + 1} for face, slot in zip(plan.faces, slots, strict=True)]

    arrangements = _arrangements(plan)
    return {
        "game_settings": {
            "num_cards": plan.objects,
            "swap_count": len(plan.swaps),
            "swap_duration_ms": round(swap_duration(plan)),
        },
        "initial": row(arrangements[0]),
        "intermediate": [row(slots) for slots in arrangements[1:]],
        "ground_truth": row(arrangements[-1]),
    }


def _arrangements(plan: Plan) -> list[list[int]]:
    return [plan.slots_after(done) for done in range(len(plan.swaps) + 1)]
