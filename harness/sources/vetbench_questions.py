"""The text of VET-Bench's questions: reading what one asks, and writing one where `QA.json` is absent."""

import re
from collections.abc import Sequence
from string import ascii_uppercase

from harness.envs.shell_game.plan import Game

_OPTION = re.compile(r"(?<!\S)\(([A-Z])\) +(.+?)(?=\s+\([A-Z]\) |\s+Output your|\s*$)", re.MULTILINE)
_SIDES = {2: ("Left", "Right"), 3: ("Left", "Middle", "Right")}
_ORDINALS = ("First", "Second", "Third", "Fourth", "Fifth", "Sixth", "Seventh")
_LETTERS = {2: "A or B", 3: "A, B, or C", 4: "A, B, C, or D"}


def options_in(question: str) -> list[str]:
    """Empty if it lists none, as the SGCoT prompt doesn't."""
    found = _OPTION.findall(question)
    return [text for _, text in found] if ascii_uppercase.startswith("".join(letter for letter, _ in found)) else []


def options_for(objects: int) -> list[str]:
    return list(_SIDES.get(objects) or (f"{place} from left" for place in _ORDINALS[:objects]))


def asks_about_start(question: str) -> bool:
    return "at the beginning" in question


def write_question(game: Game, target: str, options: Sequence[str], about_start: bool) -> str:
    stem = f"Which cup contains the {target}" if game == "cup" else f"Where is the {target}"
    letters = _LETTERS.get(len(options), "A, B, C, etc.")
    return "\n".join(
        [
            f"{stem} at the {'beginning' if about_start else 'end'} of the video?",
            *(f"({letter}) {option}" for letter, option in zip(ascii_uppercase, options, strict=False)),
            f"Output your final answer ({letters}) in the format: $\\boxed{{<option>}}$.",
        ]
    )
