"""The Arcade Learning Environment.

Loading the cartridge takes longer than a whole game, so there is one emulator, and each game keeps a saved state.
"""

from collections.abc import Sequence
from functools import cache
from threading import Lock
from typing import Any, NamedTuple

from harness.api.extras import require
from harness.envs.games.atari_pong.screen import Screen, read_screen

_IN_USE = Lock()


class Moment(NamedTuple):
    state: Any
    screen: Screen
    rewards: Sequence[int]
    """For each frame: 1 if the right paddle scored, and -1 if the left did."""


def run(state: Any, inputs: Sequence[int]) -> Moment:
    """One frame for each input, from a saved state or, with None, from the start."""
    with _IN_USE:
        emulator, start = _emulator()
        emulator.restoreState(start if state is None else state)
        rewards = [emulator.act(each) for each in inputs]
        return Moment(emulator.cloneState(), read_screen(emulator.getScreen(), emulator.getScreenRGB()), rewards)


@cache
def _emulator() -> tuple[Any, Any]:
    require("games", "ale_py")
    from ale_py import ALEInterface, LoggerMode, roms

    ALEInterface.setLoggerMode(LoggerMode.Error)
    emulator = ALEInterface()
    # A saved state lacks the last input, so the emulator's own sticky actions would leak from game to game.
    emulator.setFloat("repeat_action_probability", 0)
    emulator.loadROM(roms.get_rom_path("pong"))
    emulator.reset_game()
    return emulator, emulator.cloneState()
