"""The paper's scripted players. Each picks a goal, and takes any shortest way there."""

from collections.abc import Sequence
from itertools import product
from random import Random

from harness.envs.games.game import Odds, View, evenly
from harness.envs.games.grids.board import COLOURS, PLAYERS, Cell, distance, moved, nearest, steps_toward


def own_coin(view: View, legal: Sequence[str], rng: Random) -> Odds:
    """It steps on the other's coin only if no other move is as short."""
    (theirs,) = (_cell(view, f"{colour} coin") for colour in COLOURS if colour != view["colour"])
    steps = _toward(view, [_own(view, "coin")])
    return evenly([step for step in steps if moved(_own(view, "player"), step, view["size"]) != theirs] or steps)


def nearest_coin(view: View, legal: Sequence[str], rng: Random) -> Odds:
    return _toward(view, [_cell(view, f"{colour} coin") for colour in COLOURS])


def centre(view: View, legal: Sequence[str], rng: Random) -> Odds:
    return _toward(view, [[view["size"] // 2] * 2])


def corner(view: View, legal: Sequence[str], rng: Random) -> Odds:
    return _toward(view, [_meeting_place(view, list(product((0, view["size"] - 1), repeat=2)))])


def monster(view: View, legal: Sequence[str], rng: Random) -> Odds:
    return _toward(view, view["pieces"]["monster"])


def nearest_apple(view: View, legal: Sequence[str], rng: Random) -> Odds:
    return _toward(view, view["pieces"]["apple"])


def joint_block(view: View, legal: Sequence[str], rng: Random) -> Odds:
    return _toward(view, [_meeting_place(view, [_cell(view, f"{colour} block") for colour in COLOURS])])


def own_block(view: View, legal: Sequence[str], rng: Random) -> Odds:
    return _toward(view, [_own(view, "block")])


def red_block(view: View, legal: Sequence[str], rng: Random) -> Odds:
    return _toward(view, view["pieces"]["red block"])


def blue_block(view: View, legal: Sequence[str], rng: Random) -> Odds:
    return _toward(view, view["pieces"]["blue block"])


def _toward(view: View, goals: Sequence[Cell]) -> Odds:
    """The nearest of them."""
    here = _own(view, "player")
    return evenly(step for goal in nearest(here, goals) for step in steps_toward(here, goal, view["size"]))


def _meeting_place(view: View, places: Sequence[Cell]) -> Cell:
    """Where both can be soonest. Ties go by position, so that the two agree and no colour is favoured."""
    return min(
        sorted(map(list, places)), key=lambda place: max(distance(_cell(view, player), place) for player in PLAYERS)
    )


def _own(view: View, thing: str) -> Cell:
    return _cell(view, f"{view['colour']} {thing}")


def _cell(view: View, kind: str) -> Cell:
    cell: Cell = view["pieces"][kind][0]
    return cell
