"""Converting between plans and documents, and the text of VET-Bench's questions.

Slots in a plan count from 0. Positions in a document count from 1, as in VET-Bench's files.
"""

import re
from collections.abc import Sequence
from itertools import pairwise, permutations
from string import ascii_uppercase
from typing import cast, get_args

from harness.api.source import Doc
from harness.results.checks import has_type
from harness.suites.vet.formats import (
    BallPosition,
    CardPosition,
    GameEntry,
    GeneratedDoc,
    Positions,
    PublishedDoc,
    QuestionEntry,
    SwapPositions,
)
from harness.suites.vet.motion import GAP_MS, SWAP_MS, swap_duration, swap_times, total_frames
from harness.suites.vet.plan import FPS, Plan, Slots, Step, Swap, follow
from harness.suites.vet.scene import CupModel, GameKind, Look, View

_OPTION = re.compile(r"(?<!\S)\(([A-Z])\) +(.+?)(?=\s+\([A-Z]\) |\s+Output your|\s*$)", re.MULTILINE)
_SIDES = {2: ("Left", "Right"), 3: ("Left", "Middle", "Right")}
_ORDINALS = ("First", "Second", "Third", "Fourth", "Fifth", "Sixth", "Seventh")
_LETTERS = {2: "A or B", 3: "A, B, or C", 4: "A, B, C, or D"}

_VIDEO_KEYS = ("video", "fps", "total_frames", "resolution", "task")

_MOST_SWAPS = 20


def doc_of(plan: Plan, index: int, swap_counts: Sequence[int] = ()) -> GeneratedDoc:
    """The document of a generated game. `index` numbers its video.

    It asks for the number of swaps if `swap_counts` gives the choices, and about the pause if the plan has one.
    """
    width, height = plan.resolution
    doc: GeneratedDoc = {
        "video": f"{plan.game}_{index + 1:03d}.mp4",
        "fps": plan.fps,
        "total_frames": total_frames(plan),
        "resolution": {"width": width, "height": height},
        "task": plan.game,
    }
    (_add_cups if plan.game == "cup" else _add_cards)(doc, plan)
    _add_choices_and_answer(doc, plan, swap_counts)
    doc["start"] = plan.start + 1
    doc["swaps"] = _positions(plan.swaps)
    if plan.script:
        doc["steps"] = [
            {"kind": step.kind, "pairs": _positions(step.pairs), "start": round(start, 3), "end": round(end, 3)}
            for step, (start, end) in zip(plan.steps, swap_times(plan), strict=True)
        ]
    if plan.speed != 1:
        doc["speed"] = plan.speed
    if plan.cup_colours:
        doc["cup_colours"] = list(plan.cup_colours)
    if plan.look:
        doc["look"] = plan.look._asdict()
    if plan.view:
        doc["view"] = plan.view._asdict()
    if plan.occluder:
        doc["occluder"] = True
    if plan.moving_camera:
        doc["moving_camera"] = True
    if plan.cup_model:
        doc["object_file"] = {"file": plan.cup_model.file, "sha256": plan.cup_model.sha256}
    return doc


def is_generated(doc: Doc) -> bool:
    """Whether `doc_of` made a document. Only then are its camera and its passing sides known."""
    return {"swaps", "game_settings"} <= doc.keys()


def asks_about_end(doc: Doc) -> bool:
    """False for a generated document whose answer is about the pause or the number of swaps."""
    return doc.keys().isdisjoint({"places", "counts"})


def is_intact(doc: Doc) -> bool:
    """Whether a generated document that was read from a file still has all that `plan_of` needs."""
    return (
        doc.keys() >= {*_VIDEO_KEYS, "game_settings", "initial", "start", "swaps"}
        and has_type(doc, GeneratedDoc)
        and f"num_{doc['task']}s" in doc["game_settings"]
        and ("look" not in doc or doc["look"].keys() == set(Look._fields))
        and ("view" not in doc or doc["view"].keys() == set(View._fields))
    )


def plan_of(document: Doc) -> Plan:
    """The plan of a generated document: the inverse of `doc_of`."""
    doc = cast(GeneratedDoc, document)
    is_cards = doc["task"] == "card"
    return Plan(
        game=doc["task"],
        objects=doc["game_settings"]["num_cards" if is_cards else "num_cups"],
        start=doc["start"] - 1,
        swaps=_swaps(doc["swaps"]),
        script=tuple(Step(step["kind"], _swaps(step["pairs"])) for step in doc.get("steps", ())),
        faces=tuple(face for face, _ in named_slots(doc["initial"])) if is_cards else (),
        other_balls=tuple(slot for _, slot in named_slots(doc["initial"])[1:]) if "arrangements" in doc else (),
        speed=doc.get("speed", 1.0),
        fps=cast(int, doc["fps"]),  # Only a published video can have a fractional rate.
        resolution=(doc["resolution"]["width"], doc["resolution"]["height"]),
        cup_colours=tuple(doc.get("cup_colours", ())),
        look=Look(**doc["look"]) if "look" in doc else None,
        view=View(**doc["view"]) if "view" in doc else None,
        occluder=doc.get("occluder", False),
        moving_camera=doc.get("moving_camera", False),
        cup_model=CupModel(model["file"], model["sha256"]) if (model := doc.get("object_file")) else None,
    )


