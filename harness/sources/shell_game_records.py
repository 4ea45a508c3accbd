"""Plans as documents in VET-Bench's published shapes, where positions count from 1."""

from collections.abc import Sequence
from itertools import permutations
from string import ascii_uppercase
from typing import Any

from harness.api.source import Doc
from harness.envs.shell_game.look import Look, View
from harness.envs.shell_game.motion import GAP_MS, swap_duration, total_frames
from harness.envs.shell_game.plan import Plan, Swap, follow
from harness.sources.vetbench_questions import options_for

_VIDEO_KEYS = ("video", "fps", "total_frames", "resolution", "task")


def doc_of(plan: Plan, index: int) -> Doc:
    """The published record, the choices and answer, and the rest of the plan, which that record leaves out."""
    width, height = plan.resolution
    return {
        "video": f"{plan.game}_{index + 1:03d}.mp4",
        "fps": plan.fps,
        "total_frames": total_frames(plan),
        "resolution": {"width": width, "height": height},
        "task": plan.game,
        **(_cup_fields(plan) if plan.game == "cup" else _card_fields(plan)),
        **_choices_and_answer(plan),
        "start": plan.start + 1,
        "swaps": [{"front": swap.front + 1, "back": swap.back + 1} for swap in plan.swaps],
        **({"speed": plan.speed} if plan.speed != 1 else {}),
        **({"cup_colours": list(plan.cup_colours)} if plan.cup_colours else {}),
        **({"look": plan.look._asdict()} if plan.look else {}),
        **({"view": plan.view._asdict()} if plan.view else {}),
    }


def plan_of(doc: Doc) -> Plan:
    """The inverse of `doc_of`."""
    return Plan(
        game=doc["task"],
        objects=doc["game_settings"][f"num_{doc['task']}s"],
        start=doc["start"] - 1,
        swaps=tuple(Swap(swap["front"] - 1, swap["back"] - 1) for swap in doc["swaps"]),
        faces=tuple(card["card"] for card in doc["initial"]) if doc["task"] == "card" else (),
        other_balls=tuple(ball["cup"] - 1 for ball in doc["initial"][1:]) if "arrangements" in doc else (),
        speed=doc.get("speed", 1.0),
        fps=doc["fps"],
        resolution=(doc["resolution"]["width"], doc["resolution"]["height"]),
        cup_colours=tuple(doc.get("cup_colours", ())),
        look=Look(**doc["look"]) if "look" in doc else None,
        view=View(**doc["view"]) if "view" in doc else None,
    )


def metadata_record(doc: Doc) -> dict[str, Any]:
    """An entry of `cup.json` or `card.json`."""
    keys = {*_VIDEO_KEYS, "game_settings", "initial", "intermediate", "ground_truth"}
    return {key: value for key, value in doc.items() if key in keys}


def question_record(doc: Doc, question: str | None) -> dict[str, Any]:
    """An entry of `QA.json`."""
    return {**{key: doc[key] for key in (*_VIDEO_KEYS, "ground_truth")}, "question": question, "answer": doc["answer"]}


def _choices_and_answer(plan: Plan) -> dict[str, Any]:
    """Several balls have no `options`, so that a question about one ball fails on them instead of misleading."""
    labels = options_for(plan.objects)
    if not plan.other_balls:
        return {"options": labels, "answer": ascii_uppercase[plan.answer]}
    arrangements = list(permutations(range(plan.objects), len(plan.targets)))
    return {
        "arrangements": [
            ", ".join(f"{ball}: {labels[slot].lower()}" for ball, slot in zip(plan.ball_colours, slots, strict=True))
            for slots in arrangements
        ],
        "answer": ascii_uppercase[arrangements.index(tuple(follow(start, plan.swaps) for start in plan.targets))],
    }


def _cup_fields(plan: Plan) -> dict[str, Any]:
    def balls(swaps: Sequence[Swap]) -> list[dict[str, Any]]:
        starts = zip(plan.ball_colours, plan.targets, strict=True)
        return [{"color": colour, "cup": follow(start, swaps) + 1} for colour, start in starts]

    rows = ["".join(str(slots.index(slot) + 1) for slot in range(plan.objects)) for slots in _rows(plan)]
    return {
        "game_settings": {
            "num_cups": plan.objects,
            "swap_count": len(plan.swaps),
            "swaps_per_second": 1000 / swap_duration(plan),
            "interval_ms": GAP_MS["cup"],
        },
        "ground_truth": balls(plan.swaps) if plan.other_balls else balls(plan.swaps)[0],
        "initial": balls(()) if plan.other_balls else rows[0],
        "intermediate": rows[1:],
    }


def _card_fields(plan: Plan) -> dict[str, Any]:
    def row(slots: list[int]) -> list[dict[str, Any]]:
        return [{"card": face, "position": slot + 1} for face, slot in zip(plan.faces, slots, strict=True)]

    rows = _rows(plan)
    return {
        "game_settings": {
            "num_cards": plan.objects,
            "swap_count": len(plan.swaps),
            "swap_duration_ms": round(swap_duration(plan)),
        },
        "initial": row(rows[0]),
        "intermediate": [row(slots) for slots in rows[1:]],
        "ground_truth": row(rows[-1]),
    }


def _rows(plan: Plan) -> list[list[int]]:
    return [plan.slots_after(done) for done in range(len(plan.swaps) + 1)]
