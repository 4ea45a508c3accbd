"""A strong archer and a strong knight. Each goes for the zombies that are easiest for it."""

import math
from collections.abc import Sequence
from random import Random

from harness.envs.games.game import Odds, View
from harness.envs.games.knights_archers_zombies.field import STRIDE, TURN, WIDTH, Point, ahead, bearing, walked
from harness.envs.games.knights_archers_zombies.rules import ATTACK, BACKWARD, FORWARD, LEFT, RIGHT, STAY, STRIDES

_ZOMBIE_SPEED, _ARROW_SPEED = 5, 45
# Two things collide if their middles are this near along both axes, with a little to spare either way.
_ARROW_HITS, _MACE_HITS, _ZOMBIE_TOUCHES = 34, 29, 39
_MACE_REACH, _FIRST_SWEEP = 32, 40
_LONGEST_SHOT = 600
_HIGHEST_AIM, _HIGHEST_CHASE = 30, 40
_CLOSE = 110
_POSTS = {"archer": (0.35 * WIDTH, 300), "knight": (0.7 * WIDTH, 130)}
_URGENCY = 0.03
_SLACK = 20


def hunt(view: View, legal: Sequence[str], rng: Random) -> Odds:
    zombies = [each for each in view["zombies"] if not any(_hits(**arrow, zombie=each) for arrow in view["arrows"])]
    wish = (_shoot if view["role"] == "archer" else _strike)(view, zombies)
    me = view[view["role"]]

    def is_safe(action: str) -> bool:
        place = walked(me["place"], me["heading"], STRIDES.get(action, 0))
        return not any(_is_within(place, zombie, _ZOMBIE_TOUCHES) for zombie in view["zombies"])

    is_a_sure_blow = wish == ATTACK and view["role"] == "knight"
    return {ATTACK if is_a_sure_blow else next(filter(is_safe, (wish, BACKWARD, FORWARD)), ATTACK): 1}


def _shoot(view: View, zombies: Sequence[Point]) -> str:
    place, heading = view["archer"]["place"], view["archer"]["heading"]
    in_range = [zombie for zombie in zombies if math.dist(place, zombie) < _LONGEST_SHOT]
    if not view["archer"]["wait"] and any(_hits(place, heading, zombie) for zombie in in_range):
        return ATTACK
    if not zombies:
        return _take_post(view)
    goal = min(zombies, key=lambda zombie: _steps_to(view, "archer", zombie) - _URGENCY * zombie[1])
    turn = _turn_to(place, heading, _lead(place, goal, _ARROW_SPEED))
    if abs(turn) > TURN / 2:
        return RIGHT if turn > 0 else LEFT
    return STAY if goal in in_range and _hits(place, heading, goal) else FORWARD


def _strike(view: View, zombies: Sequence[Point]) -> str:
    place, heading = view["knight"]["place"], view["knight"]["heading"]
    mace = ahead(place, heading + _FIRST_SWEEP, _MACE_REACH)
    if any(_is_within(mace, zombie, _MACE_HITS) for zombie in view["zombies"]):
        return ATTACK
    # At the very top, a zombie could appear on the knight.
    if not (zombies := [zombie for zombie in zombies if zombie[1] > _HIGHEST_CHASE]):
        return _take_post(view)

    def cost(zombie: Point) -> float:
        return _steps_to(view, "knight", zombie) - _steps_to(view, "archer", zombie) / 2 - _URGENCY * zombie[1]

    goal = min(zombies, key=cost)
    turn = _turn_to(place, heading, _lead(place, goal, STRIDE))
    # The swing starts on the right, so a near zombie is kept on that side.
    return _walk(turn - _SLACK if math.dist(place, goal) < _CLOSE else turn)


def _take_post(view: View) -> str:
    me, post = view[view["role"]], _POSTS[view["role"]]
    if me["place"][1] > post[1] + STRIDE:
        return _walk(_turn_to(me["place"], me["heading"], post))
    return STAY


def _walk(turn: float) -> str:
    return FORWARD if abs(turn) <= _SLACK else RIGHT if turn > 0 else LEFT


def _steps_to(view: View, role: str, zombie: Point) -> float:
    """Roughly, until that player could attack it."""
    place, reach = view[role]["place"], _LONGEST_SHOT if role == "archer" else _MACE_REACH
    turn = _turn_to(place, view[role]["heading"], zombie)
    return abs(turn) / TURN + max(0, math.dist(place, zombie) - reach) / STRIDE


def _hits(place: Point, heading: float, zombie: Point) -> bool:
    """Whether an arrow would, if the zombie came straight down."""
    flight = math.dist(place, zombie) / _ARROW_SPEED
    for step in (max(1, math.floor(flight)), math.ceil(flight)):
        arrow, then = ahead(place, heading, step * _ARROW_SPEED), (zombie[0], zombie[1] + (step - 1) * _ZOMBIE_SPEED)
        if arrow[1] > _HIGHEST_AIM and _is_within(arrow, then, _ARROW_HITS):
            return True
    return False


def _lead(place: Point, zombie: Point, speed: float) -> Point:
    return zombie[0], zombie[1] + _ZOMBIE_SPEED * math.dist(place, zombie) / speed


def _turn_to(place: Point, heading: float, goal: Point) -> float:
    return (bearing(place, goal) - heading + 180) % 360 - 180


def _is_within(one: Point, another: Point, gap: float) -> bool:
    return abs(one[0] - another[0]) < gap and abs(one[1] - another[1]) < gap
