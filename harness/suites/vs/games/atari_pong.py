"""Atari Pong, against the game's built-in player. It runs on the Arcade Learning Environment.

Most of this module serves the oracle, which plans with a model of the ball, the paddle and the opponent.
"""

import re
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from itertools import pairwise
from random import Random
from statistics import fmean
from threading import Lock
from typing import Any, NamedTuple, NotRequired, TypedDict

import numpy as np
from numpy.typing import NDArray

from harness.suites.vs.games import (
    ActionProbs,
    Frame,
    Game,
    GameSpec,
    Grade,
    PerceptionGrader,
    check_counts,
    is_same,
    nearness,
    uniform,
)
from harness.utils.errors import require

WIDTH, HEIGHT = 160, 210
TOP, BOTTOM = 34, 194
"""The y of the court's two walls."""

_LEFT_PADDLE, _RIGHT_PADDLE, _BALL = "#d5824a", "#5cba5c", "#ececec"
_RUN = re.compile(rb"(.)\1*", re.DOTALL)


class PongFrame(TypedDict):
    """Every pixel of the screen, as rectangles on a background colour."""

    ground: str
    boxes: list[list[Any]]
    """Each is [left, top, right, bottom, colour], and excludes its right and bottom."""
    axes: NotRequired[bool]
    """Whether to draw labelled axes around the screen."""


class ScreenObjects(TypedDict):
    """The visible part of each paddle as [top, bottom], and the ball's middle. What is hidden is None."""

    left: list[int] | None
    right: list[int] | None
    ball: list[float] | None


class PongView(TypedDict):
    """What the last four screens show."""

    step: int
    max_steps: int
    winning_score: int
    points: dict[str, int]
    """The scores on the screen, for `left` and `right`."""
    sights: list[ScreenObjects]
    """The objects on each screen, oldest first."""


def _read_screen(shades: NDArray[np.uint8], rgb: NDArray[np.uint8]) -> PongFrame:
    """The emulator's screen as a frame. `shades` has the palette index of each pixel."""

    def colour(x: int, y: int) -> str:
        return f"#{rgb[y, x].tobytes().hex()}"

    # Nothing is ever drawn beside the score.
    ground = (WIDTH - 1, 1)
    changes = np.flatnonzero((shades[1:] != shades[:-1]).any(axis=1)) + 1
    boxes = [
        [left, top, right, bottom, colour(left, top)]
        for top, bottom in pairwise([0, *changes.tolist(), HEIGHT])
        for left, right in _runs(shades[top].tobytes(), int(shades[ground[::-1]]))
    ]
    return {"ground": colour(*ground), "boxes": boxes}


def _find_objects(screen: PongFrame) -> ScreenObjects:
    court = [box for box in screen["boxes"] if TOP <= box[1] < BOTTOM]
    left, right, ball = (
        _outline(box for box in court if box[4] == colour) for colour in (_LEFT_PADDLE, _RIGHT_PADDLE, _BALL)
    )
    return {
        "left": left[1::2] if left else None,
        "right": right[1::2] if right else None,
        "ball": [(ball[0] + ball[2]) / 2, (ball[1] + ball[3]) / 2] if ball else None,
    }


@lru_cache(maxsize=4096)
def _runs(row: bytes, ground: int) -> list[tuple[int, int]]:
    return [run.span() for run in _RUN.finditer(row) if row[run.start()] != ground]


def _outline(boxes: Iterable[list[Any]]) -> list[int] | None:
    sides = list(zip(*boxes, strict=True))
    return [min(sides[0]), min(sides[1]), max(sides[2]), max(sides[3])] if sides else None


# The emulator. Loading the ROM takes longer than a game, so there is only one, and each game keeps a saved state.

_IN_USE = Lock()


class EmulatorStep(NamedTuple):
    """The result of running the emulator for a few frames."""

    state: Any
    screen: PongFrame
    rewards: Sequence[int]
    """For each frame: 1 if the right paddle scored, and -1 if the left did."""


def run(state: Any, inputs: Sequence[int]) -> EmulatorStep:
    """Run one frame for each input, from a saved state or, with None, from the start."""
    with _IN_USE:
        emulator, start = _emulator()
        emulator.restoreState(start if state is None else state)
        rewards = [emulator.act(joystick) for joystick in inputs]
        return EmulatorStep(emulator.cloneState(), _read_screen(emulator.getScreen(), emulator.getScreenRGB()), rewards)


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