def published_plan(document: Doc) -> Plan | None:
    """The plan of a published document, or None if it lacks metadata or has other timing than the published one.

    The passing sides aren't published, so they are made up.
    """
    if not {"start", "initial", "intermediate", "game_settings"} <= document.keys():
        return None
    if not _has_published_timing(doc := cast(PublishedDoc, document)):
        return None
    rows = arrangements(doc)
    start = doc["start"] - 1
    balls = named_slots(doc["initial"]) if doc["task"] == "cup" and isinstance(doc["initial"], list) else []
    return Plan(
        game=doc["task"],
        objects=len(rows[0]),
        start=start,
        swaps=swaps_between(rows),
        faces=tuple(rows[0]) if doc["task"] == "card" else (),
        other_balls=tuple(slot for _, slot in balls if slot != start),
    )


def known_plan(doc: Doc) -> Plan | None:
    """The plan of a generated or a published document, or None if the document doesn't give one."""
    return plan_of(doc) if is_generated(doc) else published_plan(doc)


def plan_with_same_timing(doc: Doc) -> Plan | None:
    """The document's plan or, without metadata, any plan with as many objects and frames at the published speed."""
    if "game_settings" in doc or not {"task", "options", "fps", "total_frames"} <= doc.keys():
        return known_plan(doc)
    if doc["task"] not in get_args(GameKind) or doc["fps"] != FPS or len(doc["options"]) < 2:
        return None
    plans = (Plan(doc["task"], len(doc["options"]), 0, (Swap(0, 1),) * swaps) for swaps in range(_MOST_SWAPS + 1))
    return next((plan for plan in plans if total_frames(plan) == doc["total_frames"]), None)


def game_entry(doc: Doc) -> GameEntry:
    """The entry of a generated document in `cup.json` or `card.json`."""
    return cast(GameEntry, {key: value for key, value in doc.items() if key in GameEntry.__annotations__})


def question_entry(doc: Doc, question: str | None) -> QuestionEntry:
    """The entry of a generated document in `QA.json`. A task with an environment has no question."""
    about_video = {key: doc[key] for key in (*_VIDEO_KEYS, "ground_truth")}
    return cast(QuestionEntry, about_video | {"question": question, "answer": doc["answer"]})


def options_in(question: str) -> list[str]:
    """The options that a question lists. The SGCoT prompt lists none."""
    found = _OPTION.findall(question)
    return [text for _, text in found] if ascii_uppercase.startswith("".join(letter for letter, _ in found)) else []


def options_for(objects: int) -> list[str]:
    """VET-Bench's names for the positions in a row of `objects`, from left to right."""
    return list(_SIDES.get(objects) or (f"{place} from left" for place in _ORDINALS[:objects]))


def asks_about_start(question: str) -> bool:
    """Whether a question is about the beginning of the video, not its end."""
    return "at the beginning" in question


def write_question(game: GameKind, target: str, options: Sequence[str], about_start: bool) -> str:
    """A question in VET-Bench's words, for a set that has no `QA.json`."""
    stem = f"Which cup contains the {target}" if game == "cup" else f"Where is the {target}"
    letters = _LETTERS.get(len(options), "A, B, C, etc.")
    return "\n".join(
        [
            f"{stem} at the {'beginning' if about_start else 'end'} of the video?",
            *(f"({letter}) {option}" for letter, option in zip(ascii_uppercase, options, strict=False)),
            f"Output your final answer ({letters}) in the format: $\\boxed{{<option>}}$.",
        ]
    )


def named_slots(positions: str | Positions) -> list[tuple[str, int]]:
    """Each ball's colour or card's face, with its slot. A row of cups, such as "213", names neither."""
    if isinstance(positions, str):
        return []
    listed: Sequence[BallPosition | CardPosition] = positions if isinstance(positions, list) else [positions]
    return [
        (place["card"], place["position"] - 1) if "card" in place else (place["color"], place["cup"] - 1)
        for place in listed
    ]


