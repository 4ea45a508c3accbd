"""Knights Archers Zombies: an archer and a knight hold off zombies together.

It runs on PettingZoo's engine, with the paper's rules: a shared score, and an end when a zombie touches either player.
Places are in pixels from the top left. A heading is in degrees, clockwise from straight up.
"""

import math
import sys
from collections.abc import Mapping, Sequence
from functools import cache
from random import Random
from statistics import fmean
from typing import Any, Literal, TypedDict

from harness.suites.vs.games import (
    SEATS,
    ActionProbs,
    Game,
    GameSpec,
    Grade,
    PerceptionGrader,
    check_counts,
    is_same,
    nearness,
)
from harness.utils.errors import require

Point = Sequence[float]
Role = Literal["archer", "knight"]

WIDTH, HEIGHT = 1280, 720
WALL = 100
STRIDE, TURN = 25, 10

ROLES: tuple[Role, Role] = ("archer", "knight")
ACTIONS = FORWARD, BACKWARD, LEFT, RIGHT, ATTACK, STAY = (
    "<FORWARD>",
    "<BACKWARD>",
    "<TURN_LEFT>",
    "<TURN_RIGHT>",
    "<ATTACK>",
    "<STAY>",
)
"""The actions, in the engine's order."""
STRIDES = {FORWARD: 1, BACKWARD: -1}

_HALF_PLAYER = 16
_ARCHER, _KNIGHT = SEATS
_ATTACK_COOLDOWNS = (4, 7)


class Pose(TypedDict):
    """Where a player or an arrow is, and which way it points."""

    place: list[int]
    heading: int


class Fighter(Pose):
    """A player."""

    wait: int
    """The steps until it can attack again."""


class FieldFrame(TypedDict):
    """The whole state, which both seats see."""

    step: int
    kills: int
    archer: Fighter
    knight: Fighter
    zombies: list[list[int]]
    arrows: list[Pose]
    mace: list[int] | None
    """None unless the knight is in a swing."""


class FieldView(FieldFrame):
    """The state, the game's settings and the seat's own role."""

    role: Role
    max_steps: int
    spawn_delay: int
    max_zombies: int


