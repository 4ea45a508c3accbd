"""Both cards and both stakes, in four equal parts."""

from collections.abc import Mapping
from typing import Any

from harness.envs.games.game import SEATS, Frame, Grade, View
from harness.envs.games.grading import grade_matrix, number
from harness.envs.games.kuhn_poker.hand import HIDDEN

_KEYS = [f"player_{seat}_{part}" for part in ("card", "chips") for seat in SEATS]
_ANTE = 1
_SYNONYMS = {"jack": "J", "queen": "Q", "king": "K", "unknown": HIDDEN, "hidden": HIDDEN, "face down": HIDDEN}


class Table:
    """A card's back and a lone ante are the background. The objects are the faces and the bets."""

    def frame(self, shown: Frame) -> Frame:
        return shown

    def truth(self, view: View) -> Mapping[str, Any]:
        return dict(zip(_KEYS, [*view["cards"], *view["chips"]], strict=True))

    def blank(self, view: View) -> Mapping[str, Any]:
        return self.truth({"cards": [HIDDEN, HIDDEN], "chips": [_ANTE, _ANTE]})

    def grade(self, answer: Mapping[str, Any], truth: Mapping[str, Any]) -> Grade:
        given = [_symbol(answer.get(key)) for key in _KEYS]
        return grade_matrix([given], [[str(truth[key]) for key in _KEYS]], (HIDDEN, str(_ANTE)))


def _symbol(value: Any) -> Any:
    if (count := number(value)) is not None:
        return f"{count:g}"
    return _SYNONYMS.get(value.strip().casefold(), value) if isinstance(value, str) else value