# The rules

STAY, UP, DOWN = "<STAY>", "<UP>", "<DOWN>"
FRAME_SKIP, STICKINESS = 4, 0.25

_INPUTS = {STAY: 0, UP: 3, DOWN: 4}
_FRAMES_SHOWN, _LONGEST_IDLE = 4, 30
_FULL_MATCH = 21


class AtariPong(Game[PongView]):
    """Atari Pong, on ale-py.

    The model has the right paddle, for 10 episodes. The Atari game itself (`builtin`) always plays the left paddle. The
    rules are the paper's: a frame skip of 4, sticky actions, and a seeded number of idle steps at the start. The model
    sees its last 3 actions and the last 4 screens, enlarged three times or described in text. The score weighs the
    model's points by 0.9 and the number of steps by 0.1, and the prompt says what each is worth. All episodes share one
    emulator, and each has its own saved state.

    - `oracle` works out from the four screens where the ball will arrive, and aims its return.
    - `follower` keeps level with the ball.

    **Reasoning** predicts these two players, with and without noise, from the left paddle's view. The three actions are
    balanced.

    **Perception** shows a picture with axes. The paddles weigh 0.4, the ball 0.4 and the scores 0.2. A position gets
    full credit within 10 pixels. `object_score` allows 4 pixels, and leaves out the scores.
    """

    built_in_seats = (1,)
    has_running_returns = True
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
        self._shown: deque[tuple[PongFrame, ScreenObjects]] = deque(maxlen=_FRAMES_SHOWN)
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

    def view(self, seat: int) -> PongView:
        return {
            "step": self._step,
            "max_steps": self._max_steps,
            "winning_score": self._winning_score,
            "points": self._points_shown,
            "sights": [seen for _, seen in self._shown],
        }

    def frames(self, seat: int) -> Sequence[PongFrame]:
        return [screen for screen, _ in self._shown]

    def final_frame(self, seat: int) -> PongFrame:
        """One frame later, when the screen is sure to show the last point."""
        return run(self._state, [_INPUTS[STAY]]).screen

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
        self._shown.append((screen, _find_objects(screen)))
        for reward in rewards:
            # The screen shows a point one frame after it is scored.
            self._points_shown = {"right": self._points[0], "left": self._points[1]}
            self._points[reward < 0] += abs(reward)


# How the ball flies and rebounds, as measured on the emulator. Lengths are in pixels, and times in frames.

Ints = NDArray[np.int64]

CROSSING, CONTACT = 120, 5
"""The ball goes a pixel a frame: this long from paddle to paddle, and then this long within reach of one."""

_STEEPEST = 3
SLOPES = np.r_[: _STEEPEST + 1, -_STEEPEST:0]
"""The ball's fall in a frame, in an order that makes each slope its own index."""

_HALF_PADDLE, _HALF_BALL = 8, 2
_CONTACT_X = 140


class Arrival(NamedTuple):
    """When and where the ball will reach the right paddle."""

    frames: int
    """The time until the ball is within reach of the right paddle. Negative once it is."""
    ys: tuple[int, ...]
    """The y of its middle, in each frame of contact."""


def paddle_path(view: PongView) -> list[float]:
    """The y of the right paddle's middle, oldest first."""
    paddles = [seen["right"] for seen in view["sights"] if seen["right"]]
    return [_true_middle(sum(paddle) / 2, _HALF_PADDLE) for paddle in paddles]


def arrival(view: PongView) -> Arrival | None:
    """The arrival of the ball at the right paddle, or None if it is not on its way there."""
    # A wall can hide the ball for a frame.
    balls = {age * FRAME_SKIP: seen["ball"] for age, seen in enumerate(reversed(view["sights"])) if seen["ball"]}
    x = next((int(ball[0]) + age for age, ball in balls.items()), 0)
    flight = {age: int(_true_middle(ball[1], _HALF_BALL)) for age, ball in balls.items() if ball[0] + age == x}
    oldest, frames = max(flight, default=0), _CONTACT_X - x
    if len(flight) <= 1 or frames <= 1 - CONTACT or oldest + frames > CROSSING + CONTACT:
        return None
    # From the oldest, since near the right paddle the ball may be drawn a line too high.
    paths = _trajectories()[:, :, flight[oldest]]
    slope = np.argmin(sum(abs(paths[oldest - age] - y) for age, y in flight.items()))
    return Arrival(frames, tuple(paths[oldest + frames :, slope][:CONTACT].tolist()))