class KnightsArchersZombies(Game[FieldView]):
    """Knights Archers Zombies, on PettingZoo's v11 and with our own picture.

    The model plays both the archer (seat 0) and the knight, for 10 episodes. The return is their number of kills. A
    game ends when a zombie touches a player or reaches the bottom, or after `max_steps` steps. The knight isn't asked
    for a move while it swings. The paper used v10, whose zombies move a little differently. We restore the bow of v10,
    which shoots once in 4 steps.

    - `oracle` aims, chases and dodges by fixed rules.

    **Reasoning** predicts oracles with a `noise` of 0, 0.15 and 0.3.

    **Perception** shows random play with at most 5 zombies, and uses the keys of the published samples. Given and true
    zombies are paired one to one for the most credit, which is divided by the length of the longer list. A position
    gets full credit within 100 pixels, or 32 for `object_score`.
    """

    has_running_returns = True
    steps_per_second = 10

    def __init__(self, seed: int, max_steps: int = 200, spawn_delay: int = 10, max_zombies: int = 10) -> None:
        check_counts("doc_source.rules", 10_000, max_steps=max_steps, spawn_delay=spawn_delay)
        check_counts("doc_source.rules", 100, max_zombies=max_zombies)
        self._max_steps, self._spawn_delay, self._max_zombies = max_steps, spawn_delay, max_zombies
        self._engine = _new_engine(seed, max_cycles=max_steps, spawn_delay=spawn_delay, max_zombies=max_zombies)
        self._players = list(self._engine.agent_map.values())
        self._waits = [0, 0]
        """The steps before each can attack again."""
        self._kills = 0

    def acting(self) -> Sequence[int]:
        """The knight isn't asked during a swing, when nothing that it chose would count."""
        engine = self._engine
        if engine.game_over or engine.dead_agents or engine.frames >= engine.max_cycles:
            return []
        return [_ARCHER] if self._waits[_KNIGHT] else SEATS

    def legal_actions(self, seat: int) -> Sequence[str]:
        return ACTIONS

    def play(self, actions: Mapping[int, str]) -> None:
        for seat, player in enumerate(self._players):
            action = actions.get(seat, STAY)
            if self._is_idle(seat, action):
                action = STAY
            if action == ATTACK:
                # In v11 the bow reloads only while the archer keeps attacking. In the paper's v10, time is enough.
                player.timeout = None
                self._waits[seat] = _ATTACK_COOLDOWNS[seat]
            self._waits[seat] = max(0, self._waits[seat] - 1)
            self._engine.step(ACTIONS.index(action))
        self._kills += sum(player.score for player in self._players)

    def view(self, seat: int) -> FieldView:
        return {
            "role": ROLES[seat],
            "max_steps": self._max_steps,
            "spawn_delay": self._spawn_delay,
            "max_zombies": self._max_zombies,
            **self.frames(seat)[0],
        }

    def frames(self, seat: int) -> Sequence[FieldFrame]:
        archer, knight = self._players
        return [
            {
                "step": self._engine.frames,
                "kills": self._kills,
                "archer": {**_pose(archer), "wait": self._waits[_ARCHER]},
                "knight": {**_pose(knight), "wait": self._waits[_KNIGHT]},
                "zombies": [list(zombie.rect.center) for zombie in self._engine.zombie_list],
                "arrows": [_pose(arrow) for arrow in archer.weapons],
                "mace": next((list(mace.rect.center) for mace in knight.weapons), None),
            }
        ]

    def returns(self) -> Sequence[float]:
        return [self._kills, self._kills]

    def same_effect(self, seat: int, action: str) -> Sequence[str]:
        return [idle for idle in ACTIONS if self._is_idle(seat, idle)] if self._is_idle(seat, action) else [action]

    @staticmethod
    def spellings(action: str) -> Sequence[str]:
        return {
            FORWARD: ["move forward"],
            BACKWARD: ["move backward", "back"],
            LEFT: ["left", "counterclockwise"],
            RIGHT: ["right", "clockwise"],
        }.get(action, [])

    def _is_idle(self, seat: int, action: str) -> bool:
        if action in STRIDES:
            pose = _pose(self._players[seat])
            return walked(pose["place"], pose["heading"], STRIDES[action]) == pose["place"]
        return action == STAY or (action == ATTACK and self._waits[seat] > 0)


def ahead(place: Point, heading: float, distance: float) -> tuple[float, float]:
    """The point at this distance from a place, along a heading."""
    angle = math.radians(heading)
    return place[0] + distance * math.sin(angle), place[1] - distance * math.cos(angle)


def walked(place: Point, heading: float, strides: int) -> list[int]:
    """Where a player gets to after so many strides, within the walls."""
    x, y = ahead(place, heading, strides * STRIDE)
    side = WALL + _HALF_PLAYER
    return [min(max(round(x), side), WIDTH - side), min(max(round(y), _HALF_PLAYER), HEIGHT - _HALF_PLAYER)]


def _bearing(place: Point, goal: Point) -> float:
    return math.degrees(math.atan2(goal[0] - place[0], place[1] - goal[1]))


def _new_engine(seed: int, **settings: int) -> Any:
    engine = _headless_engine()(num_archers=1, num_knights=1, **settings)
    engine.reset(seed=seed)
    return engine


@cache
def _headless_engine() -> Any:
    require("games", "pettingzoo", "pygame")
    # Importing the module turns this on for the whole process.
    dont_write_bytecode = sys.dont_write_bytecode
    from pettingzoo.butterfly.knights_archers_zombies.knights_archers_zombies import raw_env

    sys.dont_write_bytecode = dont_write_bytecode

    class Headless(raw_env):  # type: ignore[misc]
        """The environment without its two surfaces, which take 7 MB a game and which the rules never read."""

        def _get_screen(self) -> None:
            return None

        def _generate_background(self) -> None:
            return None

    return Headless


def _pose(sprite: Any) -> Pose:
    return {"place": list(sprite.rect.center), "heading": round(_bearing((0, 0), sprite.direction)) % 360}


# Scripted players

