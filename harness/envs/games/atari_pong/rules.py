"""The paper's settings around the emulator: frame skip, sticky actions, an idle start and a short match."""

from collections import deque
from collections.abc import Mapping, Sequence
from random import Random
from typing import Any

from harness.envs.games.atari_pong.console import run
from harness.envs.games.atari_pong.screen import Screen, sight
from harness.envs.games.counts import check_counts
from harness.envs.games.game import Frame, Game, View

STAY, UP, DOWN = "<STAY>", "<UP>", "<DOWN>"
FRAME_SKIP, STICKINESS = 4, 0.25

_INPUTS = {STAY: 0, UP: 3, DOWN: 4}
_FRAMES_SHOWN, _LONGEST_IDLE = 4, 30
_FULL_MATCH = 21


class AtariPong(Game):
    built_in_seats = (1,)
    steps_per_second = 10

    def __init__(self, seed: int, winning_score: int = 3, max_steps: int = 1000) -> None:
        check_counts("doc_source.rules", _FULL_MATCH, winning_score=winning_score)
        check_counts("doc_source.rules", 10_000, max_steps=max_steps)
        self._winning_score, self._max_steps = winning_score, max_steps
        self._rng = Random(seed)
        self._state: Any = None
        self._held = STAY
        self._points = [0, 0]
        self._step = 0
        self._shown: deque[tuple[Screen, Mapping[str, Any]]] = deque(maxlen=_FRAMES_SHOWN)
        for _ in range(self._rng.randint(1, _LONGEST_IDLE)):
            self._advance(STAY)
        while len(self._shown) < _FRAMES_SHOWN:
            self._shown.appendleft(self._shown[0])

    def acting(self) -> Sequence[int]:
        return [0] if max(self._points) < self._winning_score and self._step < self._max_steps else []

    def legal_actions(self, seat: int) -> Sequence[str]:
        return list(_INPUTS)

    def play(self, actions: Mapping[int, str]) -> None:
        self._advance(actions[0])
        self._step += 1

    def view(self, seat: int) -> View:
        return {
            "step": self._step,
            "max_steps": self._max_steps,
            "winning_score": self._winning_score,
            "points": self._points_shown,
            "sights": [seen for _, seen in self._shown],
        }

    def frames(self, seat: int) -> Sequence[Frame]:
        return [screen for screen, _ in self._shown]

    def returns(self) -> Sequence[float]:
        return list(self._points)

    def measures(self, tested: Sequence[int]) -> Mapping[str, float]:
        return {"return": self._points[0], "steps": self._step}

    def _advance(self, action: str) -> None:
        inputs = []
        for _ in range(FRAME_SKIP):
            if self._rng.random() >= STICKINESS:
                self._held = action
            inputs.append(_INPUTS[self._held])
        self._state, screen, rewards = run(self._state, inputs)
        self._shown.append((screen, sight(screen)))
        for reward in rewards:
            # The screen shows a point one frame after it is scored.
            self._points_shown = {"right": self._points[0], "left": self._points[1]}
            self._points[reward < 0] += abs(reward)
