"""Chefs who plan together, and chefs who work around each other."""

import math
from collections.abc import Sequence
from itertools import product
from random import Random

from harness.api.errors import UsageError, unknown_name
from harness.envs.games.game import SEATS, Odds, View, evenly, other
from harness.envs.games.overcooked.jobs import dishes_job, onions_job, solo_job, team_job
from harness.envs.games.overcooked.kitchen import INTERACT, MOVES, STAY, Chef, Kitchen, walk
from harness.envs.games.overcooked.routes import Job, steps_to

_ROLES = {"all": solo_job, "onions": onions_job, "dishes": dishes_job}
_WALKS = (STAY, *MOVES)


def oracle(view: View, legal: Sequence[str], rng: Random) -> Odds:
    """Its half of a joint plan, if the partner has kept to the other half in the steps shown. Else it works alone."""
    seat, partner = view["chef"], other(view["chef"])
    *earlier, now = map(Kitchen.from_json, view["frames"])
    if all(_plan(kitchen)[partner] == done[partner] for kitchen, done in zip(earlier, view["actions"], strict=True)):
        return {_plan(now)[seat]: 1}
    return solo(view, legal, rng)


def solo(view: View, legal: Sequence[str], rng: Random, role: str = "all") -> Odds:
    """It takes the shortest ways around the partner. It leaves jams by chance, which no partner can mirror."""
    if not isinstance(role, str) or role not in _ROLES:
        raise UsageError(f"solo: {unknown_name('role', str(role), _ROLES)}")
    seat, kitchen = view["chef"], Kitchen.from_json(view["frames"][-1])
    chef, partner, job = kitchen.chefs[seat], kitchen.chefs[other(seat)], _ROLES[role](kitchen, seat)
    if chef.faced in job:
        return {_use(kitchen, seat): 1}
    open_moves = [move for move in MOVES if chef.moved(move).cell not in (chef.cell, partner.cell)]
    if not job:
        return evenly(open_moves if partner.faced == chef.cell else [STAY])
    ways = {move: each for move in MOVES if (each := chef.moved(move)).cell != partner.cell}
    steps = {move: steps_to(each, job, partner.cell) for move, each in ways.items()}
    if (fewest := min(steps.values())) == math.inf:
        return evenly([STAY, *open_moves])
    return evenly([*(move for move in steps if steps[move] == fewest), *([STAY] if _was_blocked(view) else [])])


def _plan(kitchen: Kitchen) -> Sequence[str]:
    """The chef who is nearer to its job has the right of way. The other can always step aside, so they never jam."""
    jobs = [team_job(kitchen, seat) for seat in SEATS]
    order = sorted(SEATS, key=lambda seat: steps_to(kitchen.chefs[seat], jobs[seat]))
    uses = [[_use(kitchen, seat)] if kitchen.chefs[seat].faced in jobs[seat] else [] for seat in SEATS]

    def delays(actions: Sequence[str]) -> list[float]:
        chefs = walk(kitchen.chefs, actions)
        return [-1 if actions[seat] in uses[seat] else _delay(chefs[seat], jobs[seat]) for seat in order]

    return min(product(*([*use, *_WALKS] for use in uses)), key=delays)


def _delay(chef: Chef, job: Job) -> float:
    return steps_to(chef, job) if job else 0


def _use(kitchen: Kitchen, seat: int) -> str:
    """Waiting, if the soup isn't ready."""
    actions = [INTERACT if each == seat else STAY for each in SEATS]
    return STAY if kitchen.after(actions) == kitchen.after([STAY, STAY]) else INTERACT


def _was_blocked(view: View) -> bool:
    if not view["actions"]:
        return False
    seat = view["chef"]
    before, now = (Chef(**frame["chefs"][seat]) for frame in view["frames"][-2:])
    return before.moved(view["actions"][-1][seat]).cell != now.cell