_ZOMBIE_SPEED, _ARROW_SPEED = 5, 45
# Two things collide if their middles are this near along both axes, with a little to spare either way.
_ARROW_HITS, _MACE_HITS, _ZOMBIE_TOUCHES = 34, 29, 39
_MACE_REACH, _FIRST_SWEEP = 32, 40
_LONGEST_SHOT = 600
_HIGHEST_AIM, _HIGHEST_CHASE = 30, 40
_CLOSE = 110
_WAITING_PLACES = {"archer": (0.35 * WIDTH, 300), "knight": (0.7 * WIDTH, 130)}
_URGENCY = 0.03
_HEADING_TOLERANCE = 20


def hunt(view: FieldView, legal: Sequence[str], rng: Random) -> ActionProbs:
    """A strong player of either role. It goes for the zombies that are easiest for that role, and dodges them."""
    zombies = [
        zombie for zombie in view["zombies"] if not any(_hits(**arrow, zombie=zombie) for arrow in view["arrows"])
    ]
    preferred = (_archer_action if view["role"] == "archer" else _knight_action)(view, zombies)
    player = view[view["role"]]

    def is_safe(action: str) -> bool:
        place = walked(player["place"], player["heading"], STRIDES.get(action, 0))
        return not any(_is_within(place, zombie, _ZOMBIE_TOUCHES) for zombie in view["zombies"])

    is_sure_hit = preferred == ATTACK and view["role"] == "knight"
    return {ATTACK if is_sure_hit else next(filter(is_safe, (preferred, BACKWARD, FORWARD)), ATTACK): 1}


def _archer_action(view: FieldView, zombies: Sequence[Point]) -> str:
    place, heading = view["archer"]["place"], view["archer"]["heading"]
    in_range = [zombie for zombie in zombies if math.dist(place, zombie) < _LONGEST_SHOT]
    if not view["archer"]["wait"] and any(_hits(place, heading, zombie) for zombie in in_range):
        return ATTACK
    if not zombies:
        return _go_and_wait(view)
    goal = min(zombies, key=lambda zombie: _steps_to(view, "archer", zombie) - _URGENCY * zombie[1])
    turn = _turn_to(place, heading, _intercept_point(place, goal, _ARROW_SPEED))
    if abs(turn) > TURN / 2:
        return RIGHT if turn > 0 else LEFT
    return STAY if goal in in_range and _hits(place, heading, goal) else FORWARD


def _knight_action(view: FieldView, zombies: Sequence[Point]) -> str:
    place, heading = view["knight"]["place"], view["knight"]["heading"]
    mace = ahead(place, heading + _FIRST_SWEEP, _MACE_REACH)
    if any(_is_within(mace, zombie, _MACE_HITS) for zombie in view["zombies"]):
        return ATTACK
    # At the very top, a zombie could appear on the knight.
    if not (zombies := [zombie for zombie in zombies if zombie[1] > _HIGHEST_CHASE]):
        return _go_and_wait(view)

    def cost(zombie: Point) -> float:
        return _steps_to(view, "knight", zombie) - _steps_to(view, "archer", zombie) / 2 - _URGENCY * zombie[1]

    goal = min(zombies, key=cost)
    turn = _turn_to(place, heading, _intercept_point(place, goal, STRIDE))
    # The swing starts on the right, so a near zombie is kept on that side.
    return _walk(turn - _HEADING_TOLERANCE if math.dist(place, goal) < _CLOSE else turn)


def _go_and_wait(view: FieldView) -> str:
    player, goal = view[view["role"]], _WAITING_PLACES[view["role"]]
    if player["place"][1] > goal[1] + STRIDE:
        return _walk(_turn_to(player["place"], player["heading"], goal))
    return STAY


def _walk(turn: float) -> str:
    return FORWARD if abs(turn) <= _HEADING_TOLERANCE else RIGHT if turn > 0 else LEFT


def _steps_to(view: FieldView, role: Role, zombie: Point) -> float:
    """Roughly how many steps a player needs before it can attack a zombie."""
    place, reach = view[role]["place"], _LONGEST_SHOT if role == "archer" else _MACE_REACH
    turn = _turn_to(place, view[role]["heading"], zombie)
    return abs(turn) / TURN + max(0, math.dist(place, zombie) - reach) / STRIDE