def arrangements(entry: GameEntry) -> list[Sequence[str]]:
    """What stands in each slot, at first and after each swap: a card's face, or a cup's first position."""
    first = entry["initial"]
    if entry["task"] != "card" and not isinstance(first, str):
        first = "".join(str(cup + 1) for cup in range(entry["game_settings"]["num_cups"]))
    rows: list[str | Positions] = [first, *entry["intermediate"]]
    return [row if isinstance(row, str) else _faces_from_left(row) for row in rows]


def swaps_between(rows: Sequence[Sequence[str]]) -> tuple[Swap, ...]:
    """The swaps that lead from each row to the next. Raises `ValueError` if a step is not one swap."""
    swaps = []
    for number, (before, after) in enumerate(pairwise(rows), start=1):
        moved = [slot for slot, pair in enumerate(zip(before, after, strict=False)) if len(set(pair)) == 2]
        if len(moved) != 2 or sorted(before) != sorted(after):
            raise ValueError(f"step {number} of `intermediate` is not one swap")
        swaps.append(Swap(*moved))
    return tuple(swaps)


def _positions(swaps: Sequence[Swap]) -> list[SwapPositions]:
    return [{"front": swap.front + 1, "back": swap.back + 1} for swap in swaps]


def _swaps(positions: Sequence[SwapPositions]) -> tuple[Swap, ...]:
    return tuple(Swap(swap["front"] - 1, swap["back"] - 1) for swap in positions)


def _add_cups(doc: GeneratedDoc, plan: Plan) -> None:
    def balls(slots: Slots) -> list[BallPosition]:
        return [{"color": colour, "cup": slot + 1} for colour, slot in zip(plan.ball_colours, slots, strict=True)]

    rows = ["".join(str(slots.index(slot) + 1) for slot in range(plan.objects)) for slots in _rows(plan)]
    doc["game_settings"] = {
        "num_cups": plan.objects,
        "swap_count": len(plan.swaps),
        "swaps_per_second": 1000 / swap_duration(plan),
        "interval_ms": GAP_MS["cup"],
    }
    doc["ground_truth"] = balls(plan.ends) if plan.other_balls else balls(plan.ends)[0]
    doc["initial"] = balls(plan.targets) if plan.other_balls else rows[0]
    doc["intermediate"] = rows[1:]


def _add_cards(doc: GeneratedDoc, plan: Plan) -> None:
    def row(slots: list[int]) -> list[CardPosition]:
        return [{"card": face, "position": slot + 1} for face, slot in zip(plan.faces, slots, strict=True)]

    rows = _rows(plan)
    doc["game_settings"] = {
        "num_cards": plan.objects,
        "swap_count": len(plan.swaps),
        "swap_duration_ms": round(swap_duration(plan)),
    }
    doc["initial"] = row(rows[0])
    doc["intermediate"] = [row(slots) for slots in rows[1:]]
    doc["ground_truth"] = row(rows[-1])


def _add_choices_and_answer(doc: GeneratedDoc, plan: Plan, swap_counts: Sequence[int]) -> None:
    """Only the question where one target ends gets `options`, so that it fails on any other instead of misleading."""
    labels = options_for(plan.objects)
    if swap_counts:
        doc["counts"], doc["answer"] = list(map(str, swap_counts)), ascii_uppercase[swap_counts.index(len(plan.swaps))]
        return
    if (before_pause := plan.steps_before("pause")) is not None:
        doc["places"], doc["answer"] = labels, ascii_uppercase[plan.targets_after(before_pause)[0]]
        return
    if not plan.other_balls:
        doc["options"], doc["answer"] = labels, ascii_uppercase[plan.answer]
        return
    endings = list(permutations(range(plan.objects), len(plan.targets)))
    doc["arrangements"] = [
        ", ".join(f"{ball}: {labels[slot].lower()}" for ball, slot in zip(plan.ball_colours, slots, strict=True))
        for slots in endings
    ]
    doc["answer"] = ascii_uppercase[endings.index(plan.ends)]


def _faces_from_left(cards: Positions) -> list[str]:
    return [face for face, _ in sorted(named_slots(cards), key=lambda card: card[1])]


def _rows(plan: Plan) -> list[list[int]]:
    """Each object's slot, at first and after each swap."""
    return [[follow(slot, plan.swaps[:done]) for slot in range(plan.objects)] for done in range(len(plan.swaps) + 1)]


def _has_published_timing(doc: GameEntry) -> bool:
    settings = doc["game_settings"]
    if doc["task"] == "card":
        return settings.get("swap_duration_ms") == SWAP_MS
    return (settings.get("swaps_per_second"), settings.get("interval_ms", 0)) == (1000 / SWAP_MS, GAP_MS["cup"])
