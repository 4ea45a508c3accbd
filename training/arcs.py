"""Trajectories joined from pieces of a model's own tracks, so that training sees what that model will write."""

import logging
from collections.abc import Collection, Sequence
from itertools import pairwise
from pathlib import Path
from random import Random

import numpy as np

from harness.envs.shell_game.motion import swap_start
from harness.envs.shell_game.plan import Plan
from harness.envs.shell_game.tracks import slot_positions
from harness.training.games import Shuffle
from harness.training.recipe import Recipe
from harness.training.recorded_tracks import read_tracks
from harness.training.trajectories import STEP, Trajectory, true_trajectory

_TOLERANCE = 0.3
"""How far along the row a piece may stray from the true track, in slots. Under a half, so it ends in the right one."""

logger = logging.getLogger(__name__)


class Arcs:
    def __init__(self, recipe: Recipe, evaluated: Collection[Shuffle]) -> None:
        self._recipe = recipe
        tracks = [track for path in recipe.arcs for track in read_tracks(Path(path), evaluated)]
        self._tracks = [track for track in tracks if recipe.allow_evaluation_arcs or not track.is_from_evaluation]
        if not self._tracks:
            raise recipe.error(
                "arcs",
                "These tracks are all of evaluation videos, so later scores would be tainted. Record others, with "
                "`harness run --prompt sgcot --set doc_source.seed=1`, or insist with --allow_evaluation_arcs.",
            )
        if left_out := len(tracks) - len(self._tracks):
            logger.warning("Left out %d of %d tracks, whose shuffles are also in an evaluation.", left_out, len(tracks))
        self._pieces: dict[tuple[str, range], list[Trajectory]] = {}

    def trajectory(self, plan: Plan, rng: Random) -> Trajectory:
        """A `Tracer`. The opening and each swap get a piece that moves as the target does, on whichever side."""
        trajectory = true_trajectory(plan, rng)
        reach = _TOLERANCE * np.diff(slot_positions(plan)[:, 0]).min()
        opening, *swaps = spans = _spans(plan, len(trajectory))
        for done, span in enumerate(spans):
            alike = [other for other in swaps if len(other) == len(span)] if done else [opening]
            true_xs = trajectory[span, 0]
            fitting = [piece for piece in self._cut(plan, alike) if np.all(abs(piece[:, 0] - true_xs) <= reach)]
            if not fitting:
                raise self._recipe.error("arcs", _lack(plan, done))
            trajectory[span] = rng.choice(fitting)
        trajectory[spans[-1].stop :] = trajectory[spans[-1].stop - 1]
        return trajectory

    def _cut(self, plan: Plan, spans: Sequence[range]) -> list[Trajectory]:
        """From every track that has all the points of a span."""
        for span in spans:
            if (plan.game, span) not in self._pieces:
                tracks = (track.points for track in self._tracks if track.game == plan.game)
                cut = ([(point.x, point.y) for point in track if point.key / STEP in span] for track in tracks)
                pieces = [np.array(piece, float).reshape(-1, 2) for piece in cut if len(piece) == len(span)]
                self._pieces[plan.game, span] = pieces
        return [piece for span in spans for piece in self._pieces[plan.game, span]]


def _spans(plan: Plan, points: int) -> list[range]:
    """The numbers of the points in the opening, and in each swap."""
    ends = (round(swap_start(plan, swap) / 1000 / STEP) + 1 for swap in range(len(plan.swaps) + 1))
    return [range(start, min(end, points)) for start, end in pairwise([0, *ends])]


def _lack(plan: Plan, done: int) -> str:
    before, after = (plan.slots_after(swaps)[plan.start] + 1 for swaps in (max(done - 1, 0), done))
    move = f"goes from slot {before} to slot {after}" if before != after else f"rests in slot {after}"
    return (
        f"No track has a {plan.game} that {move if done else f'starts in slot {after}'}. "
        f"Give more tracks of this game, or leave it out of `samples`."
    )
