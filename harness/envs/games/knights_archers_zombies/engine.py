"""PettingZoo's environment, without its screen."""

import sys
from functools import cache
from typing import Any

from harness.api.extras import require


def new_engine(seed: int, **settings: int) -> Any:
    engine = _unseen_engine()(num_archers=1, num_knights=1, **settings)
    engine.reset(seed=seed)
    return engine


@cache
def _unseen_engine() -> Any:
    require("games", "pettingzoo", "pygame")
    # Importing the module turns this on for the whole process.
    dont_write_bytecode = sys.dont_write_bytecode
    from pettingzoo.butterfly.knights_archers_zombies.knights_archers_zombies import raw_env

    sys.dont_write_bytecode = dont_write_bytecode

    class Unseen(raw_env):  # type: ignore[misc]
        """The two surfaces would take 7 MB a game, and the rules never read them."""

        def _get_screen(self) -> None:
            return None

        def _generate_background(self) -> None:
            return None

    return Unseen
