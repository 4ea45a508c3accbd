"""Other looks for the same games. Each draws from a seed of its own, so the plans that it is given stay as dealt."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from random import Random

import numpy as np

from harness.api.hashing import derive_seed
from harness.envs.shell_game.dealing import rounds
from harness.envs.shell_game.look import (
    BALL_COLOURS,
    CARD_BACKS,
    COLOURS,
    DISTINCT_CUPS,
    FINISHES,
    LIGHTS,
    TABLES,
    Look,
    View,
)
from harness.envs.shell_game.plan import Game, Plan

_LEAST_CONTRAST = 0.27
# A table is lit more or less than the thing in front of it: it darkens towards the edges, and a cup has a shaded side.
_RELATIVE_LIGHT = np.linspace(0.5, 1.4, 10)[:, None]
# From higher up, a raised cup would hide its ball.
_ELEVATIONS: dict[Game, tuple[int, int]] = {"cup": (32, 50), "card": (58, 90)}


def with_varied_scenes(plans: Iterable[Plan], seed: int) -> Iterator[Plan]:
    """A scene depends on the seed and the plan's place in the series, and not on its start or its swaps."""
    for index, plan in enumerate(plans):
        rng = Random(derive_seed("shell_game scene", plan.game, seed, index))
        view = View(
            elevation=rng.randint(*_ELEVATIONS[plan.game]),
            bearing=rng.randint(-12, 12),
            vertical_fov=rng.randint(16, 34),
            margin=rng.randint(104, 120) / 100,
        )
        while not _stands_out(varied := replace(plan, look=_draw_look(rng, plan.game), view=view)):
            pass
        yield varied


def with_distinct_cups(plans: Iterable[Plan], seed: int) -> Iterator[Plan]:
    """For each answer, the ball's cup goes through all the colours before one comes again."""
    rng = Random(derive_seed("shell_game cups", seed))
    turns: dict[int, Iterator[str]] = {}
    for plan in plans:
        palette = DISTINCT_CUPS[: plan.objects]
        target = next(turns.setdefault(plan.answer, rounds(rng, palette)))
        colours = rng.sample([name for name in palette if name != target], plan.objects - 1)
        colours.insert(plan.start, target)
        yield replace(plan, cup_colours=tuple(colours))


def _draw_look(rng: Random, game: Game) -> Look:
    look = Look(
        table=rng.choice(list(TABLES)),
        colour=rng.choice(list(COLOURS) if game == "cup" else CARD_BACKS),
        table_angle=rng.randint(-90, 89),
        light=rng.choice(list(LIGHTS)),
        brightness=rng.randint(80, 110) / 100,
        light_tilt=rng.randint(22, 38),
        light_bearing=rng.choice((-1, 1)) * rng.randint(25, 55),
    )
    if game == "card":
        return look
    return look._replace(
        trim=rng.choice(list(COLOURS)), finish=rng.choice(list(FINISHES)), ball=rng.choice(BALL_COLOURS)
    )


def _stands_out(plan: Plan) -> bool:
    """Whether everything differs plainly from the table, and the balls from the cups."""
    look = plan.appearance
    _, table = TABLES[look.table]
    others = plan.ball_colours if plan.game == "cup" else ("White",)
    pairs = [(COLOURS[name], table) for name in (look.colour, *others)]
    pairs += [(COLOURS[name], COLOURS[look.colour]) for name in others]
    # Square roots are about as the eye sees light.
    distances = [np.linalg.norm(np.sqrt(near) - np.sqrt(_RELATIVE_LIGHT * far), axis=1) for near, far in pairs]
    return bool(np.min(distances) >= _LEAST_CONTRAST)