def _hits(place: Point, heading: float, zombie: Point) -> bool:
    """Whether an arrow would hit a zombie that comes straight down."""
    flight = math.dist(place, zombie) / _ARROW_SPEED
    for step in (max(1, math.floor(flight)), math.ceil(flight)):
        arrow, then = ahead(place, heading, step * _ARROW_SPEED), (zombie[0], zombie[1] + (step - 1) * _ZOMBIE_SPEED)
        if arrow[1] > _HIGHEST_AIM and _is_within(arrow, then, _ARROW_HITS):
            return True
    return False


def _intercept_point(place: Point, zombie: Point, speed: float) -> Point:
    return zombie[0], zombie[1] + _ZOMBIE_SPEED * math.dist(place, zombie) / speed


def _turn_to(place: Point, heading: float, goal: Point) -> float:
    return (_bearing(place, goal) - heading + 180) % 360 - 180


def _is_within(one: Point, another: Point, gap: float) -> bool:
    return abs(one[0] - another[0]) < gap and abs(one[1] - another[1]) < gap


# Perception

_RADIUS, _OBJECT_RADIUS = 100, 32
_WEIGHTS = (0.2, 0.2, 0.2, 0.4)


class FieldDescription(TypedDict):
    """A perception answer, with the keys of the published samples."""

    Archer: Point
    Knight: Point
    Zombies_count: float
    Zombies: Sequence[Point]


BLANK_FIELD = FieldDescription(
    Archer=[WIDTH // 2, HEIGHT // 2], Knight=[WIDTH // 2, HEIGHT // 2], Zombies_count=0, Zombies=[]
)


class FieldGrader(PerceptionGrader[FieldView, FieldDescription]):
    """Grades the places of the players and the zombies."""

    def truth(self, view: FieldView) -> FieldDescription:
        return {
            "Archer": view["archer"]["place"],
            "Knight": view["knight"]["place"],
            "Zombies_count": len(view["zombies"]),
            "Zombies": view["zombies"],
        }

    def blank(self, view: FieldView) -> Mapping[str, object]:
        return BLANK_FIELD

    def grade(self, answer: Mapping[str, object], truth: FieldDescription) -> Grade:
        return grade_field(answer, truth)


def grade_field(answer: Mapping[str, object], truth: FieldDescription) -> Grade:
    """Score a description of the field. A missed zombie and an invented one cost the same."""
    players = {"Archer": truth["Archer"], "Knight": truth["Knight"]}

    def player_credits(radius: float) -> list[float]:
        return [nearness(_unwrapped(answer.get(key)), place, radius) for key, place in players.items()]

    listed = answer.get("Zombies")
    given, right = listed if isinstance(listed, list) else [], truth["Zombies"]
    most = max(len(given), len(right))
    zombies = _matched(given, right, _RADIUS) / most if most else float(listed == [])
    count = is_same(answer.get("Zombies_count"), len(right))
    return Grade(
        fmean([*player_credits(_RADIUS), count, zombies], _WEIGHTS),
        (sum(player_credits(_OBJECT_RADIUS)) + _matched(given, right, _OBJECT_RADIUS)) / (len(players) + most),
    )


def _unwrapped(place: object) -> object:
    """A player's place, without the extra list that the published labels put around it."""
    return place[0] if isinstance(place, list) and len(place) == 1 else place


def _matched(given: Sequence[object], right: Sequence[Point], radius: float) -> float:
    """The total credit of the best pairing."""
    if not given or not right:
        return 0.0
    from scipy.optimize import linear_sum_assignment

    credit = [[nearness(guess, place, radius) for place in right] for guess in given]
    return float(sum(credit[row][column] for row, column in zip(*linear_sum_assignment(credit, True), strict=True)))


SPEC = GameSpec(
    rules=KnightsArchersZombies,
    policies={"oracle": hunt},
    renderer="harness.renderers.games.knights_archers_zombies:draw",
    grader=FieldGrader(),
)