@cache
def _trajectories() -> Ints:
    """The ball's y, by the frames that it has flown, its first slope and its first y."""
    slope, y = np.meshgrid(SLOPES, np.arange(HEIGHT), indexing="ij")
    ys = []
    for _ in range(CROSSING + 2 * CONTACT):
        ys.append(y)
        bounces = np.where(slope < 0, y < TOP, y >= BOTTOM)
        slope = np.where(bounces, -slope, slope)
        y = y + slope + bounces * np.sign(slope)
    return np.array(ys)


def _rebound_slope(offset: Ints) -> Ints:
    """The slope of a ball after it hits a paddle this far below the paddle's middle."""
    return np.clip((offset + 1) // 4, -_STEEPEST, _STEEPEST)


def _true_middle(middle: float, half: float) -> float:
    """The middle of a whole thing, from the middle of what the walls leave in sight."""
    return middle + min(0, middle - half - TOP) + max(0, middle + half - BOTTOM)


# How the right paddle moves, as measured on the emulator.
#
# An action turns a dial by a notch in each frame. Every second frame, the paddle goes halfway to where the dial points.

TURNS = {STAY: 0, UP: -1, DOWN: 1}
DELAY_PROBS = -np.diff(STICKINESS ** np.arange(FRAME_SKIP + 1), append=0)
"""The probabilities that the last action carries on for 0 to 4 frames of a step."""

# Where the dial points, in hundredths of a pixel. It turns further up than the paddle can go.
_DIAL_TOP, _DIAL_START, _DIAL_BOTTOM, _NOTCH = 886, 10420, 19955, 575
_HIGHEST = 32
_STATES = (HEIGHT, _DIAL_BOTTOM + 1, len(TURNS))
"""A state is the y, the dial and the last action, packed into one number."""
_ACTION_PRIOR = np.array([0.6, 0.2, 0.2])


class PaddleModel(NamedTuple):
    """The transition tables of the right paddle, over every state that it can be in between steps."""

    y: Ints
    """The y of the paddle's middle."""
    after: Ints
    """The next state, by action, delay and state."""
    during: Ints
    """Its y, by frame of the step, action, delay and state."""


@cache
def paddle_model() -> PaddleModel:
    """Build the paddle's tables, by a search from its first state."""
    states = new = np.ravel_multi_index(([_DIAL_START // 100], [_DIAL_START], [0]), _STATES)
    while len(new := np.setdiff1d(_step(new)[0], states)):
        states = np.union1d(states, new)
    after, during = _step(states)
    return PaddleModel(np.unravel_index(states, _STATES)[0], np.searchsorted(states, after), during)


def drawn(y: Ints) -> Ints:
    """The y at which the paddle is drawn and stops the ball, which is always an even line."""
    return y + y % 2


def _belief(path: Sequence[float]) -> NDArray[np.float64]:
    """The probability of each state, for a paddle that was seen at these ys, a step apart."""
    y, after, _ = paddle_model()
    shown, probs = drawn(y), np.zeros(len(y))
    for seen in path:
        possible = np.flatnonzero(probs)
        flows = np.outer(np.outer(_ACTION_PRIOR, DELAY_PROBS), probs[possible])
        probs = np.bincount(after[..., possible].ravel(), flows.ravel(), len(y)) * (shown == seen)
        if not probs.any():
            probs = np.where(shown == seen, 1.0, 0.0)
    return probs


def _step(states: Ints) -> tuple[Ints, Ints]:
    """The next states and the ys on the way, laid out as in `PaddleModel`."""
    action, delay, state = np.meshgrid(range(len(TURNS)), range(len(DELAY_PROBS)), states, indexing="ij")
    y, dial, held = np.unravel_index(state, _STATES)
    ys = []
    for frame in range(FRAME_SKIP):
        ys.append(y)
        held = np.where(frame < delay, held, action)
        dial = np.clip(dial + _NOTCH * np.take([*TURNS.values()], held), _DIAL_TOP, _DIAL_BOTTOM)
        if frame % 2 == 0:
            y = (y + np.maximum(dial // 200 * 2, _HIGHEST)) // 2
    return np.ravel_multi_index((y, dial, held), _STATES), np.array(ys)


# Which returns beat the built-in player.
#
# It chases the ball at 2 pixels a frame but rests in one frame of 8, so it falls behind a steep ball. Whether it is far
# enough behind at the end depends on where the ball last met a wall.

_SPEED, _REST_EVERY, _LOWEST = 2, 8, 200
_AIMS_BELOW = 6
_OPPONENT_REACH_UP, _OPPONENT_REACH_DOWN = -10, 8
_STARTS = np.array([(-12, 0), (0, 2), (12, 4), (0, 6)])
"""Typical starts of the opponent's chase: its distance from the ball, and the phase of its rests."""
_RALLY_VALUE, _OPENING_BONUS = 0.3, 0.3
"""The value of a return that comes back, and the bonus if a point can then be won. A point is worth 1."""


@cache
def _return_values() -> NDArray[np.float64]:
    """The value of a return, by how many frames into contact the ball is hit, its new slope and its y."""
    balls = _trajectories()
    lag, rest = _STARTS.T[:, :, None, None]
    paddle, chase = (balls[0] + _AIMS_BELOW + lag) // _SPEED * _SPEED, []
    for frame, ball in enumerate(balls):
        moves = (frame + rest) % _REST_EVERY > 0
        paddle = np.minimum(paddle + moves * _SPEED * np.sign(ball + _AIMS_BELOW - paddle), _LOWEST)
        chase.append(ball - paddle)

    hit_values = []
    for late in range(CONTACT):
        offsets = np.array(chase[CROSSING + late :][:CONTACT])
        reached = (offsets >= _OPPONENT_REACH_UP) & (offsets <= _OPPONENT_REACH_DOWN)
        wins, delay = ~reached.any(axis=0), reached.argmax(axis=0)
        y = np.take_along_axis(balls[CROSSING + late :, None], delay[None], 0)[0]
        comes_to = balls[CROSSING + delay, _rebound_slope(np.take_along_axis(offsets, delay[None], 0)[0]), y]
        opening = wins.mean(axis=0)[[-2, 2]].max(axis=0)[comes_to]
        hit_values.append(np.where(wins, 1, _RALLY_VALUE + _OPENING_BONUS * opening).mean(axis=0))
    return np.array(hit_values)


# Meeting the ball with the best part of the paddle, by dynamic programming.
#
# One step moves the paddle further than its length, late and by a varying amount, so no simple rule can do it.

_REACH_UP, _REACH_DOWN = -8, 9
_COST_OF_A_MISS, _COST_OF_A_MOVE = 2, 0.002
"""A point is worth 1."""


def _aim(path: Sequence[float], coming: Arrival) -> str:
    """The best action for a paddle that was seen at the ys of `path`."""
    return list(TURNS)[np.argmax(_action_values(*coming) @ _belief(path))]


@lru_cache(maxsize=256)
def _action_values(frames: int, ys: tuple[int, ...]) -> NDArray[np.float64]:
    """The value of each action in each state of the paddle, with the best play after it."""
    _, after, during = paddle_model()
    if frames + CONTACT - 1 > FRAME_SKIP:
        values = _action_values(frames - FRAME_SKIP, ys).max(axis=0)[after]
    else:
        values = np.full(after.shape, -_COST_OF_A_MISS)
    # Backward, since the first touch is the one that counts.
    for frame in reversed(range(FRAME_SKIP)):
        if 0 <= (late := frame + 1 - frames) < CONTACT:
            ball, paddles = ys[late], np.arange(HEIGHT)
            hits = (ball - drawn(paddles) >= _REACH_UP) & (ball - drawn(paddles) <= _REACH_DOWN)
            hit_values = _return_values()[late, _rebound_slope(ball - paddles), ball]
            values = np.where(hits[during[frame]], hit_values[during[frame]], values)
    return np.asarray(DELAY_PROBS @ values - _COST_OF_A_MOVE * np.abs([*TURNS.values()])[:, None])


# Scripted players. They have the right paddle, and know only what the four screens show.

_MIDDLE = (TOP + BOTTOM) / 2
_DEAD_ZONE, _DRIFT = 12, 0.6
_ROUNDING = 1e-9


def follow(view: PongView, legal: Sequence[str], rng: Random) -> ActionProbs:
    """Keep level with the ball."""
    ball = view["sights"][-1]["ball"]
    return _steer(view, ball[1] if ball else _MIDDLE)


def intercept(view: PongView, legal: Sequence[str], rng: Random) -> ActionProbs:
    """Go to where the ball will arrive, and meet it with an end of the paddle if that wins the point."""
    if (coming := arrival(view)) is None:
        return _steer(view, _MIDDLE)
    return {_aim(paddle_path(view), coming): 1}


def _intercept_with_ties(view: PongView, legal: Sequence[str], rng: Random) -> ActionProbs:
    """The cost of a move only breaks ties, so the actions that it alone sets apart are equal."""
    if (coming := arrival(view)) is None:
        return intercept(view, legal, rng)
    belief = _belief(paddle_path(view))
    values = _action_values(*coming) @ belief / belief.sum()
    return uniform(np.array([*TURNS])[values.max() - values <= _COST_OF_A_MOVE + _ROUNDING].tolist())


def _steer(view: PongView, y: float) -> ActionProbs:
    before, now = paddle_path(view)[-2:]
    gap = y - now - _DRIFT * (now - before)
    return {STAY if abs(gap) <= _DEAD_ZONE else DOWN if gap > 0 else UP: 1}


# Perception

_RADIUS, _OBJECT_RADIUS = 10, 4
_PADDLE_KEYS, _SCORES = ("left_paddle_y", "right_paddle_y"), ("left_score", "right_score")
_WEIGHTS = {**dict.fromkeys(_PADDLE_KEYS, 0.2), "ball": 0.4, **dict.fromkeys(_SCORES, 0.1)}


class PongDescription(TypedDict):
    """A perception answer. What is hidden is None."""

    left_paddle_y: float | None
    right_paddle_y: float | None
    ball: list[float] | None
    left_score: int
    right_score: int


class PongGrader(PerceptionGrader[PongView, PongDescription]):
    """Grades the places of the paddles and the ball, and the score."""

    def frame(self, shown: Frame) -> Frame:
        return {**shown, "axes": True}

    def truth(self, view: PongView) -> PongDescription:
        seen = view["sights"][-1]
        return {
            "left_paddle_y": fmean(seen["left"]) if seen["left"] else None,
            "right_paddle_y": fmean(seen["right"]) if seen["right"] else None,
            "ball": seen["ball"],
            "left_score": view["points"]["left"],
            "right_score": view["points"]["right"],
        }

    def blank(self, view: PongView) -> Mapping[str, object]:
        middle = (TOP + BOTTOM) // 2
        return {**dict.fromkeys(_PADDLE_KEYS, middle), "ball": [WIDTH // 2, middle], **dict.fromkeys(_SCORES, 0)}

    def grade(self, answer: Mapping[str, object], truth: PongDescription) -> Grade:
        def credit(key: str, radius: float) -> float:
            right: Any = truth.get(key)
            if right is None:
                return float(key in answer and answer[key] is None)
            if key in _SCORES:
                return float(is_same(answer.get(key), right))
            return nearness(answer.get(key), right if key == "ball" else [right], radius)

        objects = [key for key in (*_PADDLE_KEYS, "ball") if truth.get(key) is not None or answer.get(key) is not None]
        return Grade(
            fmean([credit(key, _RADIUS) for key in _WEIGHTS], list(_WEIGHTS.values())),
            fmean([credit(key, _OBJECT_RADIUS) for key in objects], [_WEIGHTS[key] for key in objects]),
        )


SPEC = GameSpec(
    rules=AtariPong,
    policies={"oracle": intercept, "follower": follow},
    with_ties={"oracle": _intercept_with_ties},
    renderer="harness.renderers.games.atari_pong:draw",
    grader=PongGrader(),
)
