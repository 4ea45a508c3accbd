"""Where everything is at any moment of a plan, on VET-Bench's timing. Times are in milliseconds."""

from functools import lru_cache
from itertools import pairwise
from math import ceil, cos, pi, radians, sin

from harness.envs.shell_game.layout import arc_depth, slot_x, stage_for
from harness.envs.shell_game.look import CLEAR
from harness.envs.shell_game.plan import Game, Plan
from harness.envs.shell_game.scene import CARD_WIDTH, CUP_LIFT, FACE_DOWN, Clip, Frame, Prop

SWAP_MS = 2000
GAP_MS: dict[Game, int] = {"cup": 0, "card": 50}

_RAISE_MS, _HOLD_MS, _LOWER_MS = 600, 800, 500
_SHOW_MS, _FLIP_MS, _PAUSE_MS = 800, 300, 200
_ENDING_MS = 500
_HIDDEN_AT: dict[Game, int] = {"cup": _RAISE_MS + _HOLD_MS + _LOWER_MS, "card": _SHOW_MS + _FLIP_MS}
_SHUFFLE_AT: dict[Game, int] = {"cup": _HIDDEN_AT["cup"], "card": _HIDDEN_AT["card"] + _PAUSE_MS}
# Cards float a little, which gives them a shadow.
_CARD_HOVER = 0.14


def swap_duration(plan: Plan) -> float:
    return SWAP_MS / plan.speed


def swap_start(plan: Plan, swap: int) -> float:
    return _SHUFFLE_AT[plan.game] + swap * (swap_duration(plan) + GAP_MS[plan.game])


def swap_times(plan: Plan) -> list[tuple[float, float]]:
    """Each swap's start and end, in seconds."""
    starts = (swap_start(plan, swap) for swap in range(len(plan.swaps)))
    return [(start / 1000, (start + swap_duration(plan)) / 1000) for start in starts]


def total_frames(plan: Plan) -> int:
    return _frames_before(plan, swap_start(plan, len(plan.swaps)) + _ENDING_MS)


def objects_at(plan: Plan, time: float) -> list[Prop]:
    """The cups or cards, in the order of their starting slots."""
    places = _places(plan, time)
    if plan.game == "cup":
        colours = plan.cup_colours or ("",) * plan.objects
        return [
            Prop("cup", x, y, _lift(time) if cup in plan.targets else 0.0, colour=colours[cup])
            for cup, (x, y) in enumerate(places)
        ]
    turn = _rounded(FACE_DOWN * _ease_in_out(_progress(time, _SHOW_MS, _FLIP_MS)))
    z = _rounded(_CARD_HOVER + CARD_WIDTH / 2 * sin(radians(turn)))
    return [
        Prop("card", x, y, z, turn, face if turn < FACE_DOWN else "")
        for face, (x, y) in zip(plan.faces, places, strict=True)
    ]


@lru_cache(maxsize=64)  # A run asks twice: to see what must be rendered, and to find the video.
def clip_of(plan: Plan) -> Clip:
    """Once the target is hidden it is in no frame and starts a new segment, so no pixel can depend on it."""
    swap_starts = (swap_start(plan, swap) for swap in range(len(plan.swaps) + 1))
    cuts = sorted(
        {_frames_before(plan, time) for time in (0, _HIDDEN_AT[plan.game], *swap_starts)} | {total_frames(plan)}
    )
    segments = (tuple(frame_at(plan, index * 1000 / plan.fps) for index in range(*span)) for span in pairwise(cuts))
    return Clip(stage_for(plan), plan.fps, tuple(segments))


def frame_at(plan: Plan, time: float) -> Frame:
    """A ball is there only while it can be seen: its cup is clear, or off the table."""
    props = objects_at(plan, time)
    covers = zip((props[target] for target in plan.targets), plan.ball_colours, strict=True)
    balls = [
        Prop("ball", cover.x, cover.y, colour=colour)
        for cover, colour in covers
        if cover.kind == "cup" and (cover.z > 0 or cover.colour == CLEAR)
    ]
    return tuple(sorted(props + balls))


def _places(plan: Plan, time: float) -> list[tuple[float, float]]:
    """Each object's x and y. The two that swap go round one ellipse, on opposite sides."""
    done = sum(time >= swap_start(plan, swap) + swap_duration(plan) for swap in range(len(plan.swaps)))
    by_slot = [(slot_x(slot, plan.objects), 0.0) for slot in range(plan.objects)]
    if done < len(plan.swaps):
        front, back = plan.swaps[done]
        progress = _progress(time, swap_start(plan, done), swap_duration(plan))
        along = (by_slot[back][0] - by_slot[front][0]) * _ease_in_out(progress)
        aside = arc_depth(plan.game, abs(front - back)) * sin(pi * progress)
        by_slot[front] = _rounded(by_slot[front][0] + along), _rounded(-aside)
        by_slot[back] = _rounded(by_slot[back][0] - along), _rounded(aside)
    return [by_slot[slot] for slot in plan.slots_after(done)]


def _lift(time: float) -> float:
    raised = _ease_out(_progress(time, 0, _RAISE_MS))
    lowered = _ease_out(_progress(time, _RAISE_MS + _HOLD_MS, _LOWER_MS))
    return _rounded(CUP_LIFT * (raised - lowered))


def _frames_before(plan: Plan, time: float) -> int:
    return ceil(_rounded(time * plan.fps / 1000))


def _progress(time: float, start: float, duration: float) -> float:
    return min(max((time - start) / duration, 0.0), 1.0)


def _ease_in_out(progress: float) -> float:
    return (1 - cos(pi * progress)) / 2


def _ease_out(progress: float) -> float:
    return 1 - (1 - progress) ** 3


def _rounded(value: float) -> float:
    """Far finer than a pixel, yet equal for equal poses at different times. Adding zero turns -0.0 into 0.0."""
    return round(value, 4) + 0.0
